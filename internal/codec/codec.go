// Package codec compresses and decompresses blocks, such as those of Parquet and ORC files.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/internal/kernel"
)

// Func decompresses the block src into dst and returns the bytes written. It
// fails if they would exceed len(dst). It may be called concurrently.
type Func func(dst, src []byte) (int, error)

var (
	errTooLong = errors.New("the data is longer than its stated size")
	errSnappy  = errors.New("the Snappy data is corrupt")
)

// Snappy decompresses a raw Snappy block.
func Snappy(dst, src []byte) (int, error) {
	n, header := binary.Uvarint(src)
	switch {
	case header <= 0:
		return 0, errSnappy
	case n > uint64(len(dst)):
		return 0, errTooLong
	case kernel.Path() == "portable": // the library beats the plain Go kernel
		if _, err := s2.Decode(dst, src); err != nil {
			return 0, errSnappy
		}
	case !kernel.Unsnappy(dst[:n], src[header:]):
		return 0, errSnappy
	}
	return int(n), nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// Zstd decompresses Zstandard frames. It may overwrite all of dst's spare
// capacity, and is faster if there are at least 16 bytes of it.
func Zstd(dst, src []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if len(out) > len(dst) {
		return 0, errTooLong
	}
	return len(out), err
}

// LZ4 decompresses a raw LZ4 block.
func LZ4(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

// HadoopLZ4 decompresses LZ4 blocks that each follow their two sizes. Some
// writers put a raw block under the same codec number, so that is accepted too.
func HadoopLZ4(dst, src []byte) (int, error) {
	n := 0
	for rest := src; len(rest) > 0; {
		if len(rest) < 8 {
			return LZ4(dst, src)
		}
		size, packed := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		rest = rest[8:]
		if packed > len(rest) || size > len(dst)-n {
			return LZ4(dst, src)
		}
		if got, err := LZ4(dst[n:n+size], rest[:packed]); err != nil || got != size {
			return LZ4(dst, src)
		}
		n, rest = n+size, rest[packed:]
	}
	return n, nil
}

// Brotli decompresses a Brotli stream.
var Brotli = streamed(func() *brotli.Reader { return brotli.NewReader(nil) }, (*brotli.Reader).Reset)

// streamed serves the codecs whose libraries offer only a stream.
func streamed[R io.Reader](create func() R, reset func(R, io.Reader) error) Func {
	type state struct {
		reader R
		src    bytes.Reader
		excess [1]byte
	}
	pool := sync.Pool{New: func() any { return &state{reader: create()} }}
	return func(dst, src []byte) (n int, err error) {
		s := pool.Get().(*state)
		defer pool.Put(s)
		s.src.Reset(src)
		if err := reset(s.reader, &s.src); err != nil {
			return 0, err
		}
		// Read on to the end even when dst is full: the checksum lies there.
		for err == nil && n <= len(dst) {
			into := dst[n:]
			if len(into) == 0 {
				into = s.excess[:]
			}
			var got int
			got, err = s.reader.Read(into)
			n += got
		}
		switch {
		case n > len(dst):
			return 0, errTooLong
		case errors.Is(err, io.EOF):
			return n, nil
		default:
			return 0, err
		}
	}
}
