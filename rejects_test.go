package sluice_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
)

// rejectsIn gives the number of each line in a file of rejects, with its text or its column and values.
func rejectsIn(path string) string {
	var rows []string
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		var r struct {
			Row          int
			Text, Column string
			Values       json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return err.Error()
		}
		rows = append(rows, fmt.Sprint(r.Row, " ", r.Text, r.Column, string(r.Values)))
	}
	return strings.Join(rows, "; ")
}

func TestAQueryPutsItsBadRowsAside(t *testing.T) {
	input := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(input, []byte("k,v\na,1\na,2,extra\nb,x\nb,100\nb,101\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ query, rows, rejects string }{
		{"SELECT k, v::int FROM t", "a,1 b,100 b,101", `2 a,2,extra; 3 {"k":"b","v":"x"}`},
		{"SELECT k FROM t WHERE v::int > 1", "b b", `1 a,2,extra; 2 {"k":"b","v":"x"}`},
		{"SELECT k, sum(v::int) FROM t GROUP BY k", "a,1 b,201", `1 a,2,extra; 2 {"k":"b","v":"x"}`},
		{"SELECT k FROM t ORDER BY v::int DESC LIMIT 1", "b", `1 a,2,extra; 2 {"k":"b","v":"x"}`},
		{"SELECT k, v::int FROM t LIMIT 2", "a,1 b,100", `2 a,2,extra; 3 {"k":"b","v":"x"}`},
		{"SELECT k, v FROM t LIMIT 2", "a,1 b,x", `2 a,2,extra`},
		{"SELECT k, v::int FROM t LIMIT 1 OFFSET 2", "b,101", `1 a,2,extra; 2 {"k":"b","v":"x"}`},
		{"SELECT sum(v::int) FROM (FROM t LIMIT 3)", "101", `1 a,2,extra; 2 {"v":"x"}`},
		{"SELECT DISTINCT k FROM t", "a b", `1 a,2,extra`},
		{"SELECT k, sum(try(v::int))::tinyint AS n FROM t GROUP BY k", "a,1", `1 a,2,extra; 2 {"k":"b","sum(try(CAST(v AS INTEGER)))":201}`},
		{"SELECT count(*) // 0 FROM t", "", `1 a,2,extra; 2 {"count_star()":4}`},
	} {
		path := filepath.Join(t.TempDir(), "rejects")
		options := []sluice.Option{sluice.Columns(must(expr.ParseColumns("k text, v text"))), sluice.Rejects(2, path)}
		for range 2 { // the second run replaces the lines of the first
			if got := printed(t, c.query, input, options...); got != c.rows || rejectsIn(path) != c.rejects {
				t.Errorf("%s: got %q and the rejects %s, want %q and %s", c.query, got, rejectsIn(path), c.rows, c.rejects)
			}
		}
		got := printed(t, c.query, input, options[0], sluice.Rejects(1, path))
		if strings.Contains(c.rejects, ";") && !strings.Contains(got, "more than 1 bad rows") {
			t.Errorf("%s: past the limit, got %q", c.query, got)
		}
	}
	for path, want := range map[string]string{input: "one that the query reads", "": "needs --rejects"} {
		if got := printed(t, "SELECT k FROM t", input, sluice.Rejects(9, path)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALimitRejectsTheBadRowsBeforeItsEnd(t *testing.T) {
	input := filepath.Join(t.TempDir(), "in.json")
	if err := os.WriteFile(input, []byte(strings.Repeat("oops\n"+strings.Repeat("{\"a\":1}\n", 20_000), 10)), 0o600); err != nil {
		t.Fatal(err)
	}
	for limit, want := range map[int]string{1: "1 oops", 20_000: "1 oops", 60_001: "1 oops; 20002 oops; 40003 oops; 60004 oops"} {
		path := filepath.Join(t.TempDir(), "rejects")
		query := fmt.Sprintf("FROM read_json('%s') LIMIT %d", input, limit)
		result := must(sluice.Query(t.Context(), query, sluice.Rejects(4, path), sluice.Threads(4)))
		rows := 0
		for _, err := range sluice.Rows[int](t.Context(), result) {
			rows += must(1, err)
		}
		if must(0, result.Close()); rows != limit || rejectsIn(path) != want {
			t.Fatalf("LIMIT %d: %d rows and the rejects %s, want %s", limit, rows, rejectsIn(path), want)
		}
	}
}

func TestARowThatAnOutputRefusesIsABadRow(t *testing.T) {
	type row struct{ A, B string }
	rows := make([]row, 10_000)
	rows[0].B, rows[5].B, rows[6].A, rows[9999].A = "\xff", "\xff", "\xfe", "\xfe"
	input, path := filepath.Join(t.TempDir(), "in.parquet"), filepath.Join(t.TempDir(), "rejects")
	if err := parquet.WriteFile(input, rows); err != nil {
		t.Fatal(err)
	}
	result := must(sluice.Query(t.Context(), "SELECT * FROM "+quote(input), sluice.Rejects(4, path)))
	defer result.Close()
	check := func(way string, good int64) {
		const want = `1 B{"A":"","B":"\\xFF"}; 6 B{"A":"","B":"\\xFF"}; 7 A{"A":"\\xFE","B":""}; 10000 A{"A":"\\xFE","B":""}`
		if good != 9996 || result.Rejected() != 4 || rejectsIn(path) != want {
			t.Errorf("%s: %d good rows, and the rejects %s", way, good, rejectsIn(path))
		}
	}
	var out strings.Builder
	check("CSV", must(result.Write(t.Context(), &out, bridge.CSV)))
	check("the lines of CSV", int64(strings.Count(out.String(), "\n")-1))
	check("Arrow", must(result.WriteFile(t.Context(), filepath.Join(t.TempDir(), "out"), bridge.ArrowFile)))
	records, good := must(result.Records(t.Context())), int64(0)
	for records.Next() {
		good += records.Record().NumRows()
	}
	records.Release()
	check("records", good)
}

func TestARowThatAStructCannotTakeIsABadRow(t *testing.T) {
	from, _ := writeSales(t, 1)
	path := filepath.Join(t.TempDir(), "rejects")
	result := must(sluice.Query(t.Context(), "SELECT mode "+from, sluice.Rejects(1, path)))
	defer result.Close()
	var got string
	for row, err := range sluice.Rows[struct{ Mode string }](t.Context(), result) {
		got += must(row, err).Mode + " "
	}
	if got != "AIR RAIL AIR " || rejectsIn(path) != `3 mode{"mode":null}` {
		t.Errorf("got %s and the rejects %s, want AIR RAIL AIR and row 3", got, rejectsIn(path))
	}
}
