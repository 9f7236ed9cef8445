package join

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// partBits of a row's number are its place in its part.
const partBits = 36

var numberField = arrow.Field{Name: "number", Type: arrow.PrimitiveTypes.Int64, Nullable: true}

// numbered adds a last column to a stream, whose numbers are in the order of the rows.
type numbered struct{ vector.Stream }

func (n numbered) Schema() *arrow.Schema {
	return arrow.NewSchema(append(n.Stream.Schema().Fields(), numberField), nil)
}

func (n numbered) Open() vector.Cursor { return &numberedCursor{Cursor: n.Stream.Open()} }

type numberedCursor struct {
	vector.Cursor
	next    int64
	numbers vector.Buffer
	out     vector.Batch
}

func (c *numberedCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	part, ok, err = c.Cursor.Claim(ctx)
	c.next = int64(part) << partBits
	return part, ok, err
}

func (c *numberedCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.Cursor.Next(ctx)
	if batch == nil {
		return nil, err
	}
	v := c.numbers.Flat(numberField.Type, batch.Len)
	numbers := vector.Values[int64](v)
	for row := range numbers {
		numbers[row] = c.next + int64(row)
	}
	c.next += int64(batch.Len)
	c.out.Len, c.out.Columns = batch.Len, append(append(c.out.Columns[:0], batch.Columns...), v)
	return &c.out, nil
}
