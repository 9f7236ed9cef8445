package sluice_test

import (
	"bytes"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

func writtenAs(t *testing.T, query string, format bridge.Format) (sluice.Option, error) {
	result := must(sluice.Query(t.Context(), query))
	defer result.Close()
	var file bytes.Buffer
	_, err := result.Write(t.Context(), &file, format)
	return sluice.FS(fstest.MapFS{"t": {Data: file.Bytes()}}), err
}

func TestIntervalsReadBack(t *testing.T) {
	const query = "SELECT x::interval AS x FROM (VALUES ('1 year 2 days 03:00:00.25'), (NULL), ('100 hours'), ('0 s')) v(x)"
	want := must(linesOf(t.Context(), query))
	declared := sluice.Columns(must(expr.ParseColumns("x interval")))
	for name, format := range map[string]bridge.Format{"parquet": parquet.Format, "arrow": bridge.ArrowFile, "csv": bridge.CSV, "json": bridge.JSONLines} {
		got, err := linesOf(t.Context(), "SELECT x * 1 AS x FROM 't'", must(writtenAs(t, query, format)), declared)
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, want)
		}
	}
	long := must(writtenAs(t, "SELECT [to_hours(2401)] AS x", parquet.Format))
	if got := must(linesOf(t.Context(), "SELECT x[1] FROM 't'", long)); got[1] != "100 days 01:00:00" {
		t.Errorf("got %q", got)
	}
	for _, misfit := range []string{"to_days(-1)", "to_microseconds(1)", "{'a': [INTERVAL '1 day -1 hour']}"} {
		_, err := writtenAs(t, "SELECT "+misfit, parquet.Format)
		wantFault(t, err, "does not fit Parquet's intervals")
	}
}

func TestNanosecondsOfADurationAreDroppedOnlyIfAsked(t *testing.T) {
	path := arrowFileOf(t, schemaOf(arrow.Field{Name: "x", Type: arrow.FixedWidthTypes.Duration_ns}), `[{"x": "-1500ns"}]`)
	_, err := linesOf(t.Context(), "SELECT x FROM "+quote(path))
	wantFault(t, err, "--timestamps us")
	if got := printed(t, "SELECT x FROM t", path, sluice.Timestamps(scan.MicrosecondTimestamps)); got != "-00:00:00.000001" {
		t.Errorf("got %s", got)
	}
}

func TestIntervalsAddUpInAState(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "SELECT sum(x::interval) AS s, avg(x::interval) AS a FROM 'in'"
	saveText("in/a", "x\n1 month 23 hours\n")
	must(linesOf(t.Context(), query, sluice.State("state")))
	saveText("in/b", "x\n-1 day 2 hours\n")
	if got := must(linesOf(t.Context(), query, sluice.State("state"))); got[1] != "1 month -1 day 25:00:00 | 15 days 00:30:00" {
		t.Errorf("got %q", got)
	}
	_, err := linesOf(t.Context(), "SELECT sum(to_years(200000)) FROM range(2)")
	wantFault(t, err, "too long for an interval")
}

func TestAnIntervalWithoutMonthsIsADuration(t *testing.T) {
	result := must(sluice.Query(t.Context(), "SELECT INTERVAL '1 day 1 s' AS x UNION ALL SELECT INTERVAL 1 MONTH", sluice.Threads(1)))
	defer result.Close()
	var failure error
	for row, err := range sluice.Rows[struct{ X time.Duration }](t.Context(), result) {
		if failure = err; err == nil && row.X != 24*time.Hour+time.Second {
			t.Errorf("got %v", row.X)
		}
	}
	wantFault(t, failure, "1 month does not fit time.Duration")
}
