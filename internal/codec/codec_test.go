package codec_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/sluice/sluice/internal/codec"
)

type format struct {
	decompress codec.Func
	compress   func(data []byte) []byte
}

var formats = map[string]format{
	"snappy":          {codec.Snappy, func(data []byte) []byte { return s2.EncodeSnappy(nil, data) }},
	"zstd":            {codec.Zstd, zstdStream},
	"zstd-with-size":  {codec.Zstd, func(data []byte) []byte { return must(zstd.NewWriter(nil)).EncodeAll(data, nil) }},
	"zstd-frames":     {codec.Zstd, inHalves(zstdStream)},
	"lz4":             {codec.LZ4, lz4Block},
	"hadoop-lz4":      {codec.HadoopLZ4, inHalves(hadoopBlock)},
	"hadoop-lz4-bare": {codec.HadoopLZ4, lz4Block},
	"deflate":         {codec.Deflate, stream(func(w io.Writer) io.WriteCloser { return must(flate.NewWriter(w, 1)) })},
	"gzip":            {codec.Gzip, gzipStream},
	"gzip-members":    {codec.Gzip, inHalves(gzipStream)},
	"brotli":          {codec.Brotli, stream(func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 2) })},
}

var (
	zstdStream = stream(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
	gzipStream = stream(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func stream(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(data []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		must(w.Write(data))
		return must(&out, w.Close()).Bytes()
	}
}

func inHalves(compress func([]byte) []byte) func([]byte) []byte {
	return func(data []byte) []byte {
		return slices.Concat(compress(data[:len(data)/2]), compress(data[len(data)/2:]))
	}
}

func lz4Block(data []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(data)))
	return out[:must(new(lz4.Compressor).CompressBlock(data, out))]
}

func hadoopBlock(data []byte) []byte {
	block := lz4Block(data)
	header := binary.BigEndian.AppendUint32(nil, uint32(len(data)))
	return append(binary.BigEndian.AppendUint32(header, uint32(len(block))), block...)
}

// content returns n bytes that compress somewhat.
func content(n int) (data []byte) {
	for random := rand.New(rand.NewPCG(1, 2)); len(data) < n; {
		data = fmt.Appendf(data, "row %d,", random.IntN(1000))
	}
	return data[:n]
}

func forFormats(t *testing.T, body func(t *testing.T, f format)) {
	for name, f := range formats {
		t.Run(name, func(t *testing.T) { body(t, f) })
	}
}

func (f format) restores(t *testing.T, dst, src, want []byte) {
	t.Helper()
	if n, err := f.decompress(dst, src); err != nil || !bytes.Equal(dst[:n], want) {
		t.Errorf("into %d bytes: got %d and %v, want the %d that went in", len(dst), n, err, len(want))
	}
}

func TestRoundTrip(t *testing.T) {
	forFormats(t, func(t *testing.T, f format) {
		for _, n := range []int{0, 1, 100, 5000, 300_000} {
			want := content(n)
			src := f.compress(want)
			for _, dst := range [][]byte{make([]byte, n), make([]byte, n, n+16), make([]byte, n+1000)} {
				f.restores(t, dst, src, want)
			}
		}
	})
}

func TestOutputLongerThanStatedIsRefused(t *testing.T) {
	forFormats(t, func(t *testing.T, f format) {
		want := content(5000)
		src := f.compress(want)
		for _, n := range []int{0, 100, len(want) - 1} {
			room := make([]byte, 2*len(want))
			if got, err := f.decompress(room[:n], src); err == nil {
				t.Errorf("into %d bytes: got %d, want an error", n, got)
			}
			if !strings.Contains(t.Name(), "zstd") && slices.Max(room[n:]) != 0 {
				t.Errorf("into %d bytes: wrote past them", n)
			}
			f.restores(t, room, src, want)
		}
	})
}

func TestTruncatedInputNeverGivesTheFullSize(t *testing.T) {
	forFormats(t, func(t *testing.T, f format) {
		want := content(1000)
		src, dst := f.compress(want), make([]byte, len(want))
		for cut := range src {
			if n, err := f.decompress(dst, src[:cut]); err == nil && n == len(want) {
				t.Fatalf("%d of %d bytes were enough", cut, len(src))
			}
			f.restores(t, dst, src, want)
		}
	})
}

func TestDamageDoesNotSpoilTheNextBlock(t *testing.T) {
	forFormats(t, func(t *testing.T, f format) {
		want := content(1000)
		src, dst := f.compress(want), make([]byte, len(want))
		for at := range src {
			damaged := append(slices.Clone(src), "trailing"[:at%2*8]...)
			damaged[at] ^= 0x55
			if n, err := f.decompress(dst, damaged); err == nil && n > len(dst) {
				t.Fatalf("damage at %d gave %d bytes", at, n)
			}
			f.restores(t, dst, src, want)
		}
	})
}

func TestGzipChecksumIsChecked(t *testing.T) {
	src := gzipStream(content(100))
	src[len(src)-8]++
	if _, err := codec.Gzip(make([]byte, 100), src); err == nil {
		t.Error("a wrong checksum passed")
	}
}

func TestConcurrentUse(t *testing.T) {
	forFormats(t, func(t *testing.T, f format) {
		var group sync.WaitGroup
		for worker := range 4 {
			want := content(10_000 + worker)[worker:]
			src := f.compress(want)
			group.Go(func() {
				for range 20 {
					f.restores(t, make([]byte, len(want)), src, want)
				}
			})
		}
		group.Wait()
	})
}
