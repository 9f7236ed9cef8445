package scan

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/pushdown"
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
}

// Scan is one pass over a table, in row order. It holds files and memory only while it
// has open cursors. Its methods may be called at any time, from any goroutine.
type Scan interface {
	vector.Stream
	// Stats counts what the scan has done so far.
	Stats() Stats
	// Done estimates the share of its work that the scan has done, or returns 0 if it cannot tell.
	Done() float64
}

// A scanner is a [Scan] and a [pushdown.Scan].
type scanner struct {
	table      *Table
	request    Request
	pushed     pushdown.Options
	schema     *arrow.Schema
	conditions []condition
	filtering  sync.Once // which adds those of runtime filters
	account    *memory.Account
	late       *scanner // the second scan of late materialization, which reads some of the rows again

	scheduling  sync.Once
	scheduleErr error
	start       place
	tasks       []*task
	queue       queue
	ahead       readAhead
	inVain      atomic.Int64 // rows whose indexes were read since any ruled out a row

	opening sync.Mutex         // of cursors, and their closing
	cursors int                // that are open
	listed  memory.Reservation // for the list of files, while any is

	mu                   sync.Mutex
	stats                Stats
	streamed, read, kept atomic.Int64 // rows; the first of sequences
	passed               atomic.Int64 // rows before the first place
}

// A condition is an operand of the filter's outermost AND.
type condition struct {
	*expr.Predicate
	columns, judged []int
	runtime         *pushdown.RuntimeFilter // in place of the predicate
}

// Scan prepares a pass over the table. Nothing is read until its parts are claimed.
func (t *Table) Scan(request Request) (Scan, error) {
	s, err := planner{}.Scan(t, request, pushdown.Options{Star: len(request.Columns) >= len(t.columns)})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Scan is [Table.Scan] with the planner's options.
func (planner) Scan(t *Table, request Request, options pushdown.Options) (*scanner, error) {
	request.BatchRows = cmp.Or(max(request.BatchRows, 0), vector.BatchRows)
	request.Memory = cmp.Or(max(request.Memory, 0), defaultMemory)
	s := &scanner{table: t, request: request, stats: t.found}
	s.account = memory.OrPrivate(options.Account, 0)
	s.listed = s.account.NewReservation()
	s.stats.Files += len(t.sources)
	for _, source := range t.sources {
		if source.store != nil {
			s.stats.Bytes += max(source.entry.Size, 0)
		}
	}
	s.ahead.scan = s
	s.queue.workers = work.Threads(request.Workers)
	s.queue.ahead = lead{request.Memory, s.account}
	fields := make([]arrow.Field, len(request.Columns))
	for i, column := range request.Columns {
		if err := t.Check(column); err != nil {
			return nil, err
		}
		fields[i] = t.schema.Field(column)
	}
	s.schema = arrow.NewSchema(fields, nil)
	if err := s.push(options); err != nil {
		return nil, err
	} else if request.Filter == nil {
		return s, nil
	}
	for _, column := range request.Filter.Columns() {
		if err := t.Check(column); err != nil {
			return nil, err
		}
	}
	for _, p := range request.Filter.Conjuncts() {
		s.conditions = append(s.conditions, condition{Predicate: p, columns: p.Columns(), judged: p.JudgedColumns()})
	}
	return s, nil
}

func (s *scanner) push(o pushdown.Options) (err error) {
	if s.start, err = parsePlace(o.From); err != nil {
		return err
	} else if o.From != nil && s.table.ranks == nil && len(o.From) < len(s.spell(s.start)) {
		return errCountedTotals
	}
	s.start = s.table.find(s.start)
	if o.Share != nil {
		if from := placeOf(o.Share.From); s.start.compare(from) < 0 {
			s.start = from
		}
		s.queue.end = new(placeOf(o.Share.To))
	}
	for column, isQuantity := range o.IsQuantity {
		if isQuantity {
			s.table.book.Exempt(s.table.schema.Field(column).Name)
		}
	}
	s.pushed, s.queue.placed = o, o.Places
	if !s.takesShortcuts() {
		s.pushed.Top, s.pushed.MetadataAggregates = nil, nil
	}
	if o.Numbered {
		s.schema = arrow.NewSchema(append(s.schema.Fields(), numberField), nil)
	}
	if o.Late != nil {
		o.Late.First.(*scanner).late = s
	}
	return nil
}

// Schema lists the requested columns.
func (s *scanner) Schema() *arrow.Schema { return s.schema }

// Open returns a cursor for one worker.
func (s *scanner) Open() vector.Cursor {
	s.addRuntimeFilters()
	s.opening.Lock()
	if s.cursors == 0 {
		s.listed.Resize(listMemory(s.table.sources))
	}
	s.cursors++
	s.opening.Unlock()
	return newCursor(s)
}

// closeCursor releases, after the last cursor, what all have shared. A later one
// can still go on from there.
func (s *scanner) closeCursor() {
	s.opening.Lock()
	defer s.opening.Unlock()
	s.cursors--
	if s.cursors == 0 {
		s.listed.Free()
		s.queue.pause()
		s.ahead.pause()
	}
}
