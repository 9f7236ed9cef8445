package iceberg

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/lake"
	"github.com/sluice/sluice/vector"
)

// A keySet is the equality delete files of one scope that go by the same columns. Their keys make
// one hash table, the newest first, so that a key's id tells when it was last deleted:
//
//	sequence number   9     7     4
//	keys              a b   c a   d
//	ids               0 1   2 0   4
//
// A data file with sequence number 7 loses its rows whose ids are below 2.
type keySet struct {
	files        []*file
	oldestTarget int64 // the least sequence number of the data files
	load         func(context.Context) (*deletedKeys, error)
}

type deletedKeys struct {
	keyReader
	table *hashtable.Frozen // nil without any key
	ends  []int             // by file of the set: how many keys it and the newer ones have
}

func (p *planner) newKeySet() *keySet {
	s := &keySet{oldestTarget: math.MaxInt64}
	s.load = once(func(ctx context.Context) (*deletedKeys, error) { return p.readKeys(ctx, s) })
	return s
}

// firstAfter returns the index of the oldest file that applies to data with a sequence number.
func (s *keySet) firstAfter(sequence int64) int {
	return sort.Search(len(s.files), func(i int) bool { return s.files[i].sequence > sequence })
}

func (s *keySet) delete(ctx context.Context, data *file, deleted *roaring64.Bitmap) error {
	keys, err := s.load(ctx)
	if err != nil || keys.table == nil {
		return err
	}
	end, prober := keys.ends[s.firstAfter(data.sequence)], keys.table.NewProber()
	var sifted vector.Bitmap
	var suspects vector.Selection
	var mover batches.Mover
	var ids []uint32
	var found []uint64
	var position uint64
	return keys.read(ctx, data, func(columns []*vector.Vector) error {
		n, first := columns[0].Len, position
		position += uint64(n)
		sifted = sifted.Resize(n)
		prober.Sift(sifted, columns) // since most rows stay
		suspects.Reset(sifted, n)
		if suspects.Count == 0 {
			return nil
		}
		rows := suspects.Rows()
		ids, found = slices.Grow(ids[:0], len(rows))[:len(rows)], found[:0]
		prober.Find(ids, mover.Take(columns, rows).Columns)
		for i, id := range ids {
			if id != hashtable.Absent && int(id) < end {
				found = append(found, first+uint64(rows[i]))
			}
		}
		deleted.AddMany(found)
		return nil
	})
}

func (p *planner) readKeys(ctx context.Context, s *keySet) (_ *deletedKeys, err error) {
	keys := &deletedKeys{ends: make([]int, len(s.files))}
	if keys.keyReader, err = p.newKeyReader(s.files[0].delete.columns); err != nil {
		return nil, lake.Blame(p.mover.find(s.files[0].path), err)
	}
	builders, nullable := make([]vector.Builder, len(keys.types)), slices.Repeat([]bool{true}, len(keys.types))
	for i, t := range keys.types {
		builders[i].Reset(t)
	}
	var held int64
	add := func(columns []*vector.Vector) error {
		size := 0
		for i, column := range columns {
			if err := builders[i].Append(column); err != nil {
				return err
			}
			size += builders[i].Size()
		}
		grown := int64(size+builders[0].Len()*hashtable.FrozenSize(keys.types, nullable)) - held
		held += grown
		if budget := p.options.File.Memory; p.keyBytes.Add(grown) > max(budget/2, memory.Trivial) && budget > 0 {
			return wording.New("the table's equality deletes take more than half of --memory; raise that, or compact the table")
		}
		return nil
	}
	for i, oldest := len(s.files)-1, s.firstAfter(s.oldestTarget); i >= oldest; i-- {
		if err := keys.read(ctx, s.files[i], add); err != nil {
			p.keyBytes.Add(-held)
			return nil, err
		}
		keys.ends[i] = builders[0].Len()
	}
	all := &vector.Batch{Len: builders[0].Len()}
	for i := range builders {
		all.Columns = append(all.Columns, builders[i].Vector())
	}
	if all.Len > 0 {
		keys.table, _, err = hashtable.Freeze(ctx, all, nullable, nil, 1)
	}
	return keys, err
}

// A keyReader reads the fields by which rows are deleted, from delete files and data files alike.
type keyReader struct {
	*planner
	keys   *lake.Table   // a column for each field, which may lie in structs
	fields []*expr.Bound // in those columns
	types  []arrow.DataType
}

func (p *planner) newKeyReader(ids []int32) (r keyReader, err error) {
	columns := make([]lake.Field, len(ids))
	for i, id := range ids {
		if columns[i], err = p.names.alone(p.schemas, id); err != nil {
			return r, fmt.Errorf("it deletes by the field %d: %w", id, err)
		}
	}
	r = keyReader{planner: p, keys: lake.NewTable(columns, true, p.options)}
	for i, column := range columns {
		field := expr.ColAt(i)
		for ; len(column.Children) > 0; column = column.Children[0] {
			field = expr.Field(field, column.Children[0].Name)
		}
		bound, err := expr.Bind(field, r.keys.Schema())
		if err != nil {
			return r, err
		}
		r.fields, r.types = append(r.fields, bound), append(r.types, column.Type)
	}
	return r, nil
}

func (r *keyReader) read(ctx context.Context, f *file, visit func(columns []*vector.Vector) error) error {
	data, evaluator := r.dataFile(f), expr.NewEvaluator(r.fields...)
	return lake.Blame(data.Path, r.keys.Read(ctx, data, func(batch *vector.Batch) error {
		fields, err := evaluator.Eval(batch)
		if err != nil {
			return err
		}
		return visit(fields.Columns)
	}))
}
