package agg_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/vector"
)

func ExampleGroup() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "region", Type: arrow.BinaryTypes.String},
		{Name: "qty", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	records := array.NewJSONReader(strings.NewReader(`
		{"region": "north", "qty": 3}
		{"region": "south", "qty": 5}
		{"region": "north", "qty": 4}`), schema)
	defer records.Release()

	result, err := agg.Group(vector.FromReader(records), agg.Spec{
		Keys:  []int{0},
		Calls: []agg.Call{{Function: "sum", Args: []int{1}}},
	})
	if err != nil {
		panic(err)
	}
	err = vector.Drain(context.Background(), result, func(b *vector.Batch) error {
		for row, sum := range vector.Values[int64](b.Columns[1]) {
			fmt.Printf("%s %d\n", b.Columns[0].Bytes(row), sum)
		}
		return nil
	})
	if err != nil {
		panic(err)
	}
	// Unordered output:
	// north 7
	// south 5
}
