package codec

import "testing"

// Four literals, a match of eight bytes from four back, and the end marker.
const lzoBlock = "\x15abcd\xec\x00\x11\x00\x00"

func TestLZO(t *testing.T) {
	dst := make([]byte, 12)
	if n, err := LZO(dst, []byte(lzoBlock)); err != nil || string(dst[:n]) != "abcdabcdabcd" {
		t.Errorf("got %q, %v, want abcd three times", dst[:n], err)
	}
	if _, err := LZO(dst[:11], []byte(lzoBlock)); err == nil {
		t.Error("no error from a block that is too long")
	}
	for size := range len(lzoBlock) {
		if _, err := LZO(dst, []byte(lzoBlock[:size])); err == nil {
			t.Errorf("no error from the first %d bytes", size)
		}
	}
}

func FuzzLZO(f *testing.F) {
	f.Add([]byte(lzoBlock))
	f.Fuzz(func(t *testing.T, src []byte) {
		dst := make([]byte, 1000)
		if n, err := LZO(dst, src); err == nil && n > len(dst) {
			t.Errorf("wrote %d bytes", n)
		}
	})
}
