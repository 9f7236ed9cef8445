package codec

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Compressor appends src to dst as a whole block. It may be called concurrently.
type Compressor func(dst, src []byte) []byte

// AppendRaw compresses nothing.
func AppendRaw(dst, src []byte) []byte { return append(dst, src...) }

// AppendSnappy makes a raw Snappy block.
func AppendSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(s2.EncodeSnappy(dst[len(dst):cap(dst)], src))]
}

var gzipWriters, zstdWriters sync.Pool

// AppendGzip makes a gzip member. Several of those make a file.
func AppendGzip(dst, src []byte) []byte {
	w, ok := gzipWriters.Get().(*gzip.Writer)
	if !ok {
		w = gzip.NewWriter(nil)
	}
	defer gzipWriters.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	_, _ = w.Write(src) // a buffer never fails
	_ = w.Close()
	return out.Bytes()
}

// AppendZstd makes a Zstandard frame. Several of those make a file.
func AppendZstd(dst, src []byte) []byte {
	w, ok := zstdWriters.Get().(*zstd.Encoder)
	if !ok {
		w, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	defer zstdWriters.Put(w)
	return w.EncodeAll(src, dst)
}
