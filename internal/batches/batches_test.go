package batches

import (
	"slices"
	"testing"
)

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
