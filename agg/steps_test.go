package agg_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	arrowipc "github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/ipc"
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
			var groupBatch []arrow.Array
			for _, c := range columns {
				groupBatch = append(groupBatch, array.NewSlice(c, int64(from), int64(to)))
			}
			err := steps.Reduce(context.Background(), streamOf(1+rows/5, groupBatch...), func(p agg.Partial) error {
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

func TestStepsFinishAPartialResultThatIsScanned(t *testing.T) {
	input := streamOf(2, column(int64s, "1,1,2"), column(int64s, "0,0,0"), column(int64s, "5,7,6"))
	steps := must(agg.NewSteps(input.Schema(), agg.Spec{Keys: []int{0}, Calls: calls(2, "max")}))
	file := must(os.Create(filepath.Join(t.TempDir(), "partial.arrow")))
	defer file.Close()
	must(0, steps.Reduce(t.Context(), input, func(p agg.Partial) error {
		w := arrowipc.NewWriter(file, arrowipc.WithSchema(p[0].Schema()))
		for _, record := range stored(t, p[0]) {
			must(0, w.Write(record))
		}
		return w.Close()
	}))
	table := must(scan.Open(t.Context(), file.Name(), scan.Options{Formats: []scan.Format{ipc.Format}}))
	defer table.Close()
	partial := agg.Partial{must(table.Scan(scan.Request{Columns: []int{0, 1}}))}
	if got := must(lines(must(steps.Finish(partial)))); !slices.Equal(got, []string{"1 7", "2 6"}) {
		t.Errorf("got %q, want \"1 7\" and \"2 6\"", got)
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
		t.Errorf("got %v, want a refusal of another aggregation", err)
	}
}
