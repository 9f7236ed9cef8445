package expr_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

func TestValuesOfNoRowCannotFail(t *testing.T) {
	entries := columnOf("int32", "1", "2147483647", "2")
	e := expr.NewEvaluator(new(table).add("x", entries).bind("x + 1"))
	eval := func(v *vector.Vector, form string, want ...string) {
		requireRows(t, e, &new(table).add("x", v).Batch, form, want...)
	}
	eval(coded(entries, []uint32{2, 0}, manyRows), "an unused entry", "3", "2")
	hidden := coded(entries, []uint32{0, 1, 2}, manyRows)
	hidden.Valid = vector.Bitmap{0b101}
	eval(hidden, "a code under a NULL", "2", "NULL", "3")
	eval(new(vector.Buffer).Flatten(hidden), "a value under a NULL", "2", "NULL", "3")

	hidden.Valid = nil
	_, err := e.Eval(&new(table).add("x", hidden).Batch)
	if !errors.As(err, new(*expr.DataError)) || errors.As(err, new(*expr.Error)) {
		t.Errorf("a used entry gives %#v", err)
	}
}

func TestDictionariesStayCoded(t *testing.T) {
	x := coded(columnOf("int32", "5", "7"), cycle(10, 2), manyRows)
	in := new(table).add("unread", x).add("x", x)
	in.Columns[0] = nil
	e := expr.NewEvaluator(in.bind("x"), in.bind("x * 2 + 1"), in.bind("(X * 2) + 1"))
	out := must(e.Eval(&in.Batch)).Columns
	if out[0] != x || out[1].Dict == nil || out[1] != out[2] {
		t.Fatalf("got %v, want x itself and then one coded vector twice", out)
	}
	id := out[1].Dict.ID
	if must(e.Eval(&in.Batch)).Columns[1].Dict.ID != id {
		t.Error("the same dictionary was evaluated again")
	}
	x.Dict.Reset(columnOf("int32", "1", "2"), manyRows)
	if v := must(e.Eval(&in.Batch)).Columns[1]; v.Dict.ID == id || v.Scalar(1) != int64(5) {
		t.Errorf("a new dictionary gives %v", texts(v))
	}
	in.Len, in.Columns[1] = 2, coded(&x.Dict.Values, cycle(2, 2), 2)
	if must(e.Eval(&in.Batch)).Columns[1].Dict != nil {
		t.Error("a dictionary as large as its column was evaluated")
	}
}

func TestKeysTellExpressionsApart(t *testing.T) {
	in := new(table).add("a", columnOf("int64", "1")).add("b", columnOf("int64", "1")).add("s", columnOf("string", ""))
	seen := map[string]string{}
	for _, same := range [][]string{
		{"a", "A", `("a")`}, {"b"}, {"a + 1", "(A+1)"}, {"a + 2", "a + (1 + 1)"}, {"a - 1"}, {"1 - a"}, {"a + 1.0"},
		{"a < b", "b > a"}, {"a > b"}, {"a = b"}, {"a > 1", "a >= 2", "NOT a < 1.5"}, {"a <= 1"}, {"b > 1"},
		{"s = 'a'"}, {"s = 'b'"}, {"s IN ('a', 'b')", "s = 'b' OR s = 'a'"}, {"1"}, {"'1'"}, {"1e0"}, {"0.1"}, {"0.01"},
	} {
		key := in.bind(same[0]).Key()
		if other, taken := seen[key]; taken {
			t.Errorf("%s has the key of %s", same[0], other)
		}
		seen[key] = same[0]
		for _, text := range same {
			if in.bind(text).Key() != key {
				t.Errorf("%s lacks the key of %s", text, same[0])
			}
		}
	}
}

func TestConstructors(t *testing.T) {
	type code uint16
	in := new(table).add("x", columnOf("int8", "4")).add("at", columnOf("timestamp[ns]", "2020-01-02 00:00:00.000000001"))
	x, at, lit := expr.Col("X"), expr.ColAt(1), expr.Lit
	noon := time.Date(2020, 1, 2, 12, 0, 0, 1, time.FixedZone("", 12*3600))
	for want, e := range map[string]expr.Expr{
		"(((X + 1) * (-(X))) % 7) is -6":         expr.Mod(expr.Mul(expr.Add(x, lit(1)), expr.Neg(x)), lit(code(7))),
		"((X - 1) / 0.5) is 6.0":                 expr.Div(expr.Sub(x, lit(int64(1))), lit(float32(0.5))),
		"(X IN ('4', NULL)) is true":             expr.In(x, lit("4"), lit(nil)),
		"(X BETWEEN 5 AND NaN) is false":         expr.Between(x, lit(5), lit(math.NaN())),
		"(false OR (X IS NULL) OR true) is true": expr.Or(expr.Or(expr.Or(), expr.IsNull(x)), expr.And()),
		"(from_hex('61') != 'a') is false":       expr.Ne(lit([]byte("a")), lit("a")),

		"((X < 4) OR (X <= 3) OR (X >= 5)) is false": expr.Or(expr.Lt(x, lit(4)), expr.Le(x, lit(3)), expr.Ge(x, lit(5))),
		"(X IS NOT NULL) is true":                    expr.IsNotNull(x),

		"(#2 > CAST('1970-01-02' AS DATE)) is true":                           expr.Gt(at, lit(arrow.Date32(1))),
		"(#2 = CAST('2020-01-02 00:00:00.000000001' AS TIMESTAMPTZ)) is true": expr.Eq(at, lit(noon)),
	} {
		out := must(expr.NewEvaluator(must(expr.Bind(e, in.schema()))).Eval(&in.Batch))
		if got := fmt.Sprint(e, " is ", texts(out.Columns[0])[0]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBindRefuses(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "took", Type: &arrow.Decimal256Type{Precision: 50}}, {Name: "x", Type: arrow.PrimitiveTypes.Int8},
	}, nil)
	deep := expr.Col("x")
	must(expr.Bind(deep, schema))
	for range 1001 {
		deep = expr.Neg(deep)
	}
	for want, e := range map[string]expr.Expr{
		`column "took" has the type deci`: expr.IsNull(expr.Col("took")),
		"there is no column #3":           expr.ColAt(2),
		`x has no field "y"`:              expr.Field(expr.Col("x"), "y"),
		"cannot be a literal":             expr.Lit(time.Second),
		"an expression is nil":            expr.And(nil, nil),
		"not cannot take 0 arguments":     expr.Call("NOT"),
		"nests more than 1000 levels":     deep,
	} {
		if _, err := expr.Bind(e, schema); !errors.As(err, new(*expr.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func joined(n int, separator string, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}

func TestLongLists(t *testing.T) {
	in := new(table).add("x", columnOf("int64", "29997", "29998", "-3", "NULL")).
		add("s", columnOf("string", "customer-6", "customer-", "customer-100000", "customer-99999"))
	thirds := func(format string) func(int) string { return func(i int) string { return fmt.Sprintf(format, 3*i) } }
	for text, want := range map[string]string{
		"x IN (" + joined(100_000, ",", thirds("%d")) + ")":            "true false false NULL",
		joined(10_000, " OR ", thirds("x = %d")):                       "true false false NULL",
		joined(10_000, " OR ", thirds("x - %d = 1")):                   "false true false NULL",
		joined(100, " OR ", thirds("x BETWEEN %d0000 AND %[1]d9999")):  "false false false NULL",
		"s IN (" + joined(100_000, ",", thirds("'customer-%d'")) + ")": "true false false true",
	} {
		requireRows(t, expr.NewEvaluator(in.bind(text)), &in.Batch, text[:30], strings.Fields(want)...)
	}
}

func TestStreamsSkipWhatAFilterEmpties(t *testing.T) {
	in := new(table).add("x", columnOf("int32", "0", "1", "2", "3", "NULL", "5", "6", "7"))
	whole := must(in.ToRecord(in.schema()))
	records := []arrow.Record{whole.NewSlice(0, 2), whole.NewSlice(2, 6), whole.NewSlice(6, 8)}
	stream := expr.Filter(vector.FromReader(must(array.NewRecordReader(in.schema(), records))), in.predicate("x > 2"))
	stream = expr.Project(stream, []string{"half"}, []*expr.Bound{in.bind("x / 2")})
	var got []string
	must(0, vector.Drain(t.Context(), stream, func(b *vector.Batch) error {
		got = append(got, strings.Join(texts(b.Columns[0]), " "))
		return nil
	}))
	if want := []string{"1.5 2.5", "3.0 3.5"}; !slices.Equal(got, want) || stream.Schema().Field(0).Name != "half" {
		t.Errorf("got the batches %q of %s, want %q", got, stream.Schema(), want)
	}
}
