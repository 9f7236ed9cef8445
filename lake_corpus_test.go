package sluice_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// A lakeTable is an entry of the manifest of the corpus's tables.
type lakeTable struct {
	Name, Expect, Mentions string
	Steps                  []struct {
		Version  json.Number
		Snapshot json.Number
		Expected string
	}
}

func TestLakeCorpus(t *testing.T) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	corpus := filepath.Join(shared, "corpus", "tables")
	var tables []lakeTable
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(corpus, "manifest.json"))), &tables))
	if len(tables) == 0 {
		t.Fatalf("%s has no tables", corpus)
	}
	for _, table := range tables {
		t.Run(table.Name, func(t *testing.T) {
			folder := filepath.Join(corpus, table.Name)
			source := quote(filepath.Join(folder, "table"))
			if table.Expect == "refused" {
				_, err := sortedRows(t, "SELECT * FROM "+source)
				if said := strings.ReplaceAll(fmt.Sprint(err), folder, ""); !strings.Contains(strings.ToLower(said), strings.ToLower(table.Mentions)) {
					t.Errorf("got %v, want a refusal that mentions %s", err, table.Mentions)
				}
				return
			}
			expected := filepath.Join(folder, "expected.parquet")
			for _, probe := range probesOf(t, expected) {
				compareRows(t, probe, source, expected)
			}
			for _, step := range table.Steps {
				at := fmt.Sprintf("%s AT (VERSION => %s%s)", source, step.Version, step.Snapshot)
				compareRows(t, [2]string{"*"}, at, filepath.Join(folder, step.Expected))
			}
		})
	}
}

// probesOf returns the items and the conditions of queries that take a reader's short cuts.
func probesOf(t *testing.T, expected string) [][2]string {
	probes := [][2]string{{"*"}, {"count(*)"}}
	for _, field := range must(sluice.Schema(t.Context(), expected)).Fields() {
		name := `"` + strings.ReplaceAll(field.Name, `"`, `""`) + `"`
		probes = append(probes, [2]string{name}, [2]string{"*", "WHERE " + name + " IS NULL"})
		if id := field.Type.ID(); !arrow.IsInteger(id) && !slices.Contains([]arrow.Type{arrow.DECIMAL128, arrow.STRING, arrow.DATE32, arrow.TIMESTAMP}, id) {
			continue
		}
		var bounds struct{ Least, Greatest *string }
		query := fmt.Sprintf("SELECT min(%s)::VARCHAR AS least, max(%[1]s)::VARCHAR AS greatest FROM %s", name, quote(expected))
		must(0, json.Unmarshal([]byte(must(sortedRows(t, query))[0]), &bounds))
		if bounds.Least != nil {
			probes = append(probes, [2]string{fmt.Sprintf("min(%s), max(%[1]s)", name)},
				[2]string{"*", "WHERE " + name + " = " + quote(*bounds.Least)}, [2]string{"*", "WHERE " + name + " = " + quote(*bounds.Greatest)})
		}
	}
	return probes
}

func compareRows(t *testing.T, probe [2]string, source, expected string) {
	t.Helper()
	query := "SELECT " + probe[0] + " FROM " + source + " " + probe[1]
	got, err := sortedRows(t, query)
	if want := must(sortedRows(t, strings.Replace(query, source, quote(expected), 1))); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s: got %d rows, %.500s, and %v; want %d, %.500s", query, len(got), fmt.Sprint(got), err, len(want), fmt.Sprint(want))
	}
}

// sortedRows gives rows as JSON in which the order of columns, fields and a map's entries does not count.
func sortedRows(t *testing.T, query string) (rows []string, err error) {
	result, err := sluice.Query(t.Context(), query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var lines bytes.Buffer
	_, err = result.Write(t.Context(), &lines, bridge.JSONLines)
	decoder := json.NewDecoder(&lines)
	decoder.UseNumber()
	for err == nil && decoder.More() {
		var row any
		err = decoder.Decode(&row)
		rows = append(rows, string(must(json.Marshal(row))))
	}
	slices.Sort(rows)
	return rows, err
}
