package hashtable

import (
	"fmt"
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

func TestEqualHashesStillCompareKeys(t *testing.T) {
	const rows, distinct = 200, 7 * 5
	layout := NewLayout([]arrow.DataType{arrow.BinaryTypes.String, arrow.BinaryTypes.String}, 1)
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
