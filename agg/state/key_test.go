package state_test

import (
	"database/sql"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/vector"
)

var (
	numbers = arrow.PrimitiveTypes
	texts   = arrow.BinaryTypes.String
)

func showKey[K comparable](key K, rows *vector.Batch, h *handle) (string, error) {
	n, _ := h.Get()
	h.Update(n + rows.Len)
	return fmt.Sprint(key, "=", n+rows.Len), nil
}

// keysOf counts the values of a column, or gives the error.
func keysOf[K comparable](t *testing.T, typ arrow.DataType, values ...string) string {
	out, err := fire(t.Context(), mapped(t, plain, showKey[K]), state.Input{Rows: streamOf(2, column(typ, values...))})
	if err != nil {
		return err.Error()
	}
	return sorted(out.Rows)
}

func TestKeysOfEveryType(t *testing.T) {
	type name string
	same(t, keysOf[bool](t, arrow.FixedWidthTypes.Boolean, "true", "false", "true"), "false=1 true=2")
	same(t, keysOf[int](t, numbers.Int8, "-128", "127", "-128"), "-128=2 127=1")
	same(t, keysOf[int16](t, numbers.Uint8, "255"), "255=1")
	same(t, keysOf[uint64](t, numbers.Uint64, "18446744073709551615"), "18446744073709551615=1")
	same(t, keysOf[sql.NullInt64](t, numbers.Int32, "0", "0", "null", "7"), "{0 false}=1 {0 true}=2 {7 true}=1")
	same(t, keysOf[float64](t, numbers.Float32, "NaN", "-0", "0", "NaN", "1.5"), "0=2 1.5=1 NaN=2")
	same(t, keysOf[name](t, texts, "a", "b", "a string of more than 15 bytes", "a"), "a string of more than 15 bytes=1 a=2 b=1")
	same(t, keysOf[string](t, &arrow.DictionaryType{IndexType: numbers.Int8, ValueType: texts}, "a", "b", "a"), "a=2 b=1")
	same(t, keysOf[string](t, &arrow.Decimal128Type{Precision: 9, Scale: 2}, "1.50", "100", "0"), "0=1 1.5=1 100=1")
	same(t, keysOf[time.Time](t, numbers.Date32, "1969-12-31"), "1969-12-31 00:00:00 +0000 UTC=1")
}

func TestKeyThatDoesNotFitIsAnError(t *testing.T) {
	same(t, keysOf[int8](t, numbers.Int32, "300"), `trigger 1: column "key" has 300, which does not fit a key of type int8`)
	same(t, keysOf[uint64](t, numbers.Int32, "-1"), `trigger 1: column "key" has -1, which does not fit a key of type uint64`)
	same(t, keysOf[int64](t, numbers.Uint64, "9223372036854775808"),
		`trigger 1: column "key" has 9223372036854775808, which does not fit a key of type int64`)
	same(t, keysOf[string](t, texts, "null"), `trigger 1: column "key" has a NULL, which needs a key of type sql.Null[string]`)
	same(t, keysOf[float32](t, numbers.Float64, "1"), `a key of type float32 cannot take column "key" of type float64`)
}

func TestStructKeyTakesSeveralColumns(t *testing.T) {
	type pair struct{ First, Second string }
	op := mapped(t, state.Spec{Keys: []string{"AT", "key"}}, showKey[pair])
	same(t, sorted(outputs(t, op, streamOf(2, column(texts, "ab", "a", "ab"), column(texts, "c", "bc", "c")))), "{bc a}=1 {c ab}=2")
}

func TestKeyKeepsItsStateWhenItsColumnChangesWidthOrZone(t *testing.T) {
	ids := mapped(t, plain, showKey[int64])
	outputs(t, ids, streamOf(1, column(numbers.Int16, "-5")))
	same(t, outputs(t, ids, streamOf(1, column(numbers.Int64, "-5"))), []string{"-5=2"})

	days := mapped(t, plain, showKey[time.Time])
	must(t, days.Seed(maps.All(map[time.Time]int{ms(0).In(time.FixedZone("east", 3600)): 4})))
	same(t, outputs(t, days, streamOf(1, column(numbers.Date32, "1970-01-01"))), []string{"1970-01-01 00:00:00 +0000 UTC=5"})
}

func TestRowsHaveEveryColumnWithItsNulls(t *testing.T) {
	op := mapped(t, plain, func(key string, rows *vector.Batch, _ *handle) (string, error) {
		for row := range rows.Len {
			key += fmt.Sprint(":", rows.Columns[1].Scalar(row), rows.Columns[2].Scalar(row))
		}
		return key, nil
	})
	got := outputs(t, op, streamOf(3, column(texts, "a", "b", "a", "a"),
		column(arrow.FixedWidthTypes.Boolean, "true", "false", "null", "false"),
		column(arrow.ListOf(numbers.Int32), "[1,2]", "[3]", "[]", "null")))
	same(t, sorted(got), "a:true [1 2]:<nil> []:false <nil> b:false [3]")
}

func TestWrongSpecIsRefused(t *testing.T) {
	type hidden struct{ count int }
	says(t, refusal[string, hidden](plain), "the state type: field count of state_test.hidden is not exported")
	says(t, refusal[hidden, int](plain), "the key type: field count of state_test.hidden is not exported")
	says(t, refusal[string, int](state.Spec{}), "Spec.Keys names no column")
	says(t, refusal[string, int](state.Spec{Keys: []string{"a", "b"}}), "names 2 columns, but a key of type string takes 1")
	says(t, refusal[string, int](state.Spec{Keys: plain.Keys, EventTime: "at", Delay: -1}), "Spec.Delay is negative")
	_ = hidden{}.count
}

func TestInputOfTheWrongShapeStartsNoTrigger(t *testing.T) {
	for want, spec := range map[string]state.Spec{
		`the input has no column "id", only ["key" "at"]`: {Keys: []string{"id"}},
		`the event time "key" has type`:                   {Keys: plain.Keys, EventTime: "key"},
	} {
		op := traced(t, spec, count)
		says(t, op.Trigger(t.Context(), at("1", "a"), nil), want)
		same(t, fmt.Sprint(op.Pending()), "false")
	}
}
