package sluice_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// onDay is noon on a day of January 2030.
func onDay(day int) sluice.Option { return sluice.At(time.Date(2030, 1, day, 12, 0, 0, 0, time.UTC)) }

func (table typedTable) loadOn(t *testing.T, day int, limit int64, query string, options ...sluice.Option) bridge.Report {
	t.Helper()
	to := table.to
	to.Limit = limit
	report, err := sluice.Load(t.Context(), query, to, append(options, onDay(day))...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

const byDay = "SELECT group_concat(n || '@' || day, ' ') FROM (SELECT * FROM t ORDER BY day, n)"

func TestALoadKeepsItsTimeAndALaterOneIsTheSameJob(t *testing.T) {
	for name, query := range map[string]string{
		"plain":   "SELECT n, day(now()) AS day FROM 'in'",
		"nested":  "SELECT * FROM (SELECT n, day(current_date) AS day FROM 'in' UNION ALL SELECT 0, 0 FROM 'in') WHERE n > 0",
		"a state": "SELECT n, day(today()) AS day FROM 'in'",
	} {
		t.Run(name, func(t *testing.T) {
			table := typedSQLite(t, "n integer, day integer")
			var options []sluice.Option
			if name == "a state" {
				options = append(options, sluice.State("state"))
			}
			saveText("in/a", "n\n1\n2\n")
			table.loadOn(t, 1, 1, query, options...)
			table.loadOn(t, 2, 0, query, options...)
			table.loadOn(t, 3, 0, query, options...)
			saveText("in/b", "n\n3\n")
			table.loadOn(t, 4, 0, query, options...)
			table.Want(t, byDay, "1@1 2@1 3@4")
		})
	}
}

func TestATokenCarriesTheTime(t *testing.T) {
	const query = "SELECT n, day(now()) AS day FROM 'in' WHERE n <= day(now()) + 1"
	for _, noProgress := range []bool{false, true} {
		table := typedSQLite(t, "n integer, day integer")
		saveText("in/a", "n\n1\n2\n3\n")
		table.to.NoProgress = noProgress
		table.to.Token = table.loadOn(t, 1, 1, query).Token
		table.loadOn(t, 2, 1, query)
		table.Want(t, byDay, "1@1 2@1")
	}
}

func TestTheTimeInAFilterCountsAsAParameter(t *testing.T) {
	for _, rows := range []string{
		"'in' WHERE n // 10 = day(current_date)",
		"'in' WHERE n // 10 = (SELECT day(now()))",
		"'in' WHERE n // 10 IN (SELECT day(now()))",
		"'in' JOIN (VALUES (day(now()))) v(d) ON n // 10 = d",
		"'in' JOIN range(day(now()), day(now()) + 1) v(d) ON n // 10 = d",
		"(SELECT n, n // 10 - day(now()) AS age FROM 'in') WHERE age = 0",
	} {
		t.Run(rows, func(t *testing.T) {
			table := typedSQLite(t, "n integer, day integer, at text")
			query := "SELECT n, day(now()) AS day, now()::varchar AS at FROM " + rows
			saveText("in/a", "n\n10\n11\n20\n30\n40\n")
			table.loadOn(t, 1, 1, query)
			if report := table.loadOn(t, 2, 0, query); report.RowsLoaded != 2 {
				t.Errorf("loaded %d rows, want one of each day", report.RowsLoaded)
			}
			later := sluice.At(time.Date(2030, 1, 2, 18, 0, 0, 0, time.UTC))
			if report, err := sluice.Load(t.Context(), query, table.to, later); !report.AlreadyLoaded {
				t.Errorf("the same day is another job: %v", err)
			}
			table.loadOn(t, 3, 0, query)
			table.Want(t, byDay, "10@1 11@1 20@2 30@3")
		})
	}
}

func TestAFilterOnTheMomentIsOnlyFinished(t *testing.T) {
	const query = "SELECT n, day(now()) AS day FROM 'in' WHERE at < now()"
	table := typedSQLite(t, "n integer, day integer")
	saveText("in/a", "n,at\n1,2030-01-01 00:00:00\n2,2030-01-01 01:00:00\n3,2030-01-02 00:00:00\n")
	table.loadOn(t, 1, 1, query)
	table.loadOn(t, 2, 0, query)
	table.Want(t, byDay, "1@1 2@1")
}

func TestAStateRefusesTheTimeOnlyWhereItWouldGoStale(t *testing.T) {
	t.Chdir(t.TempDir())
	saveText("in/a", "k,d\n1,2030-01-01\n")
	for query, want := range map[string]string{
		"SELECT k FROM 'in' WHERE d < current_date":                                   "a filter cannot read",
		"SELECT count(*) FROM 'in' WHERE d < (SELECT today())":                        "a filter cannot read",
		"SELECT count(*) FILTER (d < current_date) FROM 'in'":                         "keys and aggregates",
		"SELECT at, count(*) FROM (SELECT now() AS at FROM 'in') GROUP BY at":         "keys and aggregates",
		"SELECT k, current_date - max(d) FROM 'in' GROUP BY k":                        "needs --emit all",
		"SELECT k, count(*), now() FROM (SELECT *, now() AS at FROM 'in') GROUP BY k": "",
	} {
		_, err := linesOf(t.Context(), query, sluice.State(t.TempDir()))
		if want != "" {
			wantFault(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
	const ages = "SELECT current_date - max(d) AS age FROM 'in' GROUP BY k HAVING max(d) < current_date"
	for day, want := range []string{"1", "2"} {
		if got := must(linesOf(t.Context(), ages, sluice.State("state"), sluice.EmitAll(), onDay(day+2))); got[1] != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAPlanFixesItsTime(t *testing.T) {
	t.Chdir(t.TempDir())
	saveText("in/a", "n\n1\n2\n")
	planned := must(sluice.NewPlan(t.Context(), "SELECT n, now() AS at FROM 'in' WHERE n = day(now())", sluice.Cut{}, onDay(2)))
	var plan sluice.Plan
	must(0, json.Unmarshal(must(json.Marshal(planned)), &plan))
	division := must(plan.Merge(t.Context(), 0, nil))
	defer division.Close()
	for row, err := range sluice.Rows[struct {
		N  int
		At time.Time
	}](t.Context(), division.Result) {
		if err != nil || row.N != 2 || row.At.Year() != 2030 {
			t.Errorf("got %v, %v", row, err)
		}
		return
	}
	t.Error("got no row")
}
