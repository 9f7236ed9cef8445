package scan

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// defaultMemory holds two row groups of the size that Spark writes.
const defaultMemory = 256 << 20

// Request says what to read of a table.
type Request struct {
	Columns []int           // of the table's schema, in the order wanted
	Filter  *expr.Predicate // bound to the table's schema; nil keeps every row

	Workers   int   // that will share the scan; 0 means one a core
	BatchRows int   // the most rows of a batch; 0 means vector.BatchRows
	NoPruning bool  // ignore statistics, which changes the speed but not the rows
	Memory    int64 // the most bytes to fetch ahead from a remote store; 0 means 256 MiB

	// These let statistics stand in for rows. Summaries has columns of the table's schema.
	Top       *Top
	Summaries map[int]Summary

	// Numbered adds a last column of int64s, which tell the rows apart for a Revisit.
	Numbered bool
	Revisit  *Revisit // in place of a Filter

	// Places has the scan name where its parts start, and From is such a place to
	// start at, or nil.
	Places bool
	From   []byte
	// Lenient yields a [*vector.BadRow] for a line of text that cannot be read. It
	// leaves it to the caller to test the conditions that can fail.
	Lenient bool
}

// Scan is one pass over a table, in row order. It is a [vector.Stream], and holds
// files and memory only while it has open cursors.
type Scan struct {
	table      *Table
	request    Request
	schema     *arrow.Schema
	conditions []condition
	revisit    *Scan // that reads some of the rows again

	planning sync.Once
	planErr  error
	start    place
	tasks    []*task
	queue    queue
	ahead    readAhead
	inVain   atomic.Int64 // rows whose indexes were read since any ruled out a row

	opening sync.Mutex // of cursors, and their closing
	cursors int        // that are open

	mu                   sync.Mutex
	stats                Stats
	streamed, read, kept atomic.Int64 // rows; the first of sequences
	passed               atomic.Int64 // rows before the first place
}

// A condition is an operand of the filter's outermost AND.
type condition struct {
	*expr.Predicate
	columns, judged []int
}

// Stats counts what a scan has done so far. Each count that ends in Pruned is a
// part of the one before it, which the filter has ruled out without decoding.
type Stats struct {
	Ignored       int // hidden files and folders, and empty files
	FoldersPruned int // what lies in these is in no other count

	Files, FilesPruned   int
	Groups, GroupsPruned int   // row groups or stripes
	Pages, PagesPruned   int   // of the filter's columns, in the indexes that were read
	Rows, RowsPruned     int64 // those of a sequence count as they are read
	RowsRead, RowsKept   int64 // of the others: met, and passed by the filter
}

// Scan prepares a pass over the table. Nothing is read until its parts are claimed.
func (t *Table) Scan(request Request) (*Scan, error) {
	request.BatchRows = cmp.Or(max(request.BatchRows, 0), vector.BatchRows)
	request.Memory = cmp.Or(max(request.Memory, 0), defaultMemory)
	s := &Scan{table: t, request: request, stats: t.found}
	s.stats.Files, s.ahead.scan = len(t.sources), s
	s.queue.workers, s.queue.ahead = work.Threads(request.Workers), request.Memory
	var err error
	if s.start, err = parsePlace(request.From); err != nil {
		return nil, err
	} else if s.start.compare(t.from) < 0 {
		s.start = t.from
	}
	if s.queue.placed = request.Places; !s.takesShortcuts() {
		s.request.Top, s.request.Summaries = nil, nil
	}
	fields := make([]arrow.Field, len(request.Columns))
	for i, column := range request.Columns {
		if err := t.Check(column); err != nil {
			return nil, err
		}
		fields[i] = t.schema.Field(column)
	}
	if request.Numbered {
		fields = append(fields, numberField)
	}
	if s.schema = arrow.NewSchema(fields, nil); request.Revisit != nil {
		request.Revisit.First.revisit = s
	}
	if request.Filter == nil {
		return s, nil
	}
	for _, column := range request.Filter.Columns() {
		if err := t.Check(column); err != nil {
			return nil, err
		}
	}
	for _, p := range request.Filter.Conjuncts() {
		s.conditions = append(s.conditions, condition{p, p.Columns(), p.JudgedColumns()})
	}
	return s, nil
}

// Schema lists the requested columns.
func (s *Scan) Schema() *arrow.Schema { return s.schema }

// Open returns a cursor for one worker.
func (s *Scan) Open() vector.Cursor {
	s.opening.Lock()
	s.cursors++
	s.opening.Unlock()
	return newCursor(s)
}

// closeCursor releases, after the last cursor, what all have shared. A later one
// can still go on from there.
func (s *Scan) closeCursor() {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.cursors--; s.cursors == 0 {
		s.queue.pause()
		s.ahead.pause()
	}
}

// Stats may be called at any time, from any goroutine.
func (s *Scan) Stats() (stats Stats) {
	s.count(func(now *Stats) { stats = *now })
	stats.Rows += s.streamed.Load()
	stats.RowsRead, stats.RowsKept = s.read.Load(), s.kept.Load()
	return stats
}

func (s *Scan) count(update func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.stats)
}
