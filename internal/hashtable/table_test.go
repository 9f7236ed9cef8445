package hashtable

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

func longStrings(n int, number func(row int) int) *vector.Vector {
	v, offsets := new(vector.Buffer).Offsets(arrow.BinaryTypes.String, n, nil)
	for row := range n {
		v.Data = fmt.Appendf(v.Data, "%s%08d", make([]byte, 8), number(row))
		offsets[row+1] = uint32(len(v.Data))
	}
	return v
}

func TestStringsMeanTheSameInEveryLayoutThatHoldsThem(t *testing.T) {
	text := strings.Repeat("0123456789abcdef", 4)
	prefixes := func(longest int) []*vector.Vector {
		v := new(vector.Buffer).Spans(arrow.BinaryTypes.String, len(text)+1, []byte(text))
		for row := range v.Len {
			v.Starts[row], v.Ends[row] = 0, uint32(min(row, longest))
		}
		return []*vector.Vector{v}
	}
	narrowest := NewLayout([]arrow.DataType{arrow.BinaryTypes.String}, 1)
	want := make([]uint64, len(text)+1)
	widest := narrowest.widen(func(int) need { return need{bits: mostBits} })
	for _, c := range []struct {
		from           *Layout
		longest, words int
	}{{widest, 64, 2}, {widest, 63, 8}, {narrowest, 40, 2}, {narrowest, 31, 4}, {narrowest, 16, 4}, {narrowest, 15, 2}, {narrowest, 7, 1}} {
		keys, got := new(Encoder).Encode(c.from, prefixes(c.longest)), make([]uint64, len(text)+1)
		keys.Fingerprint(got)
		if c.longest == len(text) {
			copy(want, got)
		}
		if keys.Layout.words != c.words || !slices.Equal(got[:c.longest+1], want[:c.longest+1]) {
			t.Errorf("up to %d bytes: %d words, and the fingerprints %x for %x", c.longest, keys.Layout.words, got, want)
		}
		for row, v := 0, new(Decoder).Decode(keys)[0]; row <= c.longest; row++ {
			if string(v.Bytes(row)) != text[:row] {
				t.Errorf("up to %d bytes: got %q for %q", c.longest, v.Bytes(row), text[:row])
			}
		}
	}
}

func TestEqualHashesStillCompareKeys(t *testing.T) {
	const rows, distinct = 200, 7 * 5
	layout := fixedLayout([]arrow.DataType{arrow.BinaryTypes.String, arrow.BinaryTypes.String}, []bool{false, false})
	clear(layout.stringSeeds[:]) // so that strings of 16 bytes whose first 8 are zeros all have the hash 0
	columns := []*vector.Vector{
		longStrings(rows, func(row int) int { return row % 7 }),
		longStrings(rows, func(row int) int { return row % 5 }),
	}
	for name, find := range map[string]func(*Table, []uint32, *Keys) error{"Intern": (*Table).Intern, "Append": (*Table).Append} {
		var table Table
		var encoder Encoder
		table.Reset(encoder.Encode(layout, columns).Layout, 0)
		ids := make([]uint32, rows)
		for range 2 {
			if err := find(&table, ids, encoder.Encode(table.Layout(), columns)); err != nil {
				t.Fatal(err)
			}
		}
		if name == "Intern" && table.Len() != distinct {
			t.Errorf("%s: got %d groups, want %d", name, table.Len(), distinct)
		}
		var stored Keys
		table.Take(&stored, ids)
		for i, got := range new(Decoder).Decode(&stored) {
			for row := range rows {
				if string(got.Bytes(row)) != string(columns[i].Bytes(row)) {
					t.Fatalf("%s: row %d went to the group of %q", name, row, got.Bytes(row))
				}
			}
		}
	}
}
