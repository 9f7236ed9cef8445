package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/vector"
)

func leafOf(t testing.TB, physical format.Type, length int32, annotation format.LogicalTypeValue) *leaf {
	l, err := newLeaf(&format.SchemaElement{
		Type: thrift.New(physical), TypeLength: thrift.New(length), LogicalType: format.LogicalType{Value: annotation},
	}, 0, &timeRules{})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestHybridRunsMayBeReadInAnyPieces(t *testing.T) {
	// Three fives, then 0 to 7 packed twice, the second time without its last byte.
	data, want := []byte{3 << 1, 5, 2<<1 | 1, 0x88, 0xc6, 0xfa, 0x88, 0xc6}, []uint32{5, 5, 5, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4}
	for skip := range want {
		h, got := hybrid{data: data, width: 3}, make([]uint32, len(want)-skip)
		if err := h.skip(skip); err != nil {
			t.Fatal(err)
		}
		if greatest, err := h.read(got); err != nil || !slices.Equal(got, want[skip:]) || greatest != slices.Max(got) {
			t.Errorf("after %d: got %v with greatest %d, %v, want %v", skip, got, greatest, err, want[skip:])
		}
		if _, err := h.read(got[:1]); err == nil {
			t.Error("read past the end")
		}
	}
}

func TestRunsOfBitsOfEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var data []byte
		for len(data) < 600 {
			if groups := r.IntN(1 << r.IntN(8)); r.IntN(2) == 0 {
				data = append(binary.AppendUvarint(data, uint64(groups<<1)), byte(r.IntN(2)))
			} else {
				data = binary.AppendUvarint(data, uint64(groups<<1|1))
				for range groups {
					data = append(data, byte(r.Uint32()))
				}
			}
		}
		var want []uint32
		for h, one := (hybrid{data: data, width: 1}), make([]uint32, 1); ; want = append(want, one[0]) {
			if _, err := h.read(one); err != nil {
				break
			}
		}
		want = want[:len(want)-r.IntN(len(want)/4)]
		h, got, ones := hybrid{data: data, width: 1}, vector.Bitmap(nil).Resize(len(want)), 0
		if err := h.readBits(got, len(want)); err != nil {
			t.Fatal(err)
		}
		for row, bit := range want {
			ones += int(bit)
			if got.Get(row) != (bit == 1) {
				t.Fatalf("bit %d of %x is wrong", row, data)
			}
		}
		if got.Count() != ones {
			t.Fatalf("%x sets bits past its end", data)
		}
	}
}

func TestObsoleteLevelsStartAtTheTopBit(t *testing.T) {
	r := pageRows{node: &node{defined: 1}}
	rest, err := r.readPresence(&page{values: 10, levelEncoding: format.BitPacked}, nil, []byte{0b1100_0001, 0b0111_1111, 42})
	if got := slices.Collect(r.present.Ones()); err != nil || !slices.Equal(got, []int{0, 1, 7, 9}) || len(rest) != 1 {
		t.Errorf("got rows %v and %d bytes of values, %v, want [0 1 7 9] and 1", got, len(rest), err)
	}
}

func TestDecimalsOfAnyLength(t *testing.T) {
	for _, c := range []struct {
		precision   int32
		bytes, want string
	}{
		{5, "ff", "-1"},
		{5, "0100", "256"},
		{18, "ffffffffffffffffff00", "-256"},
		{18, "01000000000000000000", "<nil>"},
		{38, "fe", "{18446744073709551614 -1}"},
		{38, "010000000000000002", "{2 1}"},
		{38, "0000000000000000000000000000000003", "{3 0}"},
		{38, "0080000000000000000000000000000000", "<nil>"},
	} {
		data, _ := hex.DecodeString(c.bytes)
		l := leafOf(t, format.ByteArray, 0, &format.DecimalType{Precision: c.precision})
		if got := fmt.Sprint(l.scalar(data)); got != c.want {
			t.Errorf("%s with precision %d: got %s, want %s", c.bytes, c.precision, got, c.want)
		}
	}
}

func FuzzValues(f *testing.F) {
	for physical := range uint8(8) {
		for encoding := range uint8(10) {
			f.Add(physical, encoding, uint16(2), []byte{128, 1, 4, 2, 2, 2, 1, 0, 0, 0, 1, 0, 0, 0, 'a', 'b', 'c', 'd'})
		}
	}
	f.Fuzz(func(t *testing.T, physical, encoding uint8, n uint16, data []byte) {
		var d valueDecoder
		l := leafOf(t, format.Type(physical%8), 3, nil)
		stored, err := d.decode(l, format.Encoding(encoding), data, int(n))
		if err != nil {
			return
		}
		_, _ = l.toLogical(stored, new(vector.Buffer))
		if v, err := stored.Clone(); err != nil || v.Len != int(n) {
			t.Errorf("decoded other than %d values: %v", n, err)
		}
	})
}
