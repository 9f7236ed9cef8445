package orc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

func plainSource(data []byte) (*storage, extent) {
	return &storage{reader: bytes.NewReader(data)}, extent{0, int64(len(data))}
}

func runsOf[T integer](data []byte, e encoding, signed bool) *integerRuns[T] {
	r := new(integerRuns[T])
	st, at := plainSource(data)
	r.reset(st, at, e, signed)
	return r
}

func sequence(first, step int64, n int) (values []int64) {
	for i := range int64(n) {
		values = append(values, first+i*step)
	}
	return values
}

var specifiedRuns = []struct {
	name     string
	encoding encoding
	data     string
	want     []int64
}{
	{"repeat", 0, "\x61\x00\x07", sequence(7, 0, 100)},
	{"countdown", 0, "\x61\xff\x64", sequence(100, -1, 100)},
	{"literals", 0, "\xfb\x02\x03\x06\x07\x0b", []int64{2, 3, 6, 7, 11}},
	{"short repeat", secondRunVersion, "\x0a\x27\x10", sequence(10000, 0, 5)},
	{"direct", secondRunVersion, "\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef", []int64{23713, 43806, 57005, 48879}},
	{"patched base", secondRunVersion,
		"\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\x78\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8",
		append([]int64{2030, 2000, 2020, 1000000}, sequence(2040, 10, 16)...)},
	{"delta", secondRunVersion, "\xc6\x09\x02\x02\x22\x42\x42\x46", []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
}

func TestIntegerRunsOfTheSpecification(t *testing.T) {
	for _, c := range specifiedRuns {
		got := make([]int64, len(c.want))
		r := runsOf[int64]([]byte(c.data), c.encoding, false)
		if err := r.read(got); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v, want %v", c.name, got, err, c.want)
		}
		if err := r.read(got[:1]); !errors.Is(err, errShortStream) {
			t.Errorf("%s: reading past the end gave %v", c.name, err)
		}
		for size := range len(c.data) {
			if runsOf[int64]([]byte(c.data[:size]), c.encoding, false).read(got) == nil {
				t.Errorf("%s: no error from its first %d bytes", c.name, size)
			}
		}
	}
}

func TestByteAndBitRunsOfTheSpecification(t *testing.T) {
	var r bitRuns
	r.reset(plainSource([]byte("\x61\x00\xfe\x44\x45\xff\x80")))
	got, bitmap := make([]byte, 102), make(vector.Bitmap, 1)
	must(t, r.bytes.read(got))
	must(t, r.read(bitmap, 8))
	if !bytes.Equal(got, append(make([]byte, 100), 0x44, 0x45)) || bitmap[0] != 1 {
		t.Errorf("got bytes %x and bits %b, want 100 zeros, 44 and 45, and the bit 1", got, bitmap)
	}
}

// runWriter writes random runs of every form, and remembers their values.
type runWriter struct {
	*rand.Rand
	signed bool
	bits   int // that any value fits in
	data   []byte
	values []int64
	starts [][2]int // the byte and the value at which each run starts
}

func (w *runWriter) pack(width int, values ...uint64) {
	at := len(w.data) * 8
	w.data = append(w.data, make([]byte, packedSize(len(values), width))...)
	for _, value := range values {
		for bit := width - 1; bit >= 0; bit, at = bit-1, at+1 {
			w.data[at/8] |= byte(value>>bit&1) << (7 - at%8)
		}
	}
}

func (w *runWriter) numbers(n, width int) []uint64 {
	numbers := make([]uint64, n)
	for i := range numbers {
		numbers[i] = w.Uint64() >> (64 - width)
	}
	return numbers
}

// width picks a packed width of at most limit bits.
func (w *runWriter) width(limit int) (code uint64, width int) {
	for {
		if code := w.IntN(32); int(packedWidths[code]) <= limit {
			return uint64(code), int(packedWidths[code])
		}
	}
}

func (w *runWriter) value(stored uint64) int64 {
	if w.signed {
		return protowire.DecodeZigZag(stored)
	}
	return int64(stored)
}

func (w *runWriter) base() int64 { return w.value(w.numbers(1, 1+w.IntN(w.bits-2))[0]) }

func (w *runWriter) firstVersion() {
	if n := 1 + w.IntN(128); w.IntN(2) == 0 {
		for range n {
			w.values = append(w.values, w.base())
		}
		w.data = append(w.data, literals(w.signed, w.values[len(w.values)-n:]...)...)
	} else {
		base, step := w.base(), int64(int8(w.IntN(256)*w.IntN(2)))
		w.data = appendVarint(append(w.data, byte(n-1), byte(step)), base, w.signed)
		w.values = append(w.values, sequence(base, step, n-1+minRepeat)...)
	}
}

func (w *runWriter) secondVersion() {
	n := 2 + w.IntN(1<<w.IntN(10))%511
	[]func(int){w.shortRepeat, w.direct, w.patched, w.delta}[w.IntN(4)](n)
}

func (w *runWriter) shortRepeat(n int) {
	size := 1 + w.IntN(w.bits/8)
	stored := w.numbers(1, 8*size)[0]
	w.pack(8, uint64((size-1)<<3|n%8))
	w.pack(8*size, stored)
	w.values = append(w.values, sequence(w.value(stored), 0, n%8+minRepeat)...)
}

func (w *runWriter) direct(n int) {
	code, width := w.width(64)
	stored := w.numbers(n-1, min(width, w.bits))
	w.pack(16, 1<<14|code<<9|uint64(n-2))
	w.pack(width, stored...)
	for _, s := range stored {
		w.values = append(w.values, w.value(s))
	}
}

func (w *runWriter) patched(n int) {
	code, width := w.width(w.bits / 2)
	patchCode, patchWidth := w.width(w.bits/2 - 2)
	entryCode, _ := slices.BinarySearch(packedWidths[:], uint8(8+patchWidth))
	low, base, sign := w.numbers(n, width), w.numbers(1, 23)[0], w.numbers(1, 1)[0]
	values, entries := slices.Clone(low), []uint64(nil)
	for at, gap := 0, w.IntN(n)%256; at+gap < n && len(entries) < 31; gap = 1 + w.IntN(n)%255 {
		at += gap
		patch := w.numbers(1, patchWidth)[0]
		values[at], entries = values[at]|patch<<width, append(entries, uint64(gap)<<patchWidth|patch)
	}
	w.pack(16, 2<<14|code<<9|uint64(n-1), 2<<13|patchCode<<8|7<<5|uint64(len(entries)))
	w.pack(24, sign<<23|base)
	w.pack(width, low...)
	w.pack(int(packedWidths[entryCode]), entries...)
	for _, value := range values {
		w.values = append(w.values, int64(value)+int64(base)*(1-2*int64(sign)))
	}
}

func (w *runWriter) delta(n int) {
	code, width := w.width(w.bits - 12)
	code *= uint64(w.IntN(2))
	value, step := w.base(), int64(w.IntN(5)-2)
	w.pack(16, 3<<14|code<<9|uint64(n-1))
	w.data = appendVarint(appendVarint(w.data, value, w.signed), step, true)
	if code == 0 {
		w.values = append(w.values, sequence(value, step, n)...)
		return
	}
	distances := w.numbers(n-2, width)
	w.pack(width, distances...)
	w.values, value = append(w.values, value, value+step), value+step
	for _, distance := range distances {
		if step < 0 {
			distance = -distance
		}
		value += int64(distance)
		w.values = append(w.values, value)
	}
}

// chunked stores data plainly, or in random chunks of which some are compressed.
// It also returns what gives the position of a byte.
func chunked(r *rand.Rand, data []byte) (*storage, extent, func(at int) []uint64) {
	if r.IntN(4) == 0 {
		st, at := plainSource(data)
		return st, at, func(at int) []uint64 { return []uint64{uint64(at)} }
	}
	size := 1 + r.IntN(1<<r.IntN(14))
	var stored []byte
	var starts []uint64
	for chunk := range slices.Chunk(data, size) {
		starts, stored = append(starts, uint64(len(stored))), appendChunk(stored, chunk, r.IntN(2)*snappyCodec)
	}
	st, at := plainSource(stored)
	st.decompress, st.blockSize = codec.Snappy, size
	return st, at, func(at int) []uint64 { return []uint64{starts[at/size], uint64(at % size)} }
}

func TestIntegerRunsUnderReadsSkipsAndSeeks(t *testing.T) {
	for seed := range uint64(200) {
		testIntegerRuns[int32](t, seed, 32)
		testIntegerRuns[int64](t, seed, 64)
	}
}

func testIntegerRuns[T integer](t *testing.T, seed uint64, bits int) {
	w := runWriter{Rand: rand.New(rand.NewPCG(seed, 0)), signed: seed%2 == 0, bits: bits - int(seed%2)}
	e, write := secondRunVersion, w.secondVersion
	if seed%5 == 0 {
		e, write = 0, w.firstVersion
	}
	for range 100 {
		w.starts = append(w.starts, [2]int{len(w.data), len(w.values)})
		write()
	}
	var r integerRuns[T]
	st, where, position := chunked(w.Rand, w.data)
	r.reset(st, where, e, w.signed)
	for at := 0; at < len(w.values); {
		n := min(w.IntN(1<<w.IntN(11)), len(w.values)-at)
		switch start := w.starts[w.IntN(len(w.starts))]; w.IntN(30) / 3 {
		case 0, 1:
			r.skip(n)
		case 2:
			if start[1] > at-1000 && start[1] < at+1000 {
				at, n = start[1], min(n, len(w.values)-start[1])
				must(t, r.seek(append(position(start[0]), uint64(n))))
			} else {
				n = 0
			}
		default:
			got, want := make([]T, n), make([]T, n)
			kernel.Convert(want, w.values[at:at+n])
			if err := r.read(got); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, value %d: got %v, %v, want %v", seed, at, got, err, want)
			}
		}
		at += n
	}
}

func TestBitRunsUnderReadsSkipsAndSeeks(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var data, packed []byte
		var starts [][2]int
		for range 30 {
			starts = append(starts, [2]int{len(data), len(packed)})
			control := int8(random.IntN(256))
			data = append(data, byte(control))
			if control >= 0 {
				data = append(data, byte(random.IntN(256)))
				packed = append(packed, bytes.Repeat(data[len(data)-1:], int(control)+minRepeat)...)
			}
			for ; control < 0; control++ {
				data = append(data, byte(random.IntN(256)))
				packed = append(packed, data[len(data)-1])
			}
		}
		var r bitRuns
		st, where, position := chunked(random, data)
		r.reset(st, where)
		for at, n := 0, 0; at < 8*len(packed); at += n {
			n = min(1+random.IntN(1<<random.IntN(11)), 8*len(packed)-at)
			if start := starts[random.IntN(len(starts))]; random.IntN(60) == 0 {
				at = 8 * start[1]
				must(t, r.seek(append(position(start[0]), uint64(n/8), uint64(n%8))))
				continue
			} else if random.IntN(3) == 0 {
				r.skip(n)
				continue
			}
			got, want := make(vector.Bitmap, kernel.Words(n)), make(vector.Bitmap, kernel.Words(n))
			for i := range n {
				want[i/64] |= uint64(packed[(at+i)/8]>>(7-(at+i)%8)&1) << (i % 64)
			}
			if err := r.read(got, n); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, bit %d: got %x, %v, want %x", seed, at, got, err, want)
			}
		}
	}
}

// FuzzIntegerRuns requires that the width of the result and the size of reads make no difference.
func FuzzIntegerRuns(f *testing.F) {
	for _, c := range specifiedRuns {
		f.Add(bytes.Repeat([]byte(c.data), 40), c.encoding != 0)
	}
	f.Fuzz(func(t *testing.T, data []byte, second bool) {
		e := secondRunVersion * encoding(kernel.Bit(second))
		all, one := make([]int64, 2000), make([]int32, 1)
		n, _ := runsOf[int64](data, e, true).readSome(all) // the values before an error count too
		narrow := runsOf[int32](data, e, true)
		for i, want := range all[:n] {
			if err := narrow.read(one); errors.Is(err, errOverflow) {
				return
			} else if err != nil || int64(one[0]) != want {
				t.Fatalf("value %d: got %d, %v, want %d", i, one[0], err, want)
			}
		}
	})
}
