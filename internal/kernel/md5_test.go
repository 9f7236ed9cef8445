package kernel

import (
	"crypto/md5"
	"testing"
)

func TestMD5(t *testing.T) {
	forLengths(t, func(c *trial) {
		src, got, want := noise[byte](c, 1000), noise[[md5.Size]byte](c, c.n), make([][md5.Size]byte, c.n)
		starts, ends := randomSpans(c, 1000, uint32(c.n%200))
		for i, start := range starts {
			want[i] = md5.Sum(src[start:ends[i]])
		}
		MD5(got, src, starts, ends)
		same(c, got, want)
	})
}

func BenchmarkMD5(b *testing.B) {
	benchmark(b, "bytes=25", func(c *trial) func() {
		dst, src := noise[[md5.Size]byte](c, c.n), noise[byte](c, 30_000)
		starts, ends := randomSpans(c, 29_000, 50)
		return func() { MD5(dst, src, starts, ends) }
	})
}
