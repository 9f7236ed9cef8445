// Package spark_test times the Spark driver beside Spark SQL. docs/spark.md has the command.
package spark_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/internal/testserver/sparktest"
)

var cases = []struct {
	name   string
	file   *string
	copies *int
	query  string // with %s for its FROM
	// compared gives the columns of both engines' results the same types.
	compared  string
	tolerance float64
}{{
	name:   "tpch-q1",
	file:   flag.String("lineitem", "", "TPC-H's lineitem, as a Parquet file"),
	copies: flag.Int("lineitem-copies", 1, "how many links to it make the table"),
	query: `SELECT l_returnflag, l_linestatus, sum(l_quantity) AS qty, sum(l_extendedprice) AS base,
		sum(l_extendedprice * (1 - l_discount)) AS discounted,
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge,
		avg(l_quantity) AS avg_qty, avg(l_extendedprice) AS avg_price, avg(l_discount) AS avg_disc, count(*) AS n
		%s WHERE l_shipdate <= DATE '1998-09-02' GROUP BY l_returnflag, l_linestatus`,
	compared: `l_returnflag, l_linestatus, qty::decimal(38,6), base::decimal(38,6), discounted::decimal(38,6),
		charge::decimal(38,6), avg_qty::double, avg_price::double, avg_disc::double, n`,
	tolerance: 2e-5, // Spark rounds these means to six places
}, {
	name:      "h2o-q3",
	file:      flag.String("h2o", "", "the table of H2O's group-by benchmark, as a Parquet file"),
	copies:    flag.Int("h2o-copies", 1, "how many links to it make the table"),
	query:     "SELECT id3, sum(v1) AS s1, avg(v3) AS a3 %s GROUP BY id3",
	compared:  "*",
	tolerance: 1e-9,
}}

// BenchmarkDriver has each engine write a query's result as Parquet, and compares the two.
func BenchmarkDriver(b *testing.B) {
	for _, c := range cases {
		b.Run(c.name, func(b *testing.B) {
			if *c.file == "" {
				b.Skip("it needs the path of its table")
			}
			binary, table := sparktest.Build(b), b.TempDir()
			for i := range *c.copies {
				if err := os.Link(*c.file, fmt.Sprint(table, "/", i, ".parquet")); err != nil {
					b.Fatalf("%v; set TMPDIR to a folder on the same disk", err)
				}
			}
			for b.Loop() {
				ours, theirs := filepath.Join(b.TempDir(), "sluice"), filepath.Join(b.TempDir(), "sql")
				whole, tasks := submit(b, "sluice", "../../integrations/spark/sluice_spark.py",
					"--sluice", binary, "--output", ours, fmt.Sprintf(c.query, dataset.From(table)))
				sqlWhole, sqlTasks := submit(b, "sql", "spark_sql.py", table, theirs, fmt.Sprintf(c.query, "FROM t"))
				b.ReportMetric(sqlWhole/whole, "x-whole")
				b.ReportMetric(sqlTasks/tasks, "x-tasks")
				free := answer.Freedom{AnyOrder: true, Tolerance: c.tolerance}
				if err := answer.Compare(result(b, c.compared, ours), result(b, c.compared, theirs), free); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// submit reports the seconds of an application, and those from its first task's start to its last one's end.
func submit(b *testing.B, engine string, args ...string) (whole, tasks float64) {
	cluster, start := sparktest.New(b), time.Now()
	if output, err := cluster.Submit(args...).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	whole = time.Since(start).Seconds()
	var times []float64
	for _, match := range regexp.MustCompile(`"(?:Launch|Finish) Time":([1-9]\d*)`).FindAllSubmatch(cluster.Events(b), -1) {
		milliseconds, _ := strconv.ParseFloat(string(match[1]), 64)
		times = append(times, milliseconds/1000)
	}
	tasks = slices.Max(times) - slices.Min(times)
	b.ReportMetric(whole, engine+"-whole-s")
	b.ReportMetric(tasks, engine+"-tasks-s")
	return whole, tasks
}

func result(b *testing.B, columns, folder string) *answer.Answer {
	rows, err := sluice.Query(b.Context(), "SELECT "+columns+" "+dataset.From(folder))
	if err != nil {
		b.Fatal(err)
	}
	defer rows.Close()
	records, err := rows.Records(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	all, err := answer.Records(b.Context(), records)
	if err != nil || len(all.Rows) == 0 {
		b.Fatalf("%s has no rows: %v", folder, err)
	}
	return all
}
