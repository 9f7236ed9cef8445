package sluice

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"
	arrowmemory "github.com/apache/arrow/go/v14/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bridge"
)

// fileOf returns a store whose file t has n rows.
func fileOf[T any](t *testing.T, n int, row func(i int) T, options ...parquet.WriterOption) Option {
	t.Helper()
	var file bytes.Buffer
	w := parquet.NewGenericWriter[T](&file, append(options, parquet.Compression(&parquet.Snappy))...)
	for i := range n {
		if _, err := w.Write([]T{row(i)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return FS(fstest.MapFS{"t": {Data: file.Bytes()}})
}

type keyRow struct {
	K int64 `parquet:"k"`
}

func scatteredKeys(t *testing.T, n int) Option {
	return fileOf(t, n, func(i int) keyRow { return keyRow{int64(i) * 7919 % int64(n) << 20} })
}

// writeWithin returns a query's result as CSV, and the bytes that it held and spilled.
func writeWithin(ctx context.Context, query string, options ...Option) (text string, peak, spilled int64, err error) {
	result, err := Query(ctx, query, options...)
	if err != nil {
		return "", 0, 0, err
	}
	defer result.Close()
	var out strings.Builder
	_, err = result.Write(ctx, &out, bridge.CSV)
	account := result.query.Latest().Account()
	return out.String(), account.Peak(), account.Spilled(), err
}

func TestLimitLeavesTheGroupingItsMemory(t *testing.T) {
	file := scatteredKeys(t, 400_000)
	for _, tail := range []string{"", " LIMIT 5", " ORDER BY 2 LIMIT 5"} {
		_, _, spilled, err := writeWithin(t.Context(), "SELECT k, count(*) FROM 't' GROUP BY k"+tail, file, Threads(1), Memory(48e6))
		if err != nil || spilled != 0 {
			t.Errorf("with %q: spilled %d bytes and got %v, want neither", tail, spilled, err)
		}
	}
}

func TestQueriesShareAPool(t *testing.T) {
	const query = "SELECT k, count(*) FROM 't' GROUP BY k ORDER BY k"
	file, pool := scatteredKeys(t, 150_000), NewMemoryPool(24e6)
	idle := pool.pool.Charged()
	want, _, _, err := writeWithin(t.Context(), query, file)
	if err != nil {
		t.Fatal(err)
	}
	// One that is read no further keeps what it has, and holds nobody up.
	stalled, err := Query(t.Context(), query, file, SharedMemory(pool))
	if err != nil {
		t.Fatal(err)
	}
	defer stalled.Close()
	for range Rows[[]any](t.Context(), stalled) {
		var queries errgroup.Group
		for range 4 {
			queries.Go(func() error {
				got, _, spilled, err := writeWithin(t.Context(), query, file, SharedMemory(pool), TempDir(t.TempDir()))
				if err == nil && (got != want || spilled == 0) {
					err = fmt.Errorf("got %d bytes after spilling %d, want the %d of a query alone after a spill", len(got), spilled, len(want))
				}
				return err
			})
		}
		if err := queries.Wait(); err != nil {
			t.Error(err)
		}
		break
	}
	if got := pool.pool.Charged(); got != idle {
		t.Errorf("the pool is charged %d bytes after all queries, want %d", got, idle)
	}
}

func TestLongStringsStayWithinTheBudget(t *testing.T) {
	const n, budget = 300, 16e6
	text := func(i int) string { return fmt.Sprintf("%s%03d", strings.Repeat("p", 100_000), n-1-i) }
	type plain struct {
		ID int64  `parquet:"id"`
		S  string `parquet:"s,plain"`
	}
	type prefixed struct {
		ID int64  `parquet:"id"`
		S  string `parquet:"s,delta"`
	}
	unbounded := parquet.SkipPageBounds("s")
	files := map[string]Option{
		"plain":    fileOf(t, n, func(i int) plain { return plain{int64(i), text(i)} }, unbounded),
		"prefixed": fileOf(t, n, func(i int) prefixed { return prefixed{int64(i), text(i)} }, unbounded, parquet.PageBufferSize(1<<30)),
	}
	for name, file := range files {
		for query, want := range map[string]string{
			"SELECT id FROM 't' ORDER BY s LIMIT 2 OFFSET 290":            "id\n9\n8\n",
			"SELECT min(id) AS id FROM 't' GROUP BY s ORDER BY 1 LIMIT 2": "id\n0\n1\n",
			"SELECT right(s, 4) AS s FROM 't' WHERE id IN (7, 250)":       "s\np292\np049\n",
		} {
			got, peak, _, err := writeWithin(t.Context(), query, file, Memory(budget), TempDir(t.TempDir()))
			if err != nil || got != want || peak > budget {
				t.Errorf("%s, %s: got %.40q and %v in %d bytes, want %q within the budget", name, query, got, err, peak, want)
			}
		}
	}
}

// recordOf returns a store whose file t is one compressed Arrow record.
func recordOf(t *testing.T, text string) Option {
	t.Helper()
	texts := array.NewStringBuilder(arrowmemory.DefaultAllocator)
	texts.Append(text)
	schema := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil)
	var file bytes.Buffer
	w := ipc.NewWriter(&file, ipc.WithSchema(schema), ipc.WithLZ4())
	if err := w.Write(array.NewRecord(schema, []arrow.Array{texts.NewArray()}, 1)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return FS(fstest.MapFS{"t": {Data: file.Bytes()}})
}

func TestLargeRecordsLeaveRoomForFewerWorkers(t *testing.T) {
	result, err := Query(t.Context(), "SELECT length(s) FROM 't'", recordOf(t, strings.Repeat("x", 45e6)), Threads(8), Memory(210e6))
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	if got := result.query.Latest().Workers; got != 2 {
		t.Errorf("got %d workers, want the 2 whose records fit half of the budget", got)
	}
}

func TestWhatCannotFitIsRefused(t *testing.T) {
	long := strings.Repeat("x", 14e6)
	type row struct {
		S string `parquet:"s,plain"`
	}
	late := func(size int) Option {
		return fileOf(t, 100_001, func(i int) row { return row{long[:i/100_000*size+1]} }, parquet.SkipPageBounds("s"))
	}
	for _, c := range []struct {
		query, want string
		file        Option
	}{
		{"SELECT max(length(s)) FROM 't'", "page", late(13e6)},
		{"SELECT length(s) FROM 't' ORDER BY s", "sorting the longest row", late(4e6)},
		{"SELECT max(s) FROM 't'", "grouping the longest row", late(4e6)},
		{"SELECT s FROM 't'", "writing the longest row", late(4e6)},
		{"SELECT length(s) FROM 't'", "the record", recordOf(t, long)},
		{"SELECT length(s) FROM 't'", "line 3: the row is longer", FS(fstest.MapFS{"t": {Data: []byte("n,s\n1,a\n2," + long[:4e6] + "\n")}})},
	} {
		for budget, want := range map[int64]string{16e6: c.want + ".*--memory", 256e6: "<nil>"} {
			result, err := Query(t.Context(), c.query, c.file, Memory(budget), Threads(1))
			if err == nil {
				_, err = result.Write(t.Context(), io.Discard, bridge.CSV)
				_ = result.Close()
			}
			if !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
				t.Errorf("%s in %d bytes: got %v, want %s", c.query, budget, err, want)
			}
		}
	}
}
