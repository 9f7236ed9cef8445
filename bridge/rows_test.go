package bridge_test

import (
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/vector"
)

func collect[T any](t *testing.T, s vector.Stream) (rows []T, err error) {
	for row, err := range bridge.Rows[T](t.Context(), s, bridge.Limits{Workers: 2}) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func TestListsOfEveryType(t *testing.T) {
	for _, s := range everyForm() {
		rows := fixture.Must(collect[[]any](t, s))
		var out strings.Builder
		for i, field := range s.Schema().Fields() {
			fmt.Fprintf(&out, "%s %T", field.Name, rows[0][i])
			for _, row := range rows {
				fmt.Fprintf(&out, " %q", fmt.Sprint(row[i]))
			}
			out.WriteByte('\n')
		}
		golden(t, "types.rows", out.String())
	}
}

func TestStructs(t *testing.T) {
	type id int64
	type inner struct{ I8 *int }
	type row struct {
		Bool sql.NullBool
		inner
		ID      sql.Null[id] `sluice:"i32"`
		Text    *string
		Short   sql.Null[float64]
		Long    sql.NullString
		Binary  *[]byte
		TimeUS  *time.Duration
		StampNS sql.NullTime
		U64     any
		Skipped chan int `sluice:"-"`
	}
	want := []row{{
		Bool: sql.NullBool{Bool: true, Valid: true}, inner: inner{new(1)}, ID: sql.Null[id]{V: 3, Valid: true},
		Text: new("plain"), Short: sql.Null[float64]{V: 12.5, Valid: true},
		Long: sql.NullString{String: "1.0000000000", Valid: true}, Binary: new([]byte("abc")),
		TimeUS: new(3723500 * time.Millisecond), U64: uint64(8),
		StampNS: sql.NullTime{Time: time.Date(2020, 1, 1, 1, 2, 3, 12e7, time.UTC), Valid: true},
	}, {}}
	for _, s := range everyForm() {
		if got := fixture.Must(collect[row](t, s)); !reflect.DeepEqual(got[:2], want) {
			t.Errorf("got %+v, want %+v", got[:2], want)
		}
	}
}

func TestRowsOutliveTheirPackets(t *testing.T) {
	s := fixture.Repeat(0, 1, fixture.Of("s", text))
	for part := range 200 {
		s.Parts = append(s.Parts, fixture.Repeat(1, 1, fixture.Of("s", text, part)).Parts[0])
	}
	structs := fixture.Must(collect[struct {
		S *string
		B []byte `sluice:"s"`
	}](t, s))
	lists := fixture.Must(collect[[]any](t, s.Rewind()))
	runtime.GC()
	for i := range 200 {
		if want := fmt.Sprint(i); *structs[i].S != want || string(structs[i].B) != want || lists[i][0] != want {
			t.Fatalf("row %d has %q, %q and %q", i, *structs[i].S, structs[i].B, lists[i][0])
		}
	}
}

// as returns what becomes of one value in a field of type F.
func as[F any](t *testing.T, from arrow.DataType, x any) string {
	rows, err := collect[struct{ X F }](t, fixture.Stream(fixture.Of("x", from, x)))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(rows[0].X)
}

func TestConversions(t *testing.T) {
	u64, long := arrow.PrimitiveTypes.Uint64, fixture.Decimal(38, 2)
	for _, c := range [][2]string{
		{as[int8](t, bigint, -128), "-128"},
		{as[int8](t, bigint, 128), `row 1, column "x": 128 does not fit int8`},
		{as[uint64](t, bigint, -1), "does not fit uint64"},
		{as[int64](t, u64, uint64(1<<63)), "does not fit int64"},
		{as[uint32](t, u64, uint64(math.MaxUint64)), "does not fit uint32"},
		{as[int64](t, long, "-9223372036854775808"), "-9223372036854775808"},
		{as[int64](t, long, "9223372036854775808"), "does not fit int64"},
		{as[uint64](t, long, "18446744073709551615"), "18446744073709551615"},
		{as[uint64](t, long, "18446744073709551616"), "does not fit uint64"},
		{as[int](t, long, "1.5"), "1.50 does not fit int"},
		{as[int](t, double, 3), "3"},
		{as[int](t, double, math.NaN()), "does not fit int"},
		{as[float64](t, bigint, 1<<60), "1.152921504606847e+18"},
		{as[float64](t, bigint, 1<<53+1), "does not fit float64"},
		{as[float64](t, bigint, math.MaxInt64), "does not fit float64"},
		{as[float32](t, double, 0.1), "0.1"},
		{as[float32](t, double, 0.123456789), "does not fit float32"},
		{as[float32](t, double, 1e300), "does not fit float32"},
		{as[float32](t, double, 1e-300), "does not fit float32"},
		{as[float64](t, long, "-123456789012345678901.23"), "-1.2345678901234568e+20"},
		{as[bridge.Decimal](t, u64, uint64(math.MaxUint64)), "18446744073709551615"},
		{as[string](t, text, "\xff"), "is not valid UTF-8"},
		{as[[]byte](t, text, "\xff"), "[255]"},
		{as[time.Time](t, arrow.FixedWidthTypes.Date32, math.MaxInt32), "infinity does not fit time.Time"},
		{as[int](t, bigint, nil), `row 1, column "x": NULL needs field X to be a pointer or a sql.Null`},
		{as[int](t, text, "1"), `field X of type int cannot take column "x" of type string`},
		{as[time.Duration](t, bigint, 1), "of type int64"},
	} {
		got, want := c[0], c[1]
		if got != want && (!strings.Contains(want, " ") || !strings.HasSuffix(got, want)) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFieldsNeedOneColumn(t *testing.T) {
	s := fixture.Repeat(1, 1, fixture.Of("a_b", bigint, 1), fixture.Of("ab", bigint, 2))
	_, err := collect[struct{ C int }](t, s)
	fixture.WantError(t, err, `field C: the result has no column "C", only ["a_b" "ab"]`)
	_, err = collect[struct{ AB int }](t, s)
	fixture.WantError(t, err, `two columns that match "AB"`)
	_, err = collect[int](t, s)
	fixture.WantError(t, err, "int takes one column, and the result has 2")
}

func BenchmarkRows(b *testing.B) {
	type sale struct {
		Region, Customer string
		ID               int64
		Qty              int32
		Price, Score     float64
		Day, At          time.Time
	}
	b.Run("struct", benchmarkRows[sale])
	b.Run("list", benchmarkRows[[]any])
}

func benchmarkRows[T any](b *testing.B) {
	s, rows := fixture.Sales(8, 32), 0
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range bridge.Rows[T](b.Context(), s.Rewind(), bridge.Limits{}) {
			fixture.Must(0, err)
			rows++
		}
	}
	b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
}
