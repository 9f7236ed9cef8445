package agg_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/vector"
)

var (
	int64s  = arrow.PrimitiveTypes.Int64
	uint64s = arrow.PrimitiveTypes.Uint64
	doubles = arrow.PrimitiveTypes.Float64
	texts   = arrow.BinaryTypes.String
	money   = &arrow.Decimal128Type{Precision: 18, Scale: 2}
	huge    = &arrow.Decimal128Type{Precision: 38}
)

// column parses comma-separated values, where "null" is NULL.
func column(t arrow.DataType, values string) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	for value := range strings.SplitSeq(values, ",") {
		if value == "null" {
			b.AppendNull()
		} else if err := b.AppendValueFromString(value); err != nil {
			panic(err)
		}
	}
	return b.NewArray()
}

// streamOf cuts the columns into records of the given number of rows.
func streamOf(rows int, columns ...arrow.Array) vector.Stream {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: c.DataType(), Nullable: true}
	}
	whole := array.NewRecord(arrow.NewSchema(fields, nil), columns, -1)
	var records []arrow.Record
	for from := int64(0); from < whole.NumRows(); from += int64(rows) {
		records = append(records, whole.NewSlice(from, min(from+int64(rows), whole.NumRows())))
	}
	reader, err := array.NewRecordReader(whole.Schema(), records)
	if err != nil {
		panic(err)
	}
	return vector.FromReader(reader)
}

// grouped returns the rows of an aggregation as sorted text.
func grouped(input vector.Stream, spec agg.Spec) ([]string, error) {
	result, err := agg.Group(input, spec)
	if err != nil {
		return nil, err
	}
	return lines(result)
}

func lines(result vector.Stream) (rows []string, err error) {
	err = vector.Drain(context.Background(), result, func(b *vector.Batch) error {
		for row := range b.Len {
			var cells []string
			for _, v := range b.Columns {
				cells = append(cells, show(v.Scalar(row)))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		return nil
	})
	slices.Sort(rows)
	return rows, err
}

func calls(arg int, functions ...string) (out []agg.Call) {
	for _, function := range functions {
		out = append(out, agg.Call{Function: function, Args: []int{arg}})
	}
	return out
}

func TestMeaning(t *testing.T) {
	rows := agg.Call{Function: "count"}
	const max64, min64, nines = "9223372036854775807", "-9223372036854775808", "99999999999999999999999999999999999999"
	for _, c := range []struct {
		name    string
		columns []arrow.Array
		spec    agg.Spec
		want    []string
		err     error
	}{{
		name:    "a group of NULLs has no sum, and a count of 0",
		columns: []arrow.Array{column(texts, "a,b,a,b"), column(int64s, "1,null,4,null")},
		spec:    agg.Spec{Keys: []int{0}, Calls: append(calls(1, "sum", "min", "max", "avg", "count"), rows)},
		want:    []string{`"a" 5 1 4 2.5 2 2`, `"b" NULL NULL NULL NULL 0 2`},
	}, {
		name:    "no rows give one row without keys",
		columns: []arrow.Array{array.NewSlice(column(int64s, "1"), 0, 0)},
		spec:    agg.Spec{Calls: append(calls(0, "sum", "min", "avg", "count"), rows)},
		want:    []string{"NULL NULL NULL 0 0"},
	}, {
		name:    "no rows give no row with keys",
		columns: []arrow.Array{array.NewSlice(column(int64s, "1"), 0, 0)},
		spec:    agg.Spec{Keys: []int{0}, Calls: []agg.Call{rows}},
	}, {
		name:    "NULL, empty and zero are different keys",
		columns: []arrow.Array{column(texts, "null,,\x00,null,"), column(int64s, "0,0,0,null,null")},
		spec:    agg.Spec{Keys: []int{0, 1}},
		want:    []string{`"" 0`, `"" NULL`, `"\x00" 0`, "NULL 0", "NULL NULL"},
	}, {
		name:    "keys do not run into each other",
		columns: []arrow.Array{column(texts, "ab,a"), column(texts, "c,bc")},
		spec:    agg.Spec{Keys: []int{0, 1}},
		want:    []string{`"a" "bc"`, `"ab" "c"`},
	}, {
		name:    "there is one NaN and one zero",
		columns: []arrow.Array{column(doubles, "NaN,-0,0,NaN")},
		spec:    agg.Spec{Keys: []int{0}, Calls: []agg.Call{rows}},
		want:    []string{"0 2", "NaN 2"},
	}, {
		name:    "NaN is the greatest value",
		columns: []arrow.Array{column(texts, "a,a,a,b"), column(doubles, "NaN,1,+Inf,NaN")},
		spec:    agg.Spec{Keys: []int{0}, Calls: calls(1, "min", "max")},
		want:    []string{`"a" 1 NaN`, `"b" NaN NaN`},
	}, {
		name:    "variance survives large, close values",
		columns: []arrow.Array{column(doubles, strings.Repeat("1000000000004,1000000000007,1000000000013,1000000000016,", 9)+"null")},
		spec:    agg.Spec{Calls: []agg.Call{{Function: "var_pop", Args: []int{0}}, {Function: "variance", Args: []int{0}, Distinct: true}}, Workers: 1},
		want:    []string{"22.5 30"},
	}, {
		name:    "one value has no sample variance",
		columns: []arrow.Array{column(money, "1.50")},
		spec:    agg.Spec{Calls: calls(0, "stddev", "stddev_pop")},
		want:    []string{"NULL 0"},
	}, {
		name:    "arg_min and any_value skip NULLs",
		columns: []arrow.Array{column(texts, "null,x,x,null"), column(int64s, "1,null,"+max64+",2")},
		spec:    agg.Spec{Calls: append(calls(0, "any_value"), agg.Call{Function: "arg_min", Args: []int{0, 1}})},
		want:    []string{`"x" "x"`},
	}, {
		name:    "bools",
		columns: []arrow.Array{column(texts, "a,a,a,b"), column(arrow.FixedWidthTypes.Boolean, "true,false,null,true")},
		spec:    agg.Spec{Keys: []int{0}, Calls: calls(1, "bool_and", "bool_or", "sum")},
		want:    []string{`"a" false true 1`, `"b" true true 1`},
	}, {
		name:    "a sum may pass the limit on its way",
		columns: []arrow.Array{column(int64s, strings.Join([]string{max64, max64, min64, min64, "5"}, ","))},
		spec:    agg.Spec{Calls: calls(0, "sum")},
		want:    []string{"3"},
	}, {
		name:    "an integer sum does not wrap",
		columns: []arrow.Array{column(texts, "a,b,a"), column(int64s, max64+",1,1")},
		spec:    agg.Spec{Keys: []int{0}, Calls: calls(1, "sum")},
		err:     agg.ErrOverflow,
	}, {
		name:    "an unsigned sum does not wrap",
		columns: []arrow.Array{column(uint64s, "18446744073709551615,2")},
		spec:    agg.Spec{Calls: calls(0, "sum")},
		err:     agg.ErrOverflow,
	}, {
		name:    "avg is exact where the sum would overflow",
		columns: []arrow.Array{column(texts, "a,b,a"), column(uint64s, "18446744073709551615,1,18446744073709551615")},
		spec:    agg.Spec{Keys: []int{0}, Calls: calls(1, "avg")},
		want:    []string{`"a" 1.84467441e+19`, `"b" 1`},
	}, {
		name:    "a decimal sum widens",
		columns: []arrow.Array{column(money, strings.Repeat("9000000000000000,", 19)+"9000000000000000")},
		spec:    agg.Spec{Calls: calls(0, "sum", "avg")},
		want:    []string{"18000000000000000000 9e+15"},
	}, {
		name:    "a decimal sum stops at 38 digits",
		columns: []arrow.Array{column(huge, nines[:37]+","+nines[:37]+strings.Repeat(","+nines[:37], 40))},
		spec:    agg.Spec{Calls: calls(0, "sum")},
		err:     agg.ErrOverflow,
	}} {
		t.Run(c.name, func(t *testing.T) {
			for w := range hashtable.HashedKey + 1 {
				for _, recordRows := range []int{1, 100} {
					got, err := grouped(streamOf(recordRows, c.columns...), inMode(c.spec, w))
					if !errors.Is(err, c.err) || err == nil && !slices.Equal(got, c.want) {
						t.Errorf("way %d, %d rows a batch: got %q, %v; want %q, %v", w, recordRows, got, err, c.want, c.err)
					}
				}
			}
		})
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	for want, spec := range map[string]agg.Spec{
		"needs a key or a call":       {},
		"has no column 3":             {Keys: []int{3}},
		`no aggregate function "top"`: {Calls: calls(0, "top")},
		"sum takes a number":          {Calls: calls(0, "sum")},
		"bool_or takes a bool":        {Calls: calls(0, "bool_or")},
		"is not a column of bools":    {Calls: []agg.Call{{Function: "count", Filter: new(0)}}},
		"max takes one argument":      {Calls: []agg.Call{{Function: "max"}}},
	} {
		if _, err := grouped(streamOf(1, column(texts, "a")), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func inMode(spec agg.Spec, mode hashtable.Mode) agg.Spec {
	private.Of(&spec).HashMode = mode
	return spec
}
