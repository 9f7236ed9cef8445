package sluice_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/scenario"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// The host's zone must not matter, so all tests here run in an odd one.
func init() { time.Local = time.FixedZone("odd", (12*60+45)*60) }

// TestScenarios runs the files in testdata, whose form package scenario describes.
func TestScenarios(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			for _, table := range must(scenario.Read(path)) {
				for name, options := range settingsFor(t, table) {
					for _, s := range table.Scenarios {
						lines, err := linesOf(t.Context(), s.Query, append(options, sluice.Source("t", "t"))...)
						if !s.Accepts(lines) && (s.Error == "" || err == nil || !strings.Contains(err.Error(), s.Error)) {
							t.Errorf("%s: %s\n%s\n%v", name, s.Query, strings.Join(lines, "\n"), err)
						}
					}
				}
			}
		})
	}
}

// settingsFor returns ways to store a table as t, and to query it.
func settingsFor(t *testing.T, table *scenario.Table) map[string][]sluice.Option {
	whole, scattered := fstest.MapFS{"t": asParquet(t, table.Columns, table.Rows)}, fstest.MapFS{}
	for i := range table.Rows {
		scattered[fmt.Sprintf("t/%03d", i)] = asParquet(t, table.Columns, table.Rows[i:i+1])
	}
	return map[string][]sluice.Option{
		"CSV":             asCSV(table.Columns, table.Rows),
		"Parquet":         {sluice.FS(whole), sluice.Threads(1)},
		"no pruning":      {sluice.FS(scattered), sluice.NoPruning()},
		"a file for each": {sluice.FS(scattered), sluice.Threads(4)},
		"spilling":        {sluice.FS(scattered), sluice.Memory(1), sluice.TempDir(t.TempDir())},
	}
}

func asCSV(columns string, rows [][]string) []sluice.Option {
	var text []byte
	for _, row := range rows {
		text = append(text, strings.ReplaceAll(strings.Join(row, "|"), "''", `""`)+"\n"...)
	}
	return []sluice.Option{
		sluice.FS(fstest.MapFS{"t": {Data: text}}), sluice.Columns(must(expr.ParseColumns(columns))),
		sluice.Text(scan.TextOptions{Delimiter: '|', Header: scan.WithoutHeader, Nulls: []string{"NULL"}}),
	}
}

func asParquet(t *testing.T, columns string, rows [][]string) *fstest.MapFile {
	result := must(sluice.Query(t.Context(), "SELECT * FROM 't'", asCSV(columns, rows)...))
	defer result.Close()
	var file bytes.Buffer
	format := parquet.Format
	if strings.Contains(columns, "INTERVAL") { // of which Parquet holds only some
		format = bridge.ArrowFile
	}
	must(result.Write(t.Context(), &file, format))
	return &fstest.MapFile{Data: file.Bytes()}
}

func linesOf(ctx context.Context, query string, options ...sluice.Option) ([]string, error) {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		if !errors.As(err, new(*expr.Error)) {
			return nil, fmt.Errorf("a fault in a query has the type %T", err)
		}
		return nil, err
	}
	defer result.Close()
	fields, cells := result.Schema().Fields(), make([]string, result.Schema().NumFields())
	for i, field := range fields {
		cells[i] = field.Name
	}
	lines := []string{scenario.Line(cells)}
	buffers := make([]vector.Buffer, len(fields))
	err = vector.Drain(ctx, must(result.Stream()), func(batch *vector.Batch) error {
		for row := range batch.Len {
			for i, column := range batch.Columns {
				cells[i] = "NULL"
				if column.Scalar(row) != nil {
					cells[i] = string(format.For(format.TypeOf(fields[i]))(nil, buffers[i].Flatten(column), row))
				}
			}
			lines = append(lines, scenario.Line(cells))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lines, nil
}
