package codec_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// FuzzCodecs requires that a block gives the same bytes whatever its buffer held,
// and that the codec writes nothing past the buffer's capacity.
func FuzzCodecs(f *testing.F) {
	names := slices.Sorted(maps.Keys(formats))
	for i, name := range names {
		f.Add(uint8(i), uint16(300), formats[name].compress(content(300)))
	}
	f.Fuzz(func(t *testing.T, which uint8, size uint16, src []byte) {
		var results [2][]byte
		for fill := range results {
			memory := bytes.Repeat([]byte{byte(fill)}, int(size)+128)
			n, err := formats[names[int(which)%len(names)]].decompress(memory[:size:int(size)+64], src)
			if bytes.Count(memory[int(size)+64:], []byte{byte(fill)}) != 64 || err == nil && n > int(size) {
				t.Fatalf("wrote past the end, and returned %d, %v", n, err)
			}
			if err == nil {
				results[fill] = memory[:n]
			}
		}
		if !bytes.Equal(results[0], results[1]) {
			t.Errorf("got %x and %x, want them equal", results[0], results[1])
		}
	})
}
