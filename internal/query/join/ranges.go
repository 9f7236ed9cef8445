package join

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/work"
)

// branching is how many words of one level of a tree lie under a word of the next.
const branching = 16

// ranges find the rows of an id that are within bounds, in logarithmic time for each.
//
// A [scale] turns each bound into this: the build row's word is at least the probe row's. The
// rows are in the order of the first bound's words, so it holds from some place on, with the
// nearest row first. The second bound's words are the leaves of a tree of maxima, which
// passes over the places where it fails. For x BETWEEN low AND high, with x = 5:
//
//	low     9  7 | 4  3  2  1    low <= 5 from here on
//	high   12  8 | 6  4  3  8
//	maxima  12      6     8      4 < 5 and 3 < 5 are skipped
type ranges struct {
	scales []*scale
	first  []uint64   // by place in the index's rows
	tree   [][]uint64 // from the leaves up; empty if there is one bound
}

func (t *table) newRanges(ctx context.Context, x *index, workers int) (*ranges, error) {
	r := &ranges{}
	var words [][]uint64 // by bound and row
	for _, bound := range t.Bounds {
		v := t.rows.Columns[bound.Build]
		s := newScale(v, bound)
		r.scales, words = append(r.scales, s), append(words, s.words(nil, v, new(scaleMemory)))
	}
	err := work.Run(ctx, workers, func(ctx context.Context, worker int) error {
		ids := len(x.starts) - 2
		share := func(worker int) int { // the first id of a worker's rows
			id, _ := slices.BinarySearch(x.starts[:ids], uint32(len(x.rows)*worker/workers))
			return id
		}
		var items []item
		for id, end := share(worker), share(worker+1); id < end; id++ {
			items = sortRows(x.rows[x.starts[id]:x.starts[id+1]], words[0], items)
		}
		return ctx.Err()
	})
	for i, byRow := range words {
		words[i] = mem.Make[uint64](len(x.rows))
		kernel.Gather(words[i], byRow, x.rows)
	}
	r.first, r.tree = words[0], words[1:]
	for len(r.tree) > 0 && len(r.tree[len(r.tree)-1]) > branching {
		var maxima []uint64
		for below := range slices.Chunk(r.tree[len(r.tree)-1], branching) {
			maxima = append(maxima, slices.Max(below))
		}
		r.tree = append(r.tree, maxima)
	}
	return r, err
}

type item struct {
	word uint64
	row  uint32
}

// sortRows orders rows by their words, and then by themselves. It returns its scratch memory.
func sortRows(rows []uint32, words []uint64, items []item) []item {
	items = mem.Resize(items, len(rows))
	for i, row := range rows {
		items[i] = item{words[row], row}
	}
	slices.SortFunc(items, func(a, b item) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		return cmp.Compare(a.row, b.row)
	})
	for i, item := range items {
		rows[i] = item.row
	}
	return items
}

// seek moves each row's from to the first place below its to whose first word is at least its
// least. It tries the id's hint first, since rows that come in the order of time ask for the same
// place again and again.
func (r *ranges) seek(froms, tos, ids []uint32, leasts []uint64, hints *hints) {
	words := r.first
	for row, from := range froms {
		to, least, hint := tos[row], leasts[row], &hints[ids[row]%uint32(len(hints))]
		if at := *hint; at-from >= to-from || words[at] < least || at > from && words[at-1] >= least {
			*hint = search(words, from, to, least)
		}
		froms[row] = *hint
	}
}

// hints has, by id as far as they go, where its latest search ended.
type hints [1 << 12]uint32

func search(words []uint64, from, to uint32, least uint64) uint32 {
	for n := to - from; n > 0; n /= 2 {
		from += (n - n/2) & -uint32(kernel.Bit(words[from+n/2] < least))
	}
	return from
}

// next returns the first place in [from, to) whose second word is at least least, or to.
func (r *ranges) next(from, to uint32, least uint64) uint32 {
	level, at, width := 0, int(from), 1 // the places under a word of the level
	for at*width < int(to) {
		switch {
		case r.tree[level][at] < least:
			at++
			if at%branching == 0 && level+1 < len(r.tree) {
				level, at, width = level+1, at/branching, width*branching
			}
		case level == 0:
			return uint32(at)
		default:
			level, at, width = level-1, at*branching, width/branching
		}
	}
	return to
}
