package sorting

import (
	"math"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A cutoff is the dynamic filter of a top-N: its last row so far. A later row matters only if its
// keys come before the cutoff's.
type cutoff struct {
	row   batches.Pool
	bound keyColumns // of row
	mover batches.Mover

	// verdicts filters the entries of a dictionary. It stays true, if lenient,
	// as the cutoff moves.
	verdicts   vector.Bitmap
	dictionary uint64
	filtered   int // rows since the verdicts were made
	moved      bool

	passed, before vector.Bitmap
	rows           []uint32
	items, words   []uint64
	keys           keyColumns // of the rows that passed
	flattened      []vector.Buffer
}

func (c *cutoff) isSet() bool { return c.row.Len() > 0 }

func (c *cutoff) set(keys *keyColumns, row uint32) error {
	c.row.Reset()
	err := c.row.Add(c.mover.Take(keys.vectors, []uint32{row}))
	c.bound, c.moved = keyColumns{keys.keys, c.row.Rows().Columns}, true
	return err
}

// admit returns the rows that may be among the first n, given their keys alone.
func (c *cutoff) admit(keys *vector.Batch, s *sorter, n int) vector.Bitmap {
	c.passed = c.passed.Resize(keys.Len)
	if !c.isSet() {
		clear(c.passed)
		c.passed.SetRange(0, keys.Len)
		return c.passed
	}
	c.prefilter(keys.Columns[0])
	if c.passed.Count() == 0 {
		return c.passed
	}
	c.before = c.before.Resize(c.gather(keys))
	c.judge(c.before, &c.keys, len(c.rows), false)
	kernel.ExpandBits(c.passed, c.before, c.passed)
	if c.passed.Count() > 4*n { // as when the input is in reverse order
		best := s.order(&c.keys, len(c.rows), n)
		clear(c.passed)
		for _, i := range best {
			c.passed.Set(int(c.rows[i]))
		}
	}
	return c.passed
}

// gather puts the rows that passed in c.rows and their keys in c.keys, and counts them.
func (c *cutoff) gather(keys *vector.Batch) int {
	c.rows = mem.Resize(c.rows, c.passed.Count())
	kernel.Rows(c.rows, c.passed)
	if len(c.rows) < keys.Len {
		keys = c.mover.Take(keys.Columns, c.rows)
	}
	c.flattened = mem.ExtendTo(c.flattened, len(keys.Columns))
	c.keys.keys, c.keys.vectors = c.bound.keys, c.keys.vectors[:0]
	for i, v := range keys.Columns {
		c.keys.vectors = append(c.keys.vectors, c.flattened[i].Flatten(v))
	}
	return len(c.rows)
}

// judge sets the bit of each of n rows that comes before the cutoff, or ties with it
// if ties pass.
func (c *cutoff) judge(before vector.Bitmap, keys *keyColumns, n int, ties bool) {
	clear(before)
	c.items, c.words = mem.Resize(c.items, n), mem.Resize(c.words, n)
	tied, words := c.items, c.words
	for row := range tied {
		tied[row] = uint64(row)
	}
	for at := firstPosition; !keys.ended(at) && len(tied) > 0; at = c.bound.after(at, 0) {
		if at != keys.skip(at) && at != c.bound.skip(at) {
			continue
		}
		keys.load(words, tied, at)
		bound, still := c.bound.word(at, 0), uint64(0)
		for i, row := range tied {
			if words[i] < bound {
				before.Set(int(row))
			}
			tied[still] = row
			still += kernel.Bit(words[i] == bound)
		}
		tied = tied[:still]
	}
	if ties {
		for _, row := range tied {
			before.Set(int(row))
		}
	}
}

// prefilter clears in c.passed most of the rows that their first key rules out.
func (c *cutoff) prefilter(v *vector.Vector) {
	key, bound := c.bound.keys[0], c.bound.vectors[0]
	c.before = c.before.Resize(v.Len)
	switch {
	case bound.IsNull(0) && key.NullsFirst:
		clear(c.passed)
	case v.Dict != nil && v.Dict.Values.Len <= v.Dict.Rows:
		c.filterEntries(v)
	case v.Dict != nil || bound.IsNull(0) || !c.filterNumbers(v):
		clear(c.passed)
		c.passed.SetRange(0, v.Len)
	}
	if v.Valid != nil && (key.NullsFirst || bound.IsNull(0)) {
		c.before.Not(v.Valid, v.Len)
		c.passed.Or(c.passed, c.before)
	} else if v.Valid != nil {
		c.passed.And(c.passed, v.Valid)
	}
}

func (c *cutoff) filterEntries(v *vector.Vector) {
	entries := &v.Dict.Values
	c.filtered += v.Len
	if c.dictionary != v.Dict.ID || c.moved && c.filtered > 4*entries.Len {
		c.keys.keys, c.keys.vectors = c.bound.keys[:1], append(c.keys.vectors[:0], entries)
		c.verdicts = c.verdicts.Resize(entries.Len)
		c.judge(c.verdicts, &c.keys, entries.Len, len(c.bound.keys) > 1)
		c.dictionary, c.filtered, c.moved = v.Dict.ID, 0, false
	}
	kernel.GatherBits(c.passed, c.verdicts, v.Codes)
}

// filterNumbers passes the values that are not beyond the bound, if it knows their kind.
func (c *cutoff) filterNumbers(v *vector.Vector) (ok bool) {
	switch v.Kind {
	case vector.Int32:
		return filterRange[int32](c, v, math.MinInt32)
	case vector.Int64:
		return filterRange[int64](c, v, math.MinInt64)
	case vector.Float32:
		return filterRange(c, v, float32(math.Inf(-1)))
	case vector.Float64:
		return filterRange(c, v, math.Inf(-1))
	default:
		return false
	}
}

func filterRange[T kernel.Number](c *cutoff, v *vector.Vector, least T) (ok bool) {
	values, bound := mem.Cast[T](v.Data)[:v.Len], mem.Cast[T](c.bound.vectors[0].Data)[0]
	kernel.InRange(c.passed, values, least, bound)
	if c.bound.keys[0].Descending { // by negation, since NaN is in no range
		kernel.InRange(c.before, values, bound, bound)
		c.passed.Not(c.passed, v.Len)
		c.passed.Or(c.passed, c.before)
	}
	return bound == bound
}
