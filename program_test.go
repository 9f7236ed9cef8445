package sluice_test

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// These tests pass a program's own values, rows and functions to queries.

// wantRows requires the rows of a query, as fmt prints them, or else a part of its error.
func wantRows[T any](t *testing.T, query, want string, options ...sluice.Option) {
	t.Helper()
	var rows []T
	result, err := sluice.Query(t.Context(), query, options...)
	if err == nil {
		defer result.Close()
		for row, failed := range sluice.Rows[T](t.Context(), result) {
			rows, err = append(rows, row), failed
		}
	}
	got := fmt.Sprint(rows)
	if part, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got != want {
		t.Errorf("%s:\ngot  %s, %v\nwant %s", query, got, err, want)
	}
}

func TestRowsOfOneColumn(t *testing.T) {
	wantRows[int64](t, "FROM range(3)", "[0 1 2]")
	wantRows[string](t, "SELECT 1.50", "[1.50]")
	wantRows[bridge.Decimal](t, "SELECT 1.50", "[1.50]")
	wantRows[time.Time](t, "SELECT DATE '2026-01-02'", "[2026-01-02 00:00:00 +0000 UTC]")
	wantRows[[]int](t, "SELECT [1, 2]", "[[1 2]]")
	wantRows[sql.NullInt64](t, "SELECT nullif(range, 0) FROM range(2)", "[{0 false} {1 true}]")
	wantRows[int](t, "SELECT nullif(range, 0) FROM range(2)", "error: needs the type of the rows to be a pointer")
	wantRows[int](t, "SELECT 1, 2", "error: int takes one column, and the result has 2")
	wantRows[bool](t, "SELECT 1 AS n", `error: bool cannot take column "n" of type int32`)
}

// A seen says what its Scan got.
type seen string

func (s *seen) Scan(value any) error {
	if value == "bad" {
		return errors.ErrUnsupported
	}
	*s += seen(fmt.Sprintf("%T:%v", value, value))
	return nil
}

type scannedList []int

func (*scannedList) Scan(any) error { return errors.ErrUnsupported }

func TestScannersGetWhatADriverGives(t *testing.T) {
	for value, want := range map[string]string{
		"NULL": "<nil>:<nil>", "1::tinyint": "int64:1", "1::ubigint": "int64:1", "0.5::float": "float64:0.5", "1.50": "string:1.50",
		"18446744073709551615::ubigint": "string:18446744073709551615", "'a'::blob": "[]uint8:[97]", "[1, 2]": "string:[1,2]",
		"TIME '01:02:03'": "string:01:02:03", "DATE '2026-01-02'": "time.Time:2026-01-02 00:00:00 +0000 UTC",
	} {
		wantRows[seen](t, "SELECT "+value, "["+want+"]")
	}
	type row struct {
		A *seen
		B sql.Null[seen]
		C []seen
		D scannedList
	}
	wantRows[row](t, "SELECT NULL::int AS a, 2 AS b, [3] AS c, [4] AS d", "[{<nil> {int64:2 true} [int64:3] [4]}]")
	wantRows[seen](t, "FROM (VALUES ('good'), ('bad')) v(s)", `error: row 2, column "s"`)
	// The rows of later packets start from zero.
	wantRows[seen](t, "SELECT 1 FROM range(200000)", fmt.Sprint(slices.Repeat([]string{"int64:1"}, 200000)))
}

type failingValuer struct{}

func (failingValuer) Value() (driver.Value, error) { return nil, errors.New("it is broken") }

func TestSlicesDecimalsAndValuersAsParameters(t *testing.T) {
	price := bridge.Decimal{Unscaled: decimal128.FromI64(-1050), Scale: 3}
	for _, c := range []struct {
		query string
		value any
		want  string
	}{
		{"FROM range(5) WHERE range IN (?)", []int{1, 3}, "[1 3]"},
		{"FROM range(5) WHERE range NOT IN ?", []uint16{1, 3}, "[0 2 4]"},
		{"FROM range(5) WHERE range IN (0, ?)", []string{"4"}, "[0 4]"},
		{"FROM range(5) WHERE range NOT IN (?)", []any{1, nil}, "[]"},
		{"FROM range(5) WHERE range IN (?)", []int(nil), "[]"},
		{"SELECT NULL::int NOT IN (?)", []int{}, "[true]"},
		{"SELECT unnest(?)", []string{"a'", "b"}, "[a' b]"},
		{"SELECT n FROM ?", []string{"b.csv", "a.csv"}, "[2 1]"},
		{"SELECT n FROM read_csv(?)", []string{"b.csv", "a.csv"}, "[2 1]"},
		{"SELECT n FROM ?", []string{}, "error: a slice of one or more paths"},
		{"SELECT ? * 3", price, "[-3.150]"},
		{"SELECT ?", []*bridge.Decimal{&price, nil}, "[[-1.050,null]]"},
		{"SELECT ?", bridge.Decimal{Scale: 39}, "error: cannot be a literal"},
		{"SELECT ? + 1", sql.NullInt64{Int64: 1, Valid: true}, "[2]"},
		{"SELECT ? IS NULL", &sql.NullString{}, "[true]"},
		{"SELECT ?", failingValuer{}, "error: it is broken"},
		{"SELECT ?", []chan int{nil}, "error: cannot be a literal (line 1, column 8)"},
	} {
		wantRows[string](t, c.query, c.want, sluice.Params(c.value), textFiles(map[string]string{"a.csv": "n\n1\n", "b.csv": "n\n2\n"}))
	}
}

func TestAPlanCarriesSlicesAndDecimals(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "t.csv", "n\n1\n2\n3\n")
	half := bridge.Decimal{Unscaled: decimal128.FromI64(-5), Scale: 1}
	plan := shipped(t, "SELECT (n * ?)::text AS n FROM 't.csv' WHERE n IN (?) AND n NOT IN (?)", sluice.Cut{}, sluice.Params(half, []int{1, 3}, []int{}))
	if got := merged(t, plan, make([][]sluice.Piece, 1))[1:]; !slices.Equal(got, []string{`{"n":"-0.5"}` + "\n", `{"n":"-1.5"}` + "\n"}) {
		t.Errorf("got %s", got)
	}
}

type hit struct {
	ID   int
	From netip.Addr
	Tags []string
}

// visits yields n rows and then an error, unless that is nil.
func visits(n int, err error) iter.Seq2[*hit, error] {
	return func(yield func(*hit, error) bool) {
		row := &hit{From: netip.IPv6Loopback(), Tags: []string{"a"}}
		for row.ID = 0; row.ID != n; row.ID++ {
			if !yield(row, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func TestAnIteratorIsASource(t *testing.T) {
	from := func(n int, err error) sluice.Option { return sluice.SourceSeq("visits", visits(n, err)) }
	for _, n := range []int{0, 1, vector.BatchRows, 10000} {
		wantRows[int](t, "SELECT count(DISTINCT id) FROM visits", fmt.Sprint([]int{n}), from(n, nil))
		wantRows[int](t, "SELECT count(*) FROM visits", "error: the API is down", from(n, errors.New("the API is down")))
	}
	wantRows[[]any](t, "FROM visits LIMIT 2", "[[0 ::1 [a]] [1 ::1 [a]]]", from(-1, nil)) // which never ends
	wantRows[int](t, "SELECT count(*) FROM visits JOIN more USING (id)", "[3]", from(5, nil), sluice.SourceSeq("more", visits(3, nil)))
	wantRows[int](t, "SELECT count(*) FROM visits a, visits b", "error: can be read only once", from(5, nil))
	wantRows[int](t, "SELECT id FROM v", "error: row 1: it is nil", sluice.SourceRows("v", []*hit{nil}))
	wantRows[int](t, "SELECT id FROM v", "error: boom", sluice.SourceSeq("v", func(func(hit, error) bool) { panic("boom") }))
}

func TestFieldsMakeColumnsInSnakeCase(t *testing.T) {
	expectLines(t, map[string]string{"FROM t": "id,user_id,http_status,urls,image_urls_seen,line2_text,a_b,is_set"},
		sluice.SourceRows("t", []struct {
			ID, UserID, HTTPStatus, URLs, ImageURLsSeen, Line2Text int
			A_B, IsSet                                             int //nolint:revive // as generated code names some
		}{}))
}

func TestAnIteratorThatEndsWithEOFHasFailed(t *testing.T) {
	for _, n := range []int{0, 10000} {
		result, err := sluice.Query(t.Context(), "FROM v", sluice.SourceSeq("v", visits(n, io.EOF)))
		if err == nil {
			_, err = drained(t.Context(), result)
		}
		if err == nil || !strings.HasSuffix(err.Error(), ": EOF") {
			t.Errorf("after %d rows: got %v", n, err)
		}
	}
}

func TestALoadOfAnIteratorGoesOnUnderItsName(t *testing.T) {
	table, rows := newLoadedTable(t), sluice.SourceSeq("visits", visits(3, nil))
	table.want("SELECT id FROM visits", sluice.Destination{Name: "monday", Limit: 2}, "0 1", rows)
	table.want("SELECT id FROM visits", sluice.Destination{Name: "monday"}, "0 1 2", rows)
	table.want("SELECT id FROM visits", sluice.Destination{Name: "monday"}, "0 1 2", rows)
}

// times is a function that multiplies by a factor.
func times(name string, factor int64) sluice.Option {
	return sluice.Function(name, fmt.Sprint(factor), expr.Scalar{
		Args: []arrow.DataType{arrow.PrimitiveTypes.Int64}, Result: arrow.PrimitiveTypes.Int64,
		Compute: func(s *expr.Step, args []*vector.Vector) *vector.Vector {
			out := s.Result()
			for row, n := range vector.Values[int64](args[0]) {
				vector.Values[int64](out)[row] = n * factor
			}
			return out
		},
	})
}

func TestAQueryHasItsOwnFunctions(t *testing.T) {
	expectLines(t, map[string]string{
		"SELECT F(range), sum(range), trim(range) FROM range(2, 3)":                                           `"f(""range"")","sum(""range"")","""trim""(""range"")" / 4,6,8`,
		"SELECT f(range // 2) AS k, avg(f(range)) AS n FROM range(4) GROUP BY f(range // 2) ORDER BY 1":       "k,n / 0,1.0 / 2,5.0",
		"SELECT (SELECT max(f(b.range)) FROM range(9) b WHERE f(b.range) <= a.range) AS n FROM range(5, 6) a": "n / 4",
		"SELECT count(*) AS n FROM range(9) a JOIN range(9) b ON f(a.range) = b.range":                        "n / 5",
		"SELECT f(1, 2)":        "error: cannot take 2 arguments",
		"SELECT sum(1) OVER ()": "error: cannot take OVER",
		"SELECT none(1)":        "error: the function none needs a kernel",
	}, times("f", 9), times("F", 2), times("sum", 3), times("trim", 4), sluice.Function("none", "1"))
	wantRows[int](t, "SELECT f(1)", `error: unknown function "f"`)
	wantRows[int](t, "SELECT 1", "error: needs a version", sluice.Function("f", ""))
}

func TestAFunctionCountsAsALookup(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "SELECT f(n) AS n FROM 'e'"
	table := newLoadedTable(t)
	save(t, "e/1.csv", "n\n1\n")
	table.want(query, sluice.Destination{}, "2", times("f", 2))
	save(t, "e/2.csv", "n\n1\n2\n")
	table.want(query, sluice.Destination{Limit: 1}, "2 3", times("f", 3))
	table.want(query, sluice.Destination{}, "error: its lookups", times("f", 4))
	table.want(query, sluice.Destination{}, "2 3 6", times("f", 3), times("unused", 1))

	const total = "SELECT sum(f(n)) FROM 'e'"
	wantRows[int](t, total, "[8]", sluice.State("state"), times("f", 2))
	save(t, "e/3.csv", "n\n5\n")
	wantRows[int](t, total, "error: a lookup has changed", sluice.State("state"), times("f", 3))
	wantRows[int](t, total, "[18]", sluice.State("state"), times("f", 2))

	plan := shipped(t, "SELECT sum(abs(n)) FROM 'e'", sluice.Cut{Divisions: 1}, times("abs", 2))
	for _, options := range [][]sluice.Option{nil, {times("abs", 3)}} {
		_, err := partial(t.Context(), plan, 0, 1, options...)
		wantFault(t, err, `"abs" version "2"`)
	}
	if got := merged(t, plan, shuffled(t, plan, 1, times("abs", 2)), times("abs", 2)); !strings.HasSuffix(got[1], ":18}\n") {
		t.Errorf("got %s", got)
	}
}
