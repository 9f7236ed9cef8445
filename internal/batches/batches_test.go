package batches

import (
	"slices"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

func TestSizeCountsOnlyTheItemsOfItsLists(t *testing.T) {
	words, offsets := new(vector.Buffer).Offsets(arrow.BinaryTypes.String, 2, []byte("abbb"))
	copy(offsets, []uint32{0, 1, 4})
	dict := new(vector.Dictionary)
	dict.Reset(words, 6)
	items := new(vector.Buffer).Coded(dict, 6)
	copy(items.Codes, []uint32{0, 1, 1, 1, 0, 0})
	lists := &vector.Vector{Kind: vector.List, Len: 4, Children: []*vector.Vector{items}, Starts: []uint32{0, 1, 4, 1}, Ends: []uint32{1, 2, 6, 1}}
	if got, want := Size([]*vector.Vector{lists}, 0, 4), 4*4+5+7+5+5; got != want {
		t.Errorf("got %d bytes, want %d", got, want)
	}
}

func TestRouterKeepsOrderAndForgetsEarlierRows(t *testing.T) {
	var r Router
	for _, c := range []struct {
		places []uint32
		want   [][]uint32
	}{
		{[]uint32{3, 0, 3, 1, 0, 3}, [][]uint32{{1, 4}, {3}, {}, {0, 2, 5}}},
		{[]uint32{1, 1}, [][]uint32{{}, {0, 1}}},
		{nil, [][]uint32{{}, {}, {}}},
	} {
		r.Route(c.places, len(c.want))
		for place, want := range c.want {
			if got := r.Rows(place); !slices.Equal(got, want) {
				t.Errorf("of %v, place %d got the rows %v, want %v", c.places, place, got, want)
			}
		}
	}
}
