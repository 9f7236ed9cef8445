package sluice_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// revenueByRegion chains the stages. None reads a row until the last is read.
func revenueByRegion(records array.RecordReader, minQty int) (vector.Stream, error) {
	rows, err := expr.Where(vector.FromReader(records), "qty >= ?", minQty)
	if err != nil {
		return nil, err
	}
	rows, err = expr.Select(rows, "upper(region) AS region, price * qty")
	if err != nil {
		return nil, err
	}
	return agg.Group(rows, agg.Spec{
		Keys:  []int{0},
		Calls: []agg.Call{{Function: "count"}, {Function: "sum", Args: []int{1}, Name: "revenue"}},
	})
}

// A program's own Arrow records go through expr and agg, with no file and no query.
func Example_ownRecords() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "region", Type: arrow.BinaryTypes.String},
		{Name: "qty", Type: arrow.PrimitiveTypes.Int32},
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
	records := array.NewJSONReader(strings.NewReader(`
		{"region": "north", "qty": 12, "price": 10.5}
		{"region": "south", "qty": 3, "price": 4.25}
		{"region": "North", "qty": 40, "price": 7}
		{"region": "east", "qty": 1, "price": 0.99}`), schema, array.WithChunk(2))
	defer records.Release()

	groups, err := revenueByRegion(records, 2)
	if err != nil {
		panic(err)
	}
	type total struct {
		Region  string
		Count   int
		Revenue float64
	}
	for row, err := range bridge.Rows[total](context.Background(), groups, bridge.Limits{}) {
		if err != nil {
			panic(err)
		}
		fmt.Printf("%+v\n", row)
	}
	// Unordered output:
	// {Region:NORTH Count:2 Revenue:406}
	// {Region:SOUTH Count:1 Revenue:12.75}
}
