// Package textfile is what the readers of CSV and JSON share: decompression, character sets,
// the blocks that workers take, the numbers of lines, and values in their usual spelling.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/internal/compressed"
	"github.com/sluice/sluice/scan"
)

// An Input is UTF-8 text whose start has been read.
type Input struct {
	Head  []byte
	Whole bool          // whether Head is all
	File  scan.Seekable // all of the text, or nil if it can only be read in order
	Close func()
	rest  io.Reader // what follows Head
}

// Open decompresses and decodes what r reads.
func Open(r io.Reader, charset string) (*Input, error) {
	if declined, ok := r.(*Input); ok {
		return declined, nil
	}
	in := &Input{rest: r, File: scan.LocalFile(r), Close: func() {}}
	err := in.decompress()
	if err == nil {
		err = in.decode(charset)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (in *Input) decompress() error {
	if err := in.Extend(compressed.HeadSize); err != nil {
		return err
	}
	r, err := compressed.Open(in.Head, in.from(0))
	if err != nil {
		return explain(err)
	} else if r != nil {
		in.replace(r)
		in.Close = func() { _ = r.Close() }
	}
	return in.Extend(len(ByteOrderMark))
}

func (in *Input) decode(charset string) (err error) {
	from := unicode.UTF8
	if charset != "" {
		if from, err = htmlindex.Get(charset); err != nil || from == encoding.Replacement {
			return fmt.Errorf("unknown encoding %q; try a name such as windows-1252, shift_jis or utf-16le", charset)
		}
	}
	switch {
	case bytes.HasPrefix(in.Head, []byte(ByteOrderMark)):
		from = unicode.UTF8
	case bytes.HasPrefix(in.Head, []byte("\xff\xfe")):
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(in.Head, []byte("\xfe\xff")):
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if from != unicode.UTF8 {
		own, _ := from.NewEncoder().Bytes([]byte(replacement))
		in.replace(transform.NewReader(in.from(0), spoiler{from.NewDecoder(), own}))
	}
	return nil
}

// ByteOrderMark may start a text, and is no part of it.
const ByteOrderMark = "\ufeff"

const replacement = "\ufffd"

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
func (in *Input) from(start int) io.Reader {
	if in.Whole {
		return bytes.NewReader(in.Head[start:])
	}
	return io.MultiReader(bytes.NewReader(in.Head[start:]), in.rest)
}

func (in *Input) replace(r io.Reader) { *in = Input{rest: r, Close: in.Close} }

// Extend lengthens the head to size bytes, if there are so many before the end or a pipe's pause.
func (in *Input) Extend(size int) error {
	for !in.Whole && len(in.Head) < size {
		step := max(3*len(in.Head), 16<<10)
		if in.File != nil {
			step = max(int(min(in.File.Size(), int64(size)))+1-len(in.Head), 1) // one more finds the end
		}
		old := len(in.Head)
		step = min(step, size-old)
		if cap(in.Head) <= old+step { // with only a little to spare, since it may be long
			in.Head = append(make([]byte, 0, (old+step)*17/16+1), in.Head...)
		}
		n, ended, err := fill(in.rest, in.Head[old:old+step], func(n int) bool { return in.isPaused() && hasRows(in.Head[:old+n]) })
		in.Head, in.Whole = in.Head[:old+n], ended
		if err != nil || n < step {
			return err
		}
	}
	return nil
}

// fill is io.ReadFull, but tells the end of r from the cut end of what r decodes. It
// stops early once suffices says so of the bytes that it has.
func fill(r io.Reader, dst []byte, suffices func(n int) bool) (n int, ended bool, err error) {
	for n < len(dst) && err == nil && !suffices(n) {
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

// Read lets an input that one format has declined be passed to the next, whose [Open] takes it as it is.
func (in *Input) Read(dst []byte) (int, error) {
	if len(in.Head) > 0 || in.Whole {
		in.replace(in.from(0))
	}
	return in.rest.Read(dst)
}
