package csv

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/scan"
)

// maxZstdWindow bounds a decoder's memory. The zstd command has the same limit.
const maxZstdWindow = 128 << 20

// An input is UTF-8 text whose start has been read.
type input struct {
	head  []byte
	whole bool          // whether head is all
	rest  io.Reader     // what follows head
	file  scan.Seekable // all of the text, or nil if it can only be read in order
	close func()
}

func openInput(r io.Reader, charset string) (*input, error) {
	in := &input{rest: r, close: func() {}}
	in.file = scan.LocalFile(r)
	err := in.decompress()
	if err == nil {
		err = in.decode(charset)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *input) decompress() error {
	if err := in.extend(len("BZh91AY&SY")); err != nil {
		return err
	}
	switch {
	case bytes.HasPrefix(in.head, []byte("\x1f\x8b")):
		r, err := gzip.NewReader(in.from(0))
		if err != nil {
			return explain(err)
		}
		in.replace(r)
	case bytes.HasPrefix(in.head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(in.head, []byte("\x50\x2a\x4d\x18")):
		r, err := zstd.NewReader(in.from(0), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		in.replace(r)
		in.close = r.Close
	case hasPrefix(in.head, "BZh") && len(in.head) >= 10 && (hasPrefix(in.head[4:], "1AY&SY") || in.head[4] == 0x17):
		in.replace(bzip2.NewReader(in.from(0))) // after its level comes a block, or the end
	case hasPrefix(in.head, "\xfd7zXZ\x00"):
		r, err := xz.NewReader(bufio.NewReader(&xzInput{Reader: in.from(0)}))
		if err != nil {
			return explain(err)
		}
		in.replace(r)
	}
	return in.extend(len(byteOrderMark))
}

// An xzInput insists on the footer, since the library takes a file that is cut between two blocks for whole.
type xzInput struct {
	io.Reader
	end []byte // the last two bytes before any padding
}

func (r *xzInput) Read(dst []byte) (int, error) {
	n, err := r.Reader.Read(dst)
	r.end = append(r.end, bytes.TrimRight(dst[:n], "\x00")...)
	r.end = slices.Delete(r.end, 0, max(len(r.end)-2, 0))
	if err == io.EOF && string(r.end) != "YZ" {
		err = scan.ErrTruncated
	}
	return n, err
}

func (in *input) decode(charset string) (err error) {
	from := unicode.UTF8
	if charset != "" {
		if from, err = htmlindex.Get(charset); err != nil || from == encoding.Replacement {
			return fmt.Errorf("unknown encoding %q; try a name such as windows-1252, shift_jis or utf-16le", charset)
		}
	}
	switch {
	case bytes.HasPrefix(in.head, []byte(byteOrderMark)):
		from = unicode.UTF8
	case bytes.HasPrefix(in.head, []byte("\xff\xfe")):
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(in.head, []byte("\xfe\xff")):
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if from != unicode.UTF8 {
		own, _ := from.NewEncoder().Bytes([]byte(replacement))
		in.replace(transform.NewReader(in.from(0), spoiler{from.NewDecoder(), own}))
	}
	return nil
}

const byteOrderMark, replacement = "\ufeff", "\ufffd"

// A spoiler turns the U+FFFD that a decoder writes for bad bytes into invalid UTF-8,
// which is then reported with its line.
type spoiler struct {
	transform.Transformer
	own []byte // how the character set spells U+FFFD, if it can
}

func (s spoiler) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	text := dst[:written]
	if n := bytes.Count(text, []byte(replacement)); n > 0 && (len(s.own) == 0 || n > bytes.Count(src[:read], s.own)) {
		copy(text, bytes.ReplaceAll(text, []byte(replacement), []byte("\xff\xff\xff")))
	}
	return written, read, err
}

// from reads the text from a place in the head on.
func (in *input) from(start int) io.Reader {
	if in.whole {
		return bytes.NewReader(in.head[start:])
	}
	return io.MultiReader(bytes.NewReader(in.head[start:]), in.rest)
}

func (in *input) replace(r io.Reader) { *in = input{rest: r, close: in.close} }

// extend lengthens the head to size bytes, if there are so many.
func (in *input) extend(size int) error {
	for !in.whole && len(in.head) < size {
		step := max(3*len(in.head), 16<<10)
		if in.file != nil {
			step = max(int(min(in.file.Size(), int64(size)))+1-len(in.head), 1) // one more finds the end
		}
		old := len(in.head)
		step = min(step, size-old)
		if cap(in.head) <= old+step { // with only a little to spare, since it may be long
			in.head = append(make([]byte, 0, (old+step)*17/16+1), in.head...)
		}
		n, ended, err := fill(in.rest, in.head[old:old+step])
		if in.head, in.whole = in.head[:old+n], ended; err != nil {
			return err
		}
	}
	return nil
}

// fill is io.ReadFull, but tells the end of r from the cut end of what r decodes.
func fill(r io.Reader, dst []byte) (n int, ended bool, err error) {
	for n < len(dst) && err == nil {
		var got int
		got, err = r.Read(dst[n:])
		n += got
	}
	if err == io.EOF { // a wrapped one is a failure
		return n, true, nil
	}
	return n, false, explain(err)
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return scan.ErrTruncated
	}
	return err
}
