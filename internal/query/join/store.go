package join

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

const (
	// A store stays well within what 32 bits can number.
	mostRows, mostBytes = 1 << 30, 2_000_000_000
	// A column of strings is held as codes while it has no more distinct ones, of no more bytes.
	mostEntries, mostEntryBytes = 1 << 14, 1 << 20
)

// A store collects build rows. Workers follow each other from column to column, so that several copy at once.
type store struct {
	plan     *plan
	columns  []column
	expected func(rows int) int // guesses all rows from those so far; or nil

	// The caller's lock guards these.
	rows     int
	room     int // the rows that the columns have been sized for
	reserved memory.Reservation
}

// A column holds its values, or the codes of its strings. Those are handed on as a
// dictionary, so that a grouping or a function of them works on the few entries.
type column struct {
	mu      sync.Mutex
	values  vector.Builder
	strings *hashtable.Strings // nil unless values has codes
	size    atomic.Int64       // as it would be without codes
}

// A storeMemo is one worker's codes for the entries of each column's latest dictionary.
type storeMemo []hashtable.Recoding

func (p *plan) newStore(expected func(rows int) int) *store {
	types := typesOf(p.Build.Input)
	s := &store{plan: p, columns: make([]column, len(types)), expected: expected, reserved: p.Workspace.Account.NewReservation()}
	for i, t := range types {
		if vector.KindOf(t) == vector.Bytes {
			s.columns[i].strings = new(hashtable.Strings)
			t = arrow.PrimitiveTypes.Uint32
		}
		s.columns[i].values.Reset(t)
	}
	return s
}

// reserve reports whether there is memory for more rows, and for their part of the index. It
// leaves some of the pool to the operators that the joined rows go through.
func (s *store) reserve(batch *vector.Batch) bool {
	more := sampleSize(batch)
	bytes, rows := more, s.rows+batch.Len
	for i := range s.columns {
		size := int(s.columns[i].size.Load())
		bytes += size
		if size+more*min(s.plan.workers, len(s.columns)+1) > mostBytes { // since size lacks the batches that are being copied
			return false
		}
	}
	needed := 2*int64(bytes) + int64(rows)*s.plan.rowBytes // since a column is copied as it grows
	return rows <= mostRows && needed <= s.plan.Workspace.Account.Limit()/8*5 && s.reserved.TryGrowTo(needed)
}

// add takes over a lock of the caller's, and unlocks it.
func (s *store) add(batch *vector.Batch, memo *storeMemo, held sync.Locker) (err error) {
	*memo = mem.ExtendTo(*memo, len(s.columns))
	defer func() { held.Unlock() }()
	s.rows += batch.Len
	factor, columns := s.growth(batch.Len), s.columns
	for i, v := range batch.Columns {
		c := &columns[i]
		c.mu.Lock()
		held.Unlock()
		held = &c.mu
		if err := c.add(v, &(*memo)[i]); err != nil {
			return err
		}
		if factor > 1 {
			c.values.Reserve(factor)
		}
		c.measure()
	}
	return nil
}

// growth returns by what factor to size the columns for all rows at once, when enough have come to show
// their size and the next may not fit. It is 0 where they had better double as they fill.
func (s *store) growth(next int) float64 {
	const sample, slack = 2 * mostEntries, 1.05
	if s.expected == nil || s.rows < sample || s.rows+next <= s.room {
		return 0
	}
	s.room = int(slack * float64(s.expected(s.rows)))
	factor, bytes := float64(s.room)/float64(s.rows), 0.0
	for i := range s.columns {
		bytes += factor * float64(s.columns[i].size.Load())
	}
	if bytes > float64(min(s.plan.Workspace.Account.Limit()/4, mostBytes)) || !s.reserved.TryGrowTo(int64(bytes)) {
		return 0
	}
	return factor
}

func (c *column) measure() {
	size := c.values.Size()
	if c.strings != nil && c.strings.Len() > 0 {
		size += c.values.Len() * (c.strings.Size() / c.strings.Len()) / 2
	}
	c.size.Store(int64(size))
}

func (c *column) add(v *vector.Vector, memo *hashtable.Recoding) error {
	if c.strings == nil {
		return c.values.Append(v)
	}
	codes, err := memo.Recode(v, c.strings)
	if err == nil {
		err = c.values.Append(codes)
	}
	if err != nil || c.strings.Len() <= mostEntries && c.strings.Size() <= mostEntryBytes {
		return err
	}
	coded, err := c.vector()
	if err != nil {
		return err
	}
	c.values, c.strings = vector.Builder{}, nil
	c.values.Reset(v.Type)
	return c.values.Append(coded)
}

func (c *column) vector() (*vector.Vector, error) {
	v := c.values.Vector()
	if c.strings == nil || v.Len == 0 {
		return v, nil
	}
	entries, err := c.strings.Values().Clone()
	if err != nil {
		return nil, err
	}
	dictionary := new(vector.Dictionary)
	dictionary.Reset(entries, mostRows)
	return &vector.Vector{Type: entries.Type, Kind: entries.Kind, Len: v.Len, Valid: v.Valid, Dict: dictionary, Codes: vector.Values[uint32](v)}, nil
}

// finish returns the rows, and empties the store.
func (s *store) finish() (_ *vector.Batch, err error) {
	rows := &vector.Batch{Len: s.rows, Columns: make([]*vector.Vector, len(s.columns))}
	for i := range s.columns {
		c := &s.columns[i]
		c.mu.Lock() // which waits for the workers that are still copying
		rows.Columns[i], err = c.vector()
		c.mu.Unlock()
		if err != nil {
			return nil, err
		}
	}
	s.columns, s.rows = nil, 0
	return rows, nil
}

// drain hands the rows over in batches, and gives back their memory.
func (s *store) drain(add func(*vector.Batch) error) error {
	defer s.reserved.Free()
	rows, err := s.finish()
	if err != nil {
		return err
	}
	var mover batches.Mover
	for from, step := 0, batchRows(rows); from < rows.Len; from += step {
		if err := add(mover.Slice(rows, from, min(step, rows.Len-from))); err != nil {
			return err
		}
	}
	return nil
}

// batchRows returns how many such rows make a batch, which is fewer if they are long.
func batchRows(rows *vector.Batch) int {
	const batchBytes = 1 << 20
	return max(min(batchBytes*max(rows.Len, 1)/(sampleSize(rows)+1), vector.BatchRows), 1)
}

// sampleSize estimates the bytes of a flat copy of some rows, from a few of them.
func sampleSize(rows *vector.Batch) (bytes int) {
	const samples = 64
	step := rows.Len/samples + 1
	for row := 0; row < rows.Len; row += step {
		bytes += step * batches.Size(rows.Columns, row, row+1)
	}
	return bytes
}

// putInOrder sorts rows by the numbers in their last column. Those come in long runs.
func putInOrder(rows *vector.Batch) {
	numbers := vector.Values[int64](rows.Columns[len(rows.Columns)-1])
	if slices.IsSorted(numbers) {
		return
	}
	startsRun := func(row int) bool { return row == 0 || row == len(numbers) || numbers[row] != numbers[row-1]+1 }
	var runs []uint32
	for row := range numbers {
		if startsRun(row) {
			runs = append(runs, uint32(row))
		}
	}
	slices.SortFunc(runs, func(a, b uint32) int { return cmp.Compare(numbers[a], numbers[b]) })
	order := mem.Make[uint32](rows.Len)[:0]
	for _, row := range runs {
		order = append(order, row)
		for row++; !startsRun(int(row)); row++ {
			order = append(order, row)
		}
	}
	for i, v := range rows.Columns {
		rows.Columns[i] = new(vector.Buffer).Take(v, order)
	}
}
