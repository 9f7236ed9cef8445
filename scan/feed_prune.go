package scan

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan/internal/convert"
	"github.com/sluice/sluice/vector"
)

// pruneFiles leaves in a snapshot the files in which, by its log, a row may pass the filter.
// It returns the indexes that those had, or nil if it has judged none.
func pruneFiles(ctx context.Context, snapshot *Snapshot, options *Options) (ranks []int, _ error) {
	if options.Filter == nil {
		return nil, nil
	}
	fields := snapshot.Schema.Fields()
	for i, field := range fields { // the log's bounds are not those of values that are cut
		if options.File.Timestamps == MicrosecondTimestamps && !sameValues(field.Type, inMicroseconds(field).Type) {
			fields[i].Name = ""
		}
	}
	schema := arrow.NewSchema(fields, nil)
	filter, err := expr.BindPredicate(implied(sql.Tree(options.Filter), schema), schema)
	if err != nil { // which the query will meet
		return nil, ctx.Err()
	}
	const filesPerJob = 256
	all := snapshot.Files
	parts := make([][]int, (len(all)+filesPerJob-1)/filesPerJob)
	err = each(ctx, len(parts), work.Threads(options.Workers), func(_ context.Context, part int) error {
		judge := newFileJudge(filter, schema)
		for i := part * filesPerJob; i < min((part+1)*filesPerJob, len(all)); i++ {
			if !judge.rulesOut(all[i]) {
				parts[part] = append(parts[part], i)
			}
		}
		return nil
	})
	ranks, snapshot.Files = slices.Concat(parts...), nil
	for _, rank := range ranks {
		snapshot.Files = append(snapshot.Files, all[rank])
	}
	return ranks, err
}

// A fileJudge judges files by their bounds. A condition about columns that have one value in a
// file, as partitions do, is tested on that value, so it may be of any kind.
type fileJudge struct {
	schema     *arrow.Schema
	conditions []*expr.Predicate
	testers    []*expr.Tester
	row        vector.Batch
	known      map[int]expr.Bounds // of the current file, since a log parses them at each call
}

func newFileJudge(filter *expr.Predicate, schema *arrow.Schema) *fileJudge {
	j := &fileJudge{schema: schema, conditions: filter.Conjuncts(), known: make(map[int]expr.Bounds)}
	j.row.Len, j.row.Columns = 1, make([]*vector.Vector, schema.NumFields())
	for _, condition := range j.conditions {
		j.testers = append(j.testers, condition.NewTester())
	}
	return j
}

func (j *fileJudge) rulesOut(file FeedFile) bool {
	if file.Bounds == nil {
		return false
	}
	clear(j.known)
	bounds := func(column int) expr.Bounds {
		b, ok := j.known[column]
		if !ok {
			b = file.Bounds(column)
			j.known[column] = b
		}
		return b
	}
	for i, condition := range j.conditions {
		verdict := condition.Judge(bounds)
		if verdict == expr.KeepsNone {
			return true
		} else if verdict == expr.KeepsSome && j.fillRow(bounds, condition.Columns()) {
			if passes, err := j.testers[i].Test(&j.row); err == nil && !passes.Get(0) {
				return true
			}
		}
	}
	return false
}

// fillRow reports whether each of some columns has one value in a file.
func (j *fileJudge) fillRow(bounds func(column int) expr.Bounds, columns []int) bool {
	for _, column := range columns {
		value, ok := onlyValue(bounds(column))
		t := vector.ValueType(j.schema.Field(column).Type)
		if !ok || vector.KindOf(t).Nested() {
			return false
		}
		v, err := convert.Evaluate(sql.Constant(t, value))
		if err != nil {
			return false
		}
		j.row.Columns[column] = v
	}
	return true
}

func onlyValue(b expr.Bounds) (value any, ok bool) {
	switch least := b.Min.(type) {
	case nil:
		return nil, b.AllNulls
	case float64: // whose bounds leave out NaN
		return nil, false
	case []byte:
		greatest, known := b.Max.([]byte)
		return least, known && b.NoNulls && b.WholeMax && bytes.Equal(least, greatest)
	default:
		return least, b.NoNulls && b.Max == least
	}
}
