package sluice_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// eachCorpusFile runs test for each file in the manifests of the shared corpus.
func eachCorpusFile(t *testing.T, test func(t *testing.T, path, shape string)) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	manifests := must(filepath.Glob(filepath.Join(shared, "corpus", "*", "manifest.tsv")))
	if len(manifests) == 0 {
		t.Fatalf("%s has no corpus", shared)
	}
	for _, manifest := range manifests {
		lines := csv.NewReader(strings.NewReader(string(must(os.ReadFile(manifest)))))
		lines.Comma, lines.LazyQuotes = '\t', true
		for _, entry := range must(lines.ReadAll())[1:] {
			t.Run(entry[0], func(t *testing.T) { test(t, filepath.Join(filepath.Dir(manifest), entry[0]), entry[2]) })
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// A content is the type and the values, as text, of each column by name.
type content map[string][]string

func (c content) declare(schema *arrow.Schema) {
	for _, field := range schema.Fields() {
		c[field.Name] = []string{describe(field.Type)}
	}
}

// describe prints a type, with whether its fields may be NULL.
func describe(t arrow.DataType) string {
	text := t.String()
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			text += fmt.Sprintf(" (%t %s)", field.Nullable, describe(field.Type))
		}
	}
	return text
}

func (c content) add(record arrow.Record) {
	for i, column := range record.Columns() {
		if name := record.ColumnName(i); c[name] != nil {
			v := must(vector.FromArrow(column))
			for row := range v.Len {
				c[name] = append(c[name], fmt.Sprint(v.Scalar(row)))
			}
		}
	}
}

func expectedContent(path string) content {
	file := must(os.Open(path + ".expected.arrow"))
	defer file.Close()
	reader := must(ipc.NewFileReader(file))
	defer reader.Close()
	c := content{}
	c.declare(reader.Schema())
	for i := range reader.NumRecords() {
		c.add(must(reader.Record(i)))
	}
	return c
}

func readContent(t *testing.T, query string) (content, error) {
	result, err := sluice.Query(t.Context(), query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var records array.RecordReader
	if records, err = result.Records(t.Context()); err != nil {
		return nil, err
	}
	defer records.Release()
	c := content{}
	for c.declare(records.Schema()); records.Next(); {
		c.add(records.Record())
	}
	return c, records.Err()
}

// itemsFor selects all columns. The corpus has the decimals of Hive 0.11 cut to six places.
func itemsFor(t *testing.T, path string, want content) string {
	schema, err := sluice.Schema(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range schema.Fields() {
		if f.Type.String() == "decimal(38, 18)" && want[f.Name][0] == "decimal(38, 6)" {
			return fmt.Sprintf("* EXCLUDE (%s), trunc(%[1]s, 6)::decimal(38,6) AS %[1]s", f.Name)
		}
	}
	return "*"
}

func TestCorpus(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, path, shape string) {
		if shape == "refuse" {
			_, err := readContent(t, "SELECT * FROM "+quote(path))
			if named, ok := errors.AsType[*scan.Error](err); !ok || named.Path != path {
				t.Fatalf("got %v, want a refusal that names the file", err)
			}
			return
		}
		want := expectedContent(path)
		got, err := readContent(t, "SELECT "+itemsFor(t, path, want)+" FROM "+quote(path))
		if err != nil {
			t.Fatal(err)
		}
		if len(got) != len(want) {
			t.Fatalf("got %d columns, want %d", len(got), len(want))
		}
		for name, values := range want {
			if len(got[name]) != len(values) {
				t.Fatalf("column %s has %d rows, want %d", name, len(got[name])-1, len(values)-1)
			}
			for line, value := range values {
				if got[name][line] != value {
					t.Fatalf("column %s, row %d: got %s, want %s", name, line, got[name][line], value)
				}
			}
		}
	})
}

func TestTruncatedCorpusFilesAreRefusedByName(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, path, _ string) {
		whole, cut := must(os.ReadFile(path)), filepath.Join(t.TempDir(), "cut")
		for _, size := range []int{1, 3, 4, 11, len(whole) / 2, len(whole) - 9, len(whole) - 1} {
			if err := os.WriteFile(cut, whole[:max(min(size, len(whole)-1), 0)], 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := readContent(t, "SELECT * FROM "+quote(cut))
			if _, ok := errors.AsType[*scan.Error](err); !ok || !strings.HasPrefix(err.Error(), cut) || strings.Contains(err.Error(), "\n") {
				t.Errorf("cut to %d bytes: got %v, want one line that names the file", size, err)
			}
		}
	})
}
