package agg_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stored returns the batches of a table as records, after a trip through their byte form.
func stored(t *testing.T, table vector.Stream) (records []arrow.Record) {
	var types []arrow.DataType
	for _, field := range table.Schema().Fields() {
		types = append(types, vector.ValueType(field.Type))
	}
	err := vector.Drain(context.Background(), table, func(b *vector.Batch) error {
		b = must(new(block.Decoder).Decode(must(new(block.Encoder).Append(nil, b)), types))
		records = append(records, must(b.ToRecord(table.Schema())))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestStepsAgreeWithTheOracle(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := 1 + r.IntN(1<<r.IntN(13))
		columns, spec := randomAggregation(r, rows)
		spec.Workers, spec.Memory = 1+r.IntN(3), int64(r.IntN(2)<<r.IntN(20))
		steps := must(agg.NewSteps(streamOf(1, columns...).Schema(), spec))
		records := make([][]arrow.Record, len(steps.Tables()))
		for from, to := 0, 0; from < rows; from = to {
			to = min(from+1+r.IntN(rows), rows)
			var piece []arrow.Array
			for _, c := range columns {
				piece = append(piece, array.NewSlice(c, int64(from), int64(to)))
			}
			err := steps.Reduce(context.Background(), streamOf(1+rows/5, piece...), func(p agg.Partial) error {
				for i, table := range p {
					records[i] = append(records[i], stored(t, table)...)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		var partial agg.Partial
		for i, schema := range steps.Tables() {
			partial = append(partial, vector.FromReader(must(array.NewRecordReader(schema, records[i]))))
		}
		if seed%2 == 0 {
			partial = agg.Partial{must(steps.Fold(partial))}
		}
		compare(t, seed, must(lines(must(steps.Finish(partial)))), oracle(t, columns, spec))
	}
}

func TestStepsRefuseThePartialResultOfAnother(t *testing.T) {
	input := streamOf(1, column(int64s, "1"))
	least := must(agg.NewSteps(input.Schema(), agg.Spec{Calls: calls(0, "min")}))
	greatest := must(agg.NewSteps(input.Schema(), agg.Spec{Calls: calls(0, "max")}))
	err := least.Reduce(context.Background(), input, func(p agg.Partial) error {
		_, err := greatest.Finish(p)
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "another aggregation") {
		t.Errorf("got %v", err)
	}
}
