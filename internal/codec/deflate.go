package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/sluice/sluice/internal/inflate"
	"github.com/sluice/sluice/internal/kernel"
)

// Without AVX-512 the library is the faster.
var (
	libraryDeflate = streamed(func() io.Reader { return flate.NewReader(nil) },
		func(r, src io.Reader) error { return r.(flate.Resetter).Reset(src, nil) })
	libraryGzip = streamed(func() *gzip.Reader { return new(gzip.Reader) }, (*gzip.Reader).Reset)
)

// Deflate decompresses a raw DEFLATE stream, which ORC calls zlib.
func Deflate(dst, src []byte) (int, error) {
	if kernel.Path() != "avx512" {
		return libraryDeflate(dst, src)
	}
	n, _, err := inflate.Decode(dst, src)
	return n, err
}

var gzipHeaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Gzip decompresses one or more gzip members.
func Gzip(dst, src []byte) (n int, err error) {
	if kernel.Path() != "avx512" {
		return libraryGzip(dst, src)
	}
	header := gzipHeaders.Get().(*gzip.Reader)
	defer gzipHeaders.Put(header)
	for isFirst := true; isFirst || len(src) > 0; isFirst = false {
		rest := bytes.NewReader(src)
		if err := header.Reset(rest); err != nil {
			return 0, err
		}
		src = src[len(src)-rest.Len():]
		written, read, err := inflate.Decode(dst[n:], src)
		if err != nil {
			return 0, err
		}
		const trailerSize = 8
		trailer := uint64(written)<<32 | uint64(crc32.ChecksumIEEE(dst[n:n+written]))
		if len(src) < read+trailerSize || binary.LittleEndian.Uint64(src[read:]) != trailer {
			return 0, gzip.ErrChecksum
		}
		n, src = n+written, src[read+trailerSize:]
	}
	return n, nil
}
