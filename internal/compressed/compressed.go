// Package compressed reads files that are compressed as a whole, with gzip, zstd, bzip2 or xz.
package compressed

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	// HeadSize is how many of a file's first bytes tell its compression.
	HeadSize = len("BZh91AY&SY")
	// maxZstdWindow bounds a decoder's memory. The zstd command has the same limit.
	maxZstdWindow = 128 << 20
)

// Open decompresses a file that starts with head. It returns nil, and reads nothing, if that is
// not compressed. A file that is cut short gives [io.ErrUnexpectedEOF].
func Open(head []byte, file io.Reader) (io.ReadCloser, error) {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(file)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("\x50\x2a\x4d\x18")):
		r, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecoderMaxWindow(maxZstdWindow))
		return r.IOReadCloser(), err
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) >= HeadSize && (bytes.HasPrefix(head[4:], []byte("1AY&SY")) || head[4] == 0x17):
		return io.NopCloser(bzip2.NewReader(file)), nil // after its level comes a block, or the end
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		r, err := xz.NewReader(bufio.NewReader(&xzInput{Reader: file}))
		return io.NopCloser(r), err
	default:
		return nil, nil
	}
}

// PlainName returns a path without the extension of a compression.
func PlainName(name string) string {
	if extension := path.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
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
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
