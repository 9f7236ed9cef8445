package delta_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/sql"
)

type corpusTable struct {
	Name, Mentions string
	Steps          []struct {
		Version  int
		Expected string
	}
}

func TestCorpus(t *testing.T) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	var tables []corpusTable
	corpus := filepath.Join(shared, "corpus", "tables")
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(corpus, "manifest.json"))), &tables))
	tables = slices.DeleteFunc(tables, func(table corpusTable) bool { return !strings.HasPrefix(table.Name, "delta/") })
	if len(tables) == 0 {
		t.Fatalf("%s has no tables", corpus)
	}
	for _, table := range tables {
		t.Run(table.Name, func(t *testing.T) {
			folder := filepath.Join(corpus, table.Name)
			if table.Mentions != "" {
				want(t, folder+"/table", "SELECT * FROM t", "error: "+table.Mentions)
				return
			}
			probe(t, sql.Quote(folder+"/table"), filepath.Join(folder, "expected.parquet"))
			for _, step := range table.Steps {
				probe(t, fmt.Sprintf("%s AT (VERSION => %d)", sql.Quote(folder+"/table"), step.Version), filepath.Join(folder, step.Expected))
			}
		})
	}
}

// probe asks a table and the file of its rows for all rows, a count, each column, and the rows at each bound.
func probe(t *testing.T, table, expected string) {
	sorted := func(query string) []string {
		answer, _ := ask(t, expected, query)
		if strings.HasPrefix(answer, "error: ") {
			t.Fatalf("%s: %s", query, answer)
		}
		return slices.Sorted(strings.SplitSeq(answer, " | "))
	}
	same := func(columns, filter string) {
		query := "SELECT " + columns + " FROM " + table + filter
		if got, want := sorted(query), sorted("SELECT "+columns+" FROM t"+filter); !slices.Equal(got, want) {
			t.Errorf("%s\n got %.500s\nwant %.500s", query, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	fields := must(sluice.Schema(t.Context(), expected)).Fields()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = `"` + field.Name + `"`
	}
	all := strings.Join(names, ", ")
	same(all, "")
	same("count(*)", "")
	for i, name := range names {
		same(name, "")
		same(all, " WHERE "+name+" IS NULL")
		if _, isNested := fields[i].Type.(arrow.NestedType); isNested {
			continue
		}
		for _, bound := range []string{"min", "max"} {
			same(bound+"("+name+")", "")
			if text := sorted(fmt.Sprintf("SELECT %s(%s) FROM t", bound, name))[0]; text != "" {
				same(all, " WHERE "+name+" = "+sql.Quote(text))
			}
		}
	}
}
