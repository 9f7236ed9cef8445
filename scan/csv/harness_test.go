package csv

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
)

// A reading is a file as text: "name type, ...", and rows of cells between bars.
type reading struct {
	columns string
	rows    []string
	notices []string
	err     error // the first in row order
}

// stream hides all but Read.
type stream struct{ io.Reader }

func read(r io.Reader, options scan.FileOptions, sizes sizes, workers int) (result reading) {
	options.Notify = func(notice string) { result.notices = append(result.notices, notice) }
	s, err := open(r, options, sizes)
	if err != nil {
		return reading{err: err}
	}
	defer s.Close()
	var columns []string
	for _, field := range s.Schema().Fields() {
		columns = append(columns, field.Name+" "+format.TypeName(field.Type))
	}
	result.columns = strings.Join(columns, ", ")
	var dealing sync.Mutex
	var parts []*reading
	next := func(used scan.Chunk) (scan.Chunk, *reading) {
		dealing.Lock()
		defer dealing.Unlock()
		chunk, err := s.Next(used)
		parts = append(parts, &reading{err: err})
		return chunk, parts[len(parts)-1]
	}
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for chunk, part := next(nil); chunk != nil; chunk, part = next(chunk) {
				if part.rows, part.err = readChunk(chunk, len(columns)); part.err != nil {
					return
				}
			}
		})
	}
	all.Wait()
	for _, part := range parts {
		result.rows = append(result.rows, part.rows...)
		if part.err != nil {
			return reading{err: part.err}
		}
	}
	return result
}

func readChunk(chunk scan.Chunk, columns int) (rows []string, err error) {
	for {
		n, err := chunk.Advance(100)
		if n == 0 {
			return rows, err
		}
		cells := make([][]string, n)
		for column := range columns {
			v, err := chunk.Read(column, nil)
			if err != nil {
				return nil, err
			}
			for row := range n {
				cell := "NULL"
				if !v.IsNull(row) {
					cell = string(format.For(v.Type)(nil, v, row))
				}
				cells[row] = append(cells[row], cell)
			}
		}
		for _, row := range cells {
			rows = append(rows, strings.Join(row, "|"))
		}
	}
}

func (r reading) String() string {
	if r.err != nil {
		return "error: " + r.err.Error()
	}
	return strings.Join(append([]string{r.columns}, r.rows...), "; ")
}

// An example is a file and what it reads as, or a part of its error.
type example struct {
	name, text string
	options    scan.TextOptions
	columns    string
	want       string
	wantError  string
	wantNotice string
}

// check reads each example as a file and as a stream, in blocks of several sizes.
func check(t *testing.T, examples ...example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			options := scan.FileOptions{Text: e.options}
			if e.columns != "" {
				var err error
				if options.Columns, err = expr.ParseColumns(e.columns); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range []int{1, 7, usualSizes.block} {
				for _, r := range []io.Reader{strings.NewReader(e.text), stream{bytes.NewReader([]byte(e.text))}} {
					e.judge(t, read(r, options, sizes{block, usualSizes.sample, usualSizes.probe}, 2))
				}
			}
		})
	}
}

func (e example) judge(t *testing.T, got reading) {
	t.Helper()
	switch notices := strings.Join(got.notices, "\n"); {
	case e.wantError != "":
		if got.err == nil || !strings.Contains(got.err.Error(), e.wantError) {
			t.Fatalf("got %s\nwant an error with %s", got, e.wantError)
		}
	case got.String() != e.want:
		t.Fatalf("got  %s\nwant %s", got, e.want)
	case !strings.Contains(notices, e.wantNotice) || e.wantNotice == "" && notices != "":
		t.Fatalf("notices %q, want %q", notices, e.wantNotice)
	}
}
