package optimize

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
)

var update = flag.Bool("update", false, "rewrite the trees in testdata")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Each pass has a file of cases, with empty lines between them. A case is a comment, a query
// on a table of 1,000 rows or those of writeShop, and then either "unchanged" or its tree before and after the pass.
func TestPasses(t *testing.T) {
	folder := must(filepath.Abs("testdata"))
	t.Chdir(t.TempDir())
	type row struct {
		ID   int64  `parquet:"id"`
		Qty  int64  `parquet:"qty"`
		Note string `parquet:"note"`
	}
	must(0, pq.WriteFile("t", make([]row, 1000)))
	writeShop()
	for i, p := range passes {
		path := filepath.Join(folder, p.name+".txt")
		cases := strings.Split(strings.TrimSpace(string(must(os.ReadFile(path)))), "\n\n")
		for c, text := range cases {
			lines := strings.SplitN(text, "\n", 3)
			cases[c] = lines[0] + "\n" + lines[1] + "\n" + describePass(t, i, lines[1])
			if cases[c] != text && !*update {
				t.Errorf("%s: got\n%s\nwant\n%s", p.name, cases[c], text)
			}
		}
		if *update {
			must(0, os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o644))
		}
	}
}

// writeShop writes 10,000 sales, of 1,000 items with 100 prices, in 10 shops.
func writeShop() {
	type sale struct {
		ID   int64 `parquet:"id"`
		Item int64 `parquet:"item"`
		Shop int64 `parquet:"shop"`
		Qty  int64 `parquet:"qty"`
	}
	type item struct {
		Item  int64  `parquet:"item"`
		Kind  string `parquet:"kind"`
		Price int64  `parquet:"price"`
	}
	type shop struct {
		Shop int64  `parquet:"shop"`
		City string `parquet:"city"`
	}
	write("sales", 10000, func(i int64) sale { return sale{i, i % 1000, i % 10, i % 7} })
	write("items", 1000, func(i int64) item { return item{Item: i, Price: i % 100} })
	type basket struct {
		Items []item `parquet:"items,list"`
	}
	write("baskets", 1, func(int64) basket { return basket{} })
	write("shops", 10, func(i int64) shop { return shop{Shop: i} })
}

func write[T any](path string, count int64, row func(int64) T) {
	var rows []T
	for i := range count {
		rows = append(rows, row(i))
	}
	must(0, pq.WriteFile(path, rows))
}

func describePass(t *testing.T, pass int, query string) string {
	options := Options{BatchRows: 10}
	before := bind(t, query)
	for _, earlier := range passes[:pass] {
		before = earlier.apply(before, options)
	}
	original := logical.Format(before, nil)
	after := logical.Format(passes[pass].apply(before, options), nil)
	if now := logical.Format(before, nil); now != original {
		t.Errorf("%s has changed its input to\n%s", passes[pass].name, now)
	}
	if after == original {
		return "unchanged"
	}
	return "-- before\n" + original + "-- after\n" + strings.TrimSpace(after)
}

func bind(t *testing.T, query string) logical.Node {
	syntax := must(sql.Parse(query))
	tables := logical.Tables{}
	for _, source := range syntax.Sources() {
		table := must(scan.Open(t.Context(), source.Paths[0], scan.Options{Formats: []scan.Format{parquet.Format}}))
		t.Cleanup(func() { table.Close() })
		tables[source] = table
	}
	return must(logical.Bind(syntax, tables, logical.Options{}))
}
