// Package window computes functions of each row's neighbours: OVER (PARTITION BY … ORDER BY …).
//
// Workers deal the input's rows into buckets by a hash of their partition keys, in memory or
// on disk. Each bucket then becomes a table, whose rows are in order:
//
//	row          0  1  2  3  4
//	partition    a  a  a  b  b
//	order        1  5  5  2  3
//	partitions   x        x        marks of the rows that start one
//	peers        x  x     x  x     and of those that start a set of ties
//
// A small bucket is grouped by hash, and only partitions that are out of order are sorted. A
// large one goes through package sorting, unless it is in order as it came, and stays in
// pages. Any rows of a table can be computed without those before them, so all workers
// share even one partition.
//
// Rows come by bucket, then by partition keys, then in their order, whatever the workers and
// the memory. Loads that resume count on that.
package window

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/sorting"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// The functions that are not aggregates. The first, last, previous and next value are each
// an NthValue of some frame.
const (
	RowNumber   = "row_number"
	Rank        = "rank"
	DenseRank   = "dense_rank"
	PercentRank = "percent_rank"
	CumeDist    = "cume_dist"
	Ntile       = "ntile"
	NthValue    = "nth_value"
)

// Spec says what to compute. The result has the input's columns, and then the calls.
type Spec struct {
	Partition []int
	Order     []sorting.Key
	Ties      []sorting.Key // order rows that are peers all the same; the input's order does the rest
	Calls     []Call
	Top       Top

	Workers int             // 0 means one a core
	Account *memory.Account // nil means no limit
	TempDir string
}

// Call is a function of a window. The Args of an NthValue are the value and, perhaps, what
// stands in where the frame is too short.
type Call struct {
	agg.Call
	Type        arrow.DataType
	N           int // the tiles of an Ntile; which NthValue, from 1, or from -1 for the last
	IgnoreNulls bool
	Start, End  Bound[int] // of the frame of an aggregate or an NthValue
}

// field describes the result, which is JSON or UUIDs if all that it is taken from is.
func (c *Call) field(input *arrow.Schema) arrow.Field {
	field := arrow.Field{Name: c.Name, Type: c.Type, Nullable: true}
	if c.Function == NthValue {
		if value, otherwise := input.Field(c.Args[0]), input.Field(c.Args[len(c.Args)-1]); value.Metadata.Equal(otherwise.Metadata) {
			field = format.MarkedLike(field, value)
		}
	} else if steps, err := agg.NewSteps(input, agg.Spec{Calls: []agg.Call{c.Call}, Workers: 1}); err == nil { // so it is an aggregate
		field.Type, field.Metadata = steps.Schema().Field(0).Type, steps.Schema().Field(0).Metadata
	}
	return field
}

// Unit is what a bound of a frame is measured in.
type Unit uint8

// The units.
const (
	Unbounded Unit = iota
	Rows
	Groups // of peers
	Values // of the one key of the order
)

// Bound is one end of a frame, which includes it. C identifies a column.
type Bound[C any] struct {
	Unit   Unit
	Offset int // in Rows or Groups; negative if it precedes the row
	// In Values, the bound lies where Key reaches the row's Edge. They have one type.
	Key, Edge C
}

// Top lets a window drop, or misnumber, the rows that a ranking function numbers above N. It
// is for a window with only such calls, whose consumer drops those rows. The zero Top keeps all.
type Top struct {
	Function string // RowNumber, Rank or DenseRank
	N        int
}

// Compute returns the rows of input with the results of the calls. The first Claim reads the whole input.
func Compute(input vector.Stream, spec Spec) vector.Stream {
	p := &plan{Spec: spec, input: input.Schema()}
	p.Workers = work.Threads(spec.Workers)
	p.space = spill.NewWorkspace(memory.OrPrivate(spec.Account, 0), p.Workers, spec.TempDir)
	p.Account = p.space.Account
	fields := p.input.Fields()
	for _, field := range fields {
		p.types = append(p.types, field.Type)
	}
	for _, column := range spec.Partition {
		p.keys.partition = append(p.keys.partition, sorting.Key{Column: column})
	}
	p.keys.order, p.keys.ties = spec.Order, spec.Ties
	p.layout = layoutOf(p.keys.partition, p.types)
	for _, call := range spec.Calls {
		fields = append(fields, call.field(p.input))
	}
	p.schema = arrow.NewSchema(fields, nil)
	return spill.NewBlocking(p.schema, p.space, func(ctx context.Context) (vector.Stream, error) {
		return p.consume(ctx, input)
	})
}

// A plan is what all workers of a window know.
type plan struct {
	Spec
	input, schema *arrow.Schema
	types         []arrow.DataType // of the input
	keys          ordering
	layout        *hashtable.Layout // of the partition keys, if there are any
	space         *spill.Workspace
}

// An ordering is the keys that put a table's rows in order.
type ordering struct{ partition, order, ties []sorting.Key }

func (o ordering) all() []sorting.Key { return slices.Concat(o.partition, o.order, o.ties) }

func layoutOf(keys []sorting.Key, types []arrow.DataType) *hashtable.Layout {
	if len(keys) == 0 {
		return nil
	}
	var keyTypes []arrow.DataType
	for _, key := range keys {
		keyTypes = append(keyTypes, types[key.Column])
	}
	return hashtable.NewLayout(keyTypes, 1)
}

// appendKeys appends the columns of some keys to dst.
func appendKeys(dst []*vector.Vector, keys []sorting.Key, batch *vector.Batch) []*vector.Vector {
	for _, key := range keys {
		dst = append(dst, batch.Columns[key.Column])
	}
	return dst
}

// workerBytes returns a fraction of the pool for each worker.
func (p *plan) workerBytes(fraction int64) int {
	const least, most = 16 << 10, 1 << 30
	return int(min(max(p.Account.Limit()/fraction/int64(p.Workers), least), most))
}
