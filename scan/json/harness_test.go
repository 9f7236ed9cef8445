package json

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/vector"
)

// A reading is a file's columns, as "name type, ...", and its rows as JSON arrays. A bad row is its error after a "!".
type reading struct {
	schema  *arrow.Schema
	columns string
	rows    []string
	err     error
}

func (r reading) String() string {
	parts := append([]string{r.columns}, r.rows...)
	if r.err != nil {
		parts = append(parts, "error: "+r.err.Error())
	}
	return strings.Join(parts, "; ")
}

// stream hides all but Read.
type stream struct{ io.Reader }

func read(r io.Reader, columns *arrow.Schema, sizes sizes) (result reading) {
	s, err := open(r, scan.FileOptions{Columns: columns}, sizes)
	if declined, ok := errors.AsType[*guess.Declined](err); ok {
		s, err = open(declined.Rest, scan.FileOptions{Columns: columns}, sizes)
	}
	if err != nil {
		return reading{err: err}
	}
	defer s.Close()
	var names []string
	for _, field := range s.Schema().Fields() {
		names = append(names, field.Name+" "+format.TypeName(field.Type))
	}
	result.schema, result.columns = s.Schema(), strings.Join(names, ", ")
	for chunk := scan.Chunk(nil); result.err == nil; {
		if chunk, result.err = s.Next(chunk); chunk == nil {
			break
		}
		result.err = result.add(chunk, len(names))
	}
	return result
}

func (r *reading) add(chunk scan.Chunk, width int) error {
	for {
		n, err := chunk.Advance(3)
		if fault, ok := errors.AsType[*scan.RowFault](err); ok {
			r.rows = append(r.rows, "!"+fault.Error())
			continue
		} else if n == 0 {
			return err
		}
		columns := make([]*vector.Vector, width)
		for i := 0; i < width && err == nil; i++ {
			columns[i], err = chunk.Read(i, nil)
		}
		if _, startsOver := errors.AsType[*scan.RowFault](err); err != nil && !startsOver {
			return err
		}
		for row := 0; row < n && err == nil; row++ {
			cells := make([]string, width)
			for i, v := range columns {
				cells[i] = "null"
				if !v.IsNull(row) {
					cells[i] = string(format.JSON(v.Type)(nil, v, row))
				}
			}
			r.rows = append(r.rows, "["+strings.Join(cells, ",")+"]")
		}
	}
}

// An example is a file and what it reads as. In want, "..." stands for any text.
type example struct {
	text, want string
	columns    string
	sampled    bool // whether only its first line is
}

// check reads each example as a file and as a stream, in blocks of several sizes.
func check(t *testing.T, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			var columns *arrow.Schema
			if e.columns != "" {
				var err error
				if columns, err = expr.ParseColumns(e.columns); err != nil {
					t.Fatal(err)
				}
			}
			for _, block := range []int{1, 7, usualSizes.block} {
				sizes := sizes{block, usualSizes.sample, 0}
				if e.sampled {
					sizes.sample = strings.Index(e.text, "\n")
				}
				for _, r := range []io.Reader{strings.NewReader(e.text), stream{bytes.NewReader([]byte(e.text))}} {
					if got := read(r, columns, sizes).String(); !matches(got, e.want) {
						t.Fatalf("in blocks of %d\ngot  %s\nwant %s", block, got, e.want)
					}
				}
			}
		})
	}
}

func matches(got, want string) bool {
	parts := strings.Split(want, "...")
	got, ok := strings.CutPrefix(got, parts[0])
	for _, part := range parts[1:] {
		if !ok || part == "" {
			return ok
		}
		_, got, ok = strings.Cut(got, part)
	}
	return ok && got == ""
}
