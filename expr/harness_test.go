package expr_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// failer is what testing.T, testing.B and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func valid[T any](value T, fit parse.Fit) T {
	if fit != parse.Exact {
		panic("a test's value is not exact")
	}
	return value
}

var namedTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16,
	"int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint32": arrow.PrimitiveTypes.Uint32, "uint64": arrow.PrimitiveTypes.Uint64,
	"float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
	"date": arrow.FixedWidthTypes.Date32, "time[us]": arrow.FixedWidthTypes.Time64us,
	"timestamp[ms]":   &arrow.TimestampType{Unit: arrow.Millisecond},
	"timestamp[us]":   &arrow.TimestampType{Unit: arrow.Microsecond},
	"timestamp[ns]":   &arrow.TimestampType{Unit: arrow.Nanosecond},
	"timestamptz[us]": arrow.FixedWidthTypes.Timestamp_us,
}

// columnOf reads values as text, and "NULL" as NULL.
func columnOf(typeName string, values ...string) *vector.Vector {
	t, isNamed := namedTypes[typeName]
	if !isNamed {
		d := &arrow.Decimal128Type{}
		must(fmt.Sscanf(typeName, "decimal(%d,%d)", &d.Precision, &d.Scale))
		t = d
	}
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	for _, value := range values {
		switch binary, isBinary := builder.(*array.BinaryBuilder); {
		case value == "NULL":
			builder.AppendNull()
		case isBinary:
			binary.AppendString(value)
		case t.ID() == arrow.DATE32:
			builder.(*array.Date32Builder).Append(arrow.Date32(valid(parse.Date([]byte(value)))))
		case t.ID() == arrow.TIMESTAMP:
			ticks := valid(parse.Timestamp([]byte(value), t.(*arrow.TimestampType).Unit, true))
			builder.(*array.TimestampBuilder).Append(arrow.Timestamp(ticks))
		case t.ID() == arrow.TIME64:
			builder.(*array.Time64Builder).Append(arrow.Time64(valid(parse.Time([]byte(value), arrow.Microsecond))))
		case !isNamed:
			builder.(*array.Decimal128Builder).Append(unscaled(value, t.(*arrow.Decimal128Type)))
		default:
			must(0, builder.AppendValueFromString(value))
		}
	}
	return must(vector.FromArrow(builder.NewArray()))
}

func unscaled(value string, t *arrow.Decimal128Type) decimal128.Num {
	exact, _ := new(big.Rat).SetString(fmt.Sprint(value, "e", t.Scale))
	return decimal128.FromBigInt(exact.Num())
}

type table struct {
	fields []arrow.Field
	vector.Batch
}

func (t *table) add(name string, v *vector.Vector) *table {
	t.fields = append(t.fields, arrow.Field{Name: name, Type: v.Type, Nullable: true})
	t.Len, t.Columns = v.Len, append(t.Columns, v)
	return t
}

func (t *table) schema() *arrow.Schema { return arrow.NewSchema(t.fields, nil) }

func (t *table) bind(text string) *expr.Bound {
	return must(expr.Bind(must(expr.Parse(text)), t.schema()))
}

func (t *table) predicate(text string) *expr.Predicate {
	return must(expr.BindPredicate(must(expr.Parse(text)), t.schema()))
}

// remake returns a batch of n rows with a change applied to each column.
func remake(b *vector.Batch, n int, change func(i int, v *vector.Vector) *vector.Vector) *vector.Batch {
	out := &vector.Batch{Len: n}
	for i, v := range b.Columns {
		out.Columns = append(out.Columns, change(i, v))
	}
	return out
}

func take(b *vector.Batch, rows []uint32) *vector.Batch {
	return remake(b, len(rows), func(_ int, v *vector.Vector) *vector.Vector { return new(vector.Buffer).Take(v, rows) })
}

// cycle lists n rows that go round the first period ones.
func cycle(n, period int) []uint32 {
	rows := make([]uint32, n)
	for i := range rows {
		rows[i] = uint32(i % period)
	}
	return rows
}

// coded returns the given rows of v as codes into all of v, and claims that the
// dictionary serves so many rows in all.
func coded(v *vector.Vector, rows []uint32, claim int) *vector.Vector {
	dict := new(vector.Dictionary)
	dict.Reset(v, claim)
	out := new(vector.Buffer).Coded(dict, len(rows))
	copy(out.Codes, rows)
	out.Valid = new(vector.Buffer).Take(v, rows).Valid
	return out
}

const manyRows = 1 << 30

func allCoded(b *vector.Batch, rows []uint32, claim int) *vector.Batch {
	return remake(b, len(rows), func(_ int, v *vector.Vector) *vector.Vector { return coded(v, rows, claim) })
}

func texts(v *vector.Vector) []string {
	v = new(vector.Buffer).Flatten(v)
	out := make([]string, v.Len)
	for row := range out {
		out[row] = "NULL"
		if !v.IsNull(row) {
			out[row] = strings.Replace(string(format.For(v.Type)(nil, v, row)), "-nan", "nan", 1)
		}
	}
	return out
}

func requireRows(t failer, e *expr.Evaluator, batch *vector.Batch, form string, want ...string) {
	t.Helper()
	out, err := e.Eval(batch)
	if err != nil {
		t.Fatalf("%s: %v", form, err)
	}
	if got := texts(out.Columns[0]); !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %q\nwant %q", form, got, want)
	}
}
