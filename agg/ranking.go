package agg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/vector"
)

// A ranking orders the rows of a group. Its columns are a call's arguments.
type ranking []sorting.Key

// total breaks ties by the first argument, so that the order of the input cannot show.
func (r ranking) total() ranking {
	if slices.ContainsFunc(r, func(key sorting.Key) bool { return key.Column == 0 }) {
		return r
	}
	return append(slices.Clip(r), sorting.Key{})
}

func (r ranking) reversed() (reversed ranking) {
	for _, key := range r {
		reversed = append(reversed, sorting.Key{Column: key.Column, Descending: !key.Descending, NullsFirst: !key.NullsFirst})
	}
	return reversed
}

// String is a part of the names of stored states.
func (r ranking) String() string {
	var keys []string
	for _, key := range r {
		keys = append(keys, fmt.Sprintf("%d descending:%t nulls-first:%t", key.Column, key.Descending, key.NullsFirst))
	}
	return strings.Join(keys, ", ")
}

// A ranker sorts ranges of some flat rows, for one goroutine.
type ranker struct {
	ranking ranking
	sorter  sorting.Sorter
	batch   vector.Batch
	order   []uint32
	texts   vector.Buffer
	text    []byte
}

// rankItems returns a ranker of the items in a collector's state.
func rankItems(order ranking, state State) *ranker {
	var items []*vector.Vector
	for _, lists := range state {
		items = append(items, lists.Children[0])
	}
	r := &ranker{ranking: order}
	r.take(items)
	return r
}

func (r *ranker) take(items []*vector.Vector) {
	r.batch.Columns = append(r.batch.Columns[:0], items...)
	if items[0].Kind.Nested() {
		r.batch.Columns[0] = r.asText(items[0])
	}
}

// asText gives nested values an order, which is that of their JSON.
func (r *ranker) asText(v *vector.Vector) *vector.Vector {
	out, offsets := r.texts.Offsets(arrow.BinaryTypes.String, v.Len, nil)
	write := format.JSON(v.Type)
	r.text, offsets[0] = r.text[:0], 0
	for row := range v.Len {
		if !v.IsNull(row) {
			r.text = write(r.text, v, row)
		}
		offsets[row+1] = uint32(len(r.text))
	}
	out.Data, out.Valid = r.text, v.Valid
	return out
}

// sort lists the rows [from, to) in order, until the next call.
func (r *ranker) sort(from, to uint32) []uint32 {
	r.order = mem.Resize(r.order, int(to-from))
	for i := range r.order {
		r.order[i] = from + uint32(i)
	}
	if len(r.order) > 1 && r.ranking != nil {
		r.sorter.Reorder(r.order, r.ranking, &r.batch)
	}
	return r.order
}
