package window

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// A page is some flat rows that follow each other in a table.
type page struct {
	first       int           // the number of its first row in the table
	batch       *vector.Batch // nil if the rows are in block
	from, rows  int32         // of the batch
	part, bytes int32         // of the input, and about what the rows take
	block       spill.Block
}

// A table is rows that can be read at any place.
type table struct {
	types       []arrow.DataType
	file        *spill.File
	pages       []page
	rows, bytes int
}

func newTable(types []arrow.DataType, file *spill.File, pages []page) *table {
	t := &table{types: types, file: file, pages: pages}
	for i := range pages {
		pages[i].first = t.rows
		t.rows, t.bytes = t.rows+int(pages[i].rows), t.bytes+int(pages[i].bytes)
	}
	return t
}

// A shelf decides where one goroutine's pages go.
type shelf struct {
	account  *memory.Account
	file     *spill.File
	writer   spill.Writer
	spilling bool // whether the last went to disk
}

// keep reports whether so many bytes may stay in memory, and reserves them if so. Half the
// pool stays free for putting them in order.
func (s *shelf) keep(bytes int) bool {
	s.spilling = s.account.Available()-int64(bytes) < s.account.Limit()/2 || !s.account.TryGrow(int64(bytes))
	return !s.spilling
}

func (s *shelf) write(p *page, rows *vector.Batch) (err error) {
	p.from = 0
	p.block, err = s.writer.Write(s.file, rows)
	return err
}

// store returns a page with a copy of a batch.
func (s *shelf) store(rows *vector.Batch) (p page, _ error) {
	var copied batches.Pool
	if err := copied.Add(rows); err != nil {
		return p, err
	}
	p.rows = int32(rows.Len)
	if s.keep(copied.Size()) {
		p.batch = copied.Rows()
		return p, nil
	}
	err := s.write(&p, rows)
	return p, err
}

// A pager reads a table's pages for one goroutine. It keeps two, since most readers move
// forwards and look a little way back.
type pager struct {
	table  *table
	slots  [2]slot
	latest int

	rows   []uint32
	wanted []*vector.Vector
	taken  batches.Mover
}

// A slot holds the rows [first, end) of a table.
type slot struct {
	first, end int
	batch      *vector.Batch
	reader     spill.Reader
	sliced     batches.Mover
}

// open turns the pager to a table, or to none.
func (p *pager) open(t *table) {
	p.table = t
	for i := range p.slots {
		p.slots[i].end, p.slots[i].batch = 0, nil
	}
}

// at returns the page that has a row. It is valid until two others have been read.
func (p *pager) at(row int) (_ *slot, err error) {
	for range p.slots {
		if s := &p.slots[p.latest]; s.first <= row && row < s.end {
			return s, nil
		}
		p.latest ^= 1
	}
	p.latest ^= 1
	s, pages := &p.slots[p.latest], p.table.pages
	found := &pages[sort.Search(len(pages), func(i int) bool { return pages[i].first > row })-1]
	if found.batch != nil {
		s.batch = s.sliced.Slice(found.batch, int(found.from), int(found.rows))
	} else if s.batch, err = s.reader.Read(p.table.file, found.block, p.table.types); err != nil {
		s.end = 0
		return nil, err
	}
	s.first, s.end = found.first, found.first+int(found.rows)
	return s, nil
}

// each gives visit the listed rows, as many at a time as lie in one page, with their place in
// the list. It takes the given columns, or all if those are nil, and leaves the others nil.
func (p *pager) each(rows []int, columns []int, visit func(at int, batch *vector.Batch) error) error {
	for at := 0; at < len(rows); at += len(p.rows) {
		s, err := p.at(rows[at])
		if err != nil {
			return err
		}
		local, n := mem.Resize(p.rows, len(rows)-at), 0
		for _, row := range rows[at:] {
			if uint(row-s.first) >= uint(s.end-s.first) {
				break
			}
			local[n] = uint32(row - s.first)
			n++
		}
		p.rows = local[:n]
		if err := visit(at, p.taken.Take(p.only(columns, s.batch), p.rows)); err != nil {
			return err
		}
	}
	return nil
}

// slices gives visit the rows [from, to), a batch at a time, with the number of its first row.
func (p *pager) slices(from, to int, visit func(first int, batch *vector.Batch) error) error {
	for from < to {
		s, err := p.at(from)
		if err != nil {
			return err
		}
		n := min(to, s.end, from+vector.BatchRows) - from
		if err := visit(from, p.taken.Slice(s.batch, from-s.first, n)); err != nil {
			return err
		}
		from += n
	}
	return nil
}

// copyTo appends the rows [from, to) of a column to dst.
func (p *pager) copyTo(dst *vector.Builder, column, from, to int) error {
	return p.slices(from, to, func(_ int, batch *vector.Batch) error { return dst.Append(batch.Columns[column]) })
}

func (p *pager) only(columns []int, batch *vector.Batch) []*vector.Vector {
	if columns == nil {
		return batch.Columns
	}
	p.wanted = mem.Resize(p.wanted, len(batch.Columns))
	clear(p.wanted)
	for _, column := range columns {
		p.wanted[column] = batch.Columns[column]
	}
	return p.wanted
}

// scan gives visit each page in turn, with the number of its first row.
func (p *pager) scan(ctx context.Context, t *table, visit func(first int, batch *vector.Batch) error) error {
	p.open(t)
	defer p.open(nil)
	for i := range t.pages {
		if err := ctx.Err(); err != nil {
			return err
		}
		s, err := p.at(t.pages[i].first)
		if err == nil {
			err = visit(s.first, s.batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A tableStream has each page of a table as a part, and lets go of it once it is read.
type tableStream struct {
	*table
	schema  *arrow.Schema
	claimed atomic.Int64
}

func (s *tableStream) Schema() *arrow.Schema { return s.schema }

func (s *tableStream) Open() vector.Cursor {
	return &tableCursor{stream: s, pager: pager{table: s.table}}
}

type tableCursor struct {
	stream *tableStream
	pager  pager
	page   *slot
	next   int // row
	sliced batches.Mover
}

func (c *tableCursor) Claim(context.Context) (part int, ok bool, err error) {
	part = int(c.stream.claimed.Add(1)) - 1
	if part >= len(c.stream.pages) {
		return 0, false, nil
	}
	claimed := &c.stream.pages[part]
	c.next = claimed.first
	c.page, err = c.pager.at(c.next)
	claimed.batch = nil
	return part, err == nil, err
}

func (c *tableCursor) Next(context.Context) (*vector.Batch, error) {
	n := min(c.page.end-c.next, vector.BatchRows)
	if n == 0 {
		return nil, nil
	}
	c.next += n
	return c.sliced.Slice(c.page.batch, c.next-n-c.page.first, n), nil
}

func (*tableCursor) Close() {}
