// Package answer collects the results of queries from any engine and compares them.
package answer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// Freedom says how two right answers may differ.
type Freedom struct {
	AnyOrder  bool
	AnyZero   bool    // either zero of floats may stand for the other, as in a group
	Tolerance float64 // the relative difference allowed between floats
}

// Answer is the whole result of a query.
type Answer struct {
	Names []string
	Types []rowwise.Type
	Rows  [][]rowwise.Value
}

// Rowwise runs a query on the row-at-a-time engine.
func Rowwise(query string, workers int, params ...any) (*Answer, error) {
	q, err := rowwise.Prepare(query, params...)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	return Run(q, workers)
}

// Run runs a prepared query of the row-at-a-time engine.
func Run(q *rowwise.Query, workers int) (*Answer, error) {
	parts := make([][][]rowwise.Value, q.Parts())
	err := q.Run(workers, func(part int, row []rowwise.Value) { parts[part] = append(parts[part], rowwise.CloneRow(row)) })
	return &Answer{q.Names, q.Types, slices.Concat(parts...)}, err
}

// Sluice runs a query through the library.
func Sluice(ctx context.Context, query string, options ...sluice.Option) (*Answer, error) {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	records, err := result.Records(ctx)
	if err != nil {
		return nil, err
	}
	return Records(ctx, records)
}

// IsDataError reports whether sluice failed for a row's values, and not for the query.
func IsDataError(err error) bool {
	return errors.As(err, new(*expr.DataError)) || errors.Is(err, agg.ErrOverflow)
}

// Records reads all of r, and releases it.
func Records(ctx context.Context, r array.RecordReader) (*Answer, error) {
	defer r.Release()
	a := new(Answer)
	for _, field := range r.Schema().Fields() {
		a.Names, a.Types = append(a.Names, field.Name), append(a.Types, rowwise.TypeOf(field.Type))
	}
	cursor := vector.FromReader(r).Open()
	defer cursor.Close()
	for {
		if _, ok, err := cursor.Claim(ctx); !ok || err != nil {
			return a, err
		}
		if err := a.addPart(ctx, cursor); err != nil {
			return nil, err
		}
	}
}

func (a *Answer) addPart(ctx context.Context, cursor vector.Cursor) error {
	for {
		batch, err := cursor.Next(ctx)
		if batch == nil || err != nil {
			return err
		}
		for i := range batch.Len {
			row := make([]rowwise.Value, len(batch.Columns))
			for c, column := range batch.Columns {
				row[c] = rowwise.ValueOf(column.Scalar(i))
			}
			a.Rows = append(a.Rows, row)
		}
	}
}

// Compare describes the first difference, or returns nil. It may sort both answers.
func Compare(got, want *Answer, free Freedom) error {
	if !slices.Equal(got.Names, want.Names) || !slices.Equal(got.Types, want.Types) {
		return fmt.Errorf("got the columns %q %v, want %q %v", got.Names, got.Types, want.Names, want.Types)
	}
	if free.AnyOrder {
		got.sort()
		want.sort()
	}
	for i := range min(len(got.Rows), len(want.Rows)) {
		for c, t := range want.Types {
			if !free.same(t, got.Rows[i][c], want.Rows[i][c]) {
				return fmt.Errorf("row %d differs in %s:\n got %v of %d rows\nwant %v of %d rows",
					i, want.Names[c], got.Rows[i], len(got.Rows), want.Rows[i], len(want.Rows))
			}
		}
	}
	if len(got.Rows) != len(want.Rows) {
		return fmt.Errorf("got %d rows, want %d", len(got.Rows), len(want.Rows))
	}
	return nil
}

func (a *Answer) sort() {
	slices.SortFunc(a.Rows, func(x, y []rowwise.Value) int { return slices.CompareFunc(x, y, rowwise.Compare) })
}

func (f Freedom) same(t rowwise.Type, a, b rowwise.Value) bool {
	if !t.IsFloat() || a.IsNull() || b.IsNull() {
		return rowwise.Compare(a, b) == 0
	}
	x, y := a.Float(), b.Float()
	if x == 0 && y == 0 && !f.AnyZero {
		return math.Signbit(x) == math.Signbit(y)
	}
	return rowwise.Compare(a, b) == 0 || math.Abs(x/y-1) <= f.Tolerance
}
