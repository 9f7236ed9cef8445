package inflate

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	other "github.com/klauspost/compress/flate"
)

// kinds append one more piece of their content.
var kinds = map[string]func(data []byte, r *rand.Rand) []byte{
	"doubles": func(data []byte, r *rand.Rand) []byte {
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(r.IntN(1e8))/1e6))
	},
	"urls": func(data []byte, r *rand.Rand) []byte {
		return fmt.Appendf(data, "https://shop%d.example/items/%d?ref=%x", r.IntN(9), r.IntN(1e5), r.IntN(1<<r.IntN(20)))
	},
	"skewed": func(data []byte, r *rand.Rand) []byte { return append(data, byte(r.ExpFloat64()*12)) },
	"even":   func(data []byte, r *rand.Rand) []byte { return append(data, byte(r.IntN(128))) },
	"noise":  func(data []byte, r *rand.Rand) []byte { return append(data, byte(r.Uint32())) },
	"runs": func(data []byte, r *rand.Rand) []byte {
		return append(data, bytes.Repeat(fmt.Appendf(nil, "%0*d", r.IntN(40), r.IntN(1000)), r.IntN(1<<r.IntN(8)))...)
	},
}

func content(kind string, n int) (data []byte) {
	for r := rand.New(rand.NewPCG(1, uint64(n))); len(data) < n; {
		data = kinds[kind](data, r)
	}
	return data[:n]
}

func deflate(data []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := flate.NewWriter(&out, level)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

// agrees requires the standard library's verdict and bytes.
func agrees(t *testing.T, src []byte, room int) {
	t.Helper()
	in := bytes.NewReader(src)
	want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(in), int64(room)+1))
	dst := make([]byte, room+64)
	written, read, err := Decode(dst[:room:room], src)
	switch isWell := wantErr == nil && len(want) <= room; {
	case !bytes.Equal(dst[room:], make([]byte, 64)):
		t.Fatal("it wrote past the end")
	case isWell != (err == nil):
		t.Fatalf("got the error %v, want %v with %d bytes for %d", err, wantErr, len(want), room)
	case isWell && (!bytes.Equal(dst[:written], want) || read != len(src)-in.Len()):
		t.Fatalf("got %d bytes of %d, want %d of %d", written, read, len(want), len(src)-in.Len())
	}
}

func TestEachKindAtEachLevel(t *testing.T) {
	for kind := range kinds {
		for _, n := range []int{0, 1, 50, 3000, 150_000} {
			for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, 1, 6} {
				src := deflate(content(kind, n), level)
				agrees(t, append(src, "more"...), n)
				agrees(t, src, max(n-1, 0))
				agrees(t, src[:len(src)-1], n+500)
			}
		}
	}
}

func TestDamage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for kind := range kinds {
		whole := deflate(content(kind, 9000), 6)
		for range 150 {
			src := bytes.Clone(whole)
			src[r.IntN(min(len(src), 1<<r.IntN(14)))] ^= 1 << r.IntN(8)
			agrees(t, src, 12_000)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for kind := range kinds {
		f.Add(deflate(content(kind, 40), 6), uint16(100))
		f.Add(deflate(content(kind, 2500), 6), uint16(4000))
	}
	f.Fuzz(func(t *testing.T, src []byte, room uint16) { agrees(t, src, int(room)) })
}

func BenchmarkDecode(b *testing.B) {
	const n = 256 << 10
	for _, kind := range []string{"doubles", "urls", "skewed", "even", "runs"} {
		src, dst := deflate(content(kind, n), 6), make([]byte, n)
		b.Run(kind+"/own", func(b *testing.B) {
			for b.SetBytes(n); b.Loop(); {
				_, _, _ = Decode(dst, src)
			}
		})
		b.Run(kind+"/library", func(b *testing.B) {
			r := other.NewReader(nil)
			for b.SetBytes(n); b.Loop(); {
				_ = r.(other.Resetter).Reset(bytes.NewReader(src), nil)
				_, _ = io.ReadFull(r, dst)
			}
		})
	}
}
