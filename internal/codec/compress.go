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

var gzipWriters sync.Pool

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
var AppendZstd = zstdCompressor(zstd.WithWindowSize(1 << 20))

// AppendZstdPage is for a column's page that has a checksum of its own. Its values repeat
// near each other if at all, and a window that stays in cache finds those sooner.
var AppendZstdPage = zstdCompressor(zstd.WithWindowSize(128<<10), zstd.WithEncoderCRC(false))

func zstdCompressor(options ...zstd.EOption) Compressor {
	options = append([]zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true)}, options...)
	writers := &sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, options...) // which fails only for wrong options
		return w
	}}
	return func(dst, src []byte) []byte {
		w := writers.Get().(*zstd.Encoder)
		defer writers.Put(w)
		return w.EncodeAll(src, dst)
	}
}
