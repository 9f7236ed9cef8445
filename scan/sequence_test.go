package scan_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/orc"
	"github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

// lines is a sequence of one column: its name, and then a number on each line.
type lines struct {
	*bufio.Scanner
	name string
}

var linesFormat = scan.Format{
	Name: "Lines", GuessesTypes: true,
	Recognize: func([]byte) bool { return true },
	OpenSequence: func(r io.Reader, _ scan.FileOptions) (scan.Sequence, error) {
		s := bufio.NewScanner(r)
		s.Scan()
		return lines{s, s.Text()}, s.Err()
	},
}

func (l lines) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: l.name, Type: arrow.PrimitiveTypes.Int64}}, nil)
}

func (l lines) Next(scan.Chunk) (scan.Chunk, error) {
	c := new(linesChunk)
	for len(c.left) < 20_000 && l.Scan() {
		n, _ := strconv.ParseInt(strings.TrimSpace(l.Text()), 10, 64)
		c.left = append(c.left, n)
	}
	if len(c.left) == 0 || l.Err() != nil {
		return nil, l.Err()
	}
	return c, nil
}

func (lines) Close() {}

type linesChunk struct {
	batch, left []int64
	all, picked vector.Buffer
}

func (c *linesChunk) Advance(limit int) (int, error) {
	n := min(limit, len(c.left))
	c.batch, c.left = c.left[:n], c.left[n:]
	return n, nil
}

func (c *linesChunk) Read(_ int, picked *vector.Selection) (*vector.Vector, error) {
	v := c.all.Flat(arrow.PrimitiveTypes.Int64, len(c.batch))
	copy(vector.Values[int64](v), c.batch)
	return c.picked.Select(v, picked), nil
}

func numberLines(rows int) string {
	text := []byte("n\n")
	for n := range rows {
		text = fmt.Appendln(text, n)
	}
	return string(text)
}

var testFormats = []scan.Format{parquet.Format, orc.Format, linesFormat}

func openTable(t *testing.T, path string, options scan.Options) *scan.Table {
	options.Formats = testFormats
	table := must(scan.Open(t.Context(), path, options))
	t.Cleanup(func() { _ = table.Close() })
	return table
}

func inFiles(f files) scan.Options {
	return scan.Options{Formats: testFormats, Stores: map[string]scan.Store{"": scan.FS(f.fs())}}
}

func requireNumbers(t *testing.T, s scan.Scan, rows int) {
	t.Helper()
	values, err := firstColumn(s)
	for i, value := range values {
		if value != int64(i) {
			t.Fatalf("row %d is %d", i, value)
		}
	}
	if err != nil || len(values) != rows {
		t.Fatalf("got %d rows, want %d: %v", len(values), rows, err)
	}
}

func TestSequencesInFilesRunAgain(t *testing.T) {
	long := []byte(numberLines(200_000))
	options := inFiles(files{"t/k=1/a": []byte("n\n0\n1\n"), "t/k=2/a": long, "t/k=3/a": long, "t/k=4/a": []byte("n\n")})
	for path, where := range map[string]string{"t/k=2/a": "n < 50000", "t": "k = 1 OR k = 3 AND n > 1 AND n < 50000"} {
		table := openTable(t, path, options)
		for range 2 {
			filter := must(expr.BindPredicate(must(expr.Parse(where)), table.Schema()))
			s := must(table.Scan(scan.Request{Columns: []int{0}, Filter: filter}))
			requireNumbers(t, s, 50_000)
			if s.Stats().Rows != s.Stats().RowsRead || s.Stats().Rows > 200_002 {
				t.Errorf("%s: got %+v, want up to 200,002 rows, all read", path, s.Stats())
			}
		}
	}
}

func TestPipesAreReadOnce(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	go func() {
		defer w.Close()
		_, _ = w.WriteString(numberLines(50_000))
	}()
	for _, path := range []string{"-", fmt.Sprint("/dev/fd/", r.Fd())} {
		table := openTable(t, path, scan.Options{Stdin: strings.NewReader(numberLines(50_000))})
		requireNumbers(t, must(table.Scan(scan.Request{Columns: []int{0}})), 50_000)
		if _, err := firstColumn(must(table.Scan(scan.Request{}))); err == nil || !strings.Contains(err.Error(), "only once") {
			t.Errorf("%s: got %v, want word that it is read only once", path, err)
		}
	}
}

func TestASilentPipeCanBeCancelled(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	go func() { _, _ = io.WriteString(w, numberLines(25_000)) }()
	s := must(openTable(t, "-", scan.Options{Stdin: r}).Scan(scan.Request{}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := vector.Drain(ctx, s, func(*vector.Batch) error {
		if s.Stats().RowsRead == 20_000 {
			go cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestContentDecidesTheFormat(t *testing.T) {
	whole := string(withN(1))
	for _, c := range []struct{ path, content, want string }{
		{"a.csv", whole, "Parquet"},
		{"a", "ORCID,name\n1,x\n", "Lines"},
		{"a", "PAR1,PAR2\n1,2\n", "Lines"},
		{"a", whole[:len(whole)-1], "a: the file is truncated"},
		{"a", "ORC\n\x06\n\x04\x08", "a: the file is truncated"},
		{"a", "PAR1", "a: the file is truncated"},
		{"a", "PA", "a: the file is truncated"},
		{"a.orc", "ORCa string that was stored as it is", "a.orc: the file is truncated"},
		{"-", "ORCID\n1\n", "Lines"},
		{"-", whole, "-: Parquet cannot be read from a pipe"},
		{"-", "", "-: the file is empty"},
		{".", "notes\n", ".: a is Lines but b is Parquet; pick one kind"},
	} {
		options := inFiles(files{"a": []byte(c.content), "a.csv": []byte(c.content), "a.orc": []byte(c.content), "b": withN(1)})
		if c.path == "." {
			options = inFiles(files{"a": []byte(c.content), "b": withN(1)})
		}
		options.Stdin = strings.NewReader(c.content)
		table, err := scan.Open(t.Context(), c.path, options)
		got := fmt.Sprint(err)
		if err == nil {
			got, _ = table.Format().Name, table.Close()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%q in %s: got %s, want %s", c.content, c.path, got, c.want)
		}
	}
}
