package sluice_test

import (
	"context"
	"errors"
	"os"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/vector"
)

// bitOr keeps an int32 for each group. It never sees a NULL, and its state is
// merged between workers and spilled to disk like that of a built-in aggregate.
type bitOr struct{ agg.Array[int32] }

func (b *bitOr) Update(groups []uint32, args []*vector.Vector) error {
	for row, value := range vector.Values[int32](args[0]) {
		b.Values[groups[row]] |= value
	}
	return nil
}

func (b *bitOr) Merge(groups []uint32, other agg.State) error { return b.Update(groups, other) }

func init() {
	agg.Register("bit_or", func(args []arrow.DataType) (agg.Recipe, error) {
		if len(args) != 1 || args[0].ID() != arrow.INT32 {
			return agg.Recipe{}, errors.New("takes an int32")
		}
		create := func() agg.Accumulator { return &bitOr{agg.Array[int32]{Type: args[0]}} }
		return agg.Recipe{Result: args[0], Parts: []agg.Part{{New: create}}}, nil
	})
}

func Example_ownAggregate() {
	path, remove := exampleFile()
	defer remove()

	ctx := context.Background()
	result, err := sluice.Query(ctx, "SELECT region, bit_or(qty) AS bits FROM ? GROUP BY region ORDER BY region", sluice.Params(path))
	if err != nil {
		panic(err)
	}
	defer result.Close()
	if _, err := result.Write(ctx, os.Stdout, bridge.CSV); err != nil {
		panic(err)
	}
	// Output:
	// region,bits
	// east,3
	// north,44
	// south,3
}
