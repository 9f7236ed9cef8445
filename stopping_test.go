package sluice_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"
	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// Most inputs here have no end, so a run that failed to stop would not pass.

type readerFunc func(b []byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

// endlessCSV calls later for each read that comes well after the sample.
func endlessCSV(later func()) sluice.Option {
	sent := 0
	return sluice.Stdin(io.MultiReader(strings.NewReader("n,word\n"), readerFunc(func(b []byte) (int, error) {
		const line = "7,abcdefghijklm\n"
		sent += len(b)
		if sent > 2<<20 {
			later()
		}
		return copy(b, strings.Repeat(line, len(b)/len(line))), nil
	})))
}

// readers are the ways to run a result to its end.
var readers = map[string]func(context.Context, *sluice.Result) error{
	"Rows": func(ctx context.Context, result *sluice.Result) (err error) {
		for _, err = range sluice.Rows[[]any](ctx, result) { //nolint:revive // the last error is all that counts
		}
		return err
	},
	"Records": func(ctx context.Context, result *sluice.Result) error {
		records := must(result.Records(ctx))
		defer records.Release()
		for records.Next() {
		}
		return records.Err()
	},
	"Write": func(ctx context.Context, result *sluice.Result) error {
		_, err := result.Write(ctx, io.Discard, bridge.CSV)
		return err
	},
}

func TestCancellingStopsARunThatIsUnderWay(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for name, read := range readers {
		for _, query := range []string{
			"SELECT n FROM '-'", "SELECT n FROM '-' WHERE n < 0", "SELECT n FROM '-' ORDER BY word",
			"SELECT word, count(DISTINCT n) FROM '-' GROUP BY word",
		} {
			ctx, cancel := context.WithCancel(t.Context())
			result := must(sluice.Query(ctx, query, endlessCSV(cancel), sluice.Threads(3)))
			if err := read(ctx, result); !errors.Is(err, context.Canceled) || result.Close() != nil {
				t.Errorf("%s of %s: got %v, want a cancellation", name, query, err)
			}
		}
	}
}

func TestLeavingEarlyStopsARun(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	start := func() *sluice.Result {
		return must(sluice.Query(t.Context(), "SELECT n FROM '-'", endlessCSV(func() {})))
	}
	result := start()
	defer result.Close()
	for row, err := range sluice.Rows[struct{ N int }](t.Context(), result) {
		if row.N != 7 || err != nil {
			t.Errorf("got %v, %v, want 7", row, err)
		}
		break
	}
	result = start()
	defer result.Close()
	records := must(result.Records(t.Context()))
	defer records.Release()
	if !records.Next() {
		t.Error(records.Err())
	}
}

// A countingFS counts its open files.
type countingFS struct {
	fstest.MapFS
	open atomic.Int64
}

type countedFile struct {
	fs.File
	io.ReaderAt
	open *atomic.Int64
}

func (c *countingFS) Open(name string) (fs.File, error) {
	file, err := c.MapFS.Open(name)
	if at, ok := file.(io.ReaderAt); ok {
		c.open.Add(1)
		return countedFile{file, at, &c.open}, nil
	}
	return file, err
}

func (f countedFile) Close() error {
	f.open.Add(-1)
	return f.File.Close()
}

func TestNoInputFileOutlivesItsResult(t *testing.T) {
	_, path := writeSales(t, 20_000)
	earlier := goleak.IgnoreCurrent()
	for _, content := range [][]byte{must(os.ReadFile(path)), append([]byte("qty\n"), bytes.Repeat([]byte("7\n"), 200_000)...)} {
		files := &countingFS{MapFS: fstest.MapFS{}}
		for i := range 8 {
			files.MapFS[fmt.Sprint("sales/", i)] = &fstest.MapFile{Data: content}
		}
		for _, cancels := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			result := must(sluice.Query(ctx, "SELECT qty FROM 'sales'", sluice.FS(files), sluice.Memory(100<<20)))
			during := int64(0)
			for range sluice.Rows[[]any](ctx, result) {
				during = max(during, files.open.Load())
				if !cancels {
					break
				}
				cancel()
			}
			cancel()
			err := result.Close()
			goleak.VerifyNone(t, earlier)
			if err != nil || during == 0 || files.open.Load() != 0 {
				t.Errorf("%d files were open and %d still are, with the error %v", during, files.open.Load(), err)
			}
		}
	}
}

func TestNoArrowBufferOutlivesItsStream(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for _, grouped := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		allocator, reads := memory.NewCheckedAllocator(memory.DefaultAllocator), 0
		records := array.NewJSONReader(readerFunc(func(b []byte) (int, error) {
			reads++
			if grouped && reads > 1000 {
				cancel()
			}
			return copy(b, `{"n": 7}`), nil
		}), schema, array.WithAllocator(allocator), array.WithChunk(100))
		rows := expr.Filter(vector.FromReader(records), must(expr.BindPredicate(expr.Gt(expr.Col("n"), expr.Lit(0)), schema)))
		if grouped {
			rows = must(agg.Group(rows, agg.Spec{Keys: []int{0}}))
		}
		for _, err := range bridge.Rows[[]any](ctx, rows, bridge.Limits{Workers: 3}) {
			if errors.Is(err, context.Canceled) != grouped || allocator.CurrentAlloc() == 0 {
				t.Errorf("got %v, with %d bytes in use, want some in use, and a cancellation: %v", err, allocator.CurrentAlloc(), grouped)
			}
			break
		}
		cancel()
		records.Release()
		allocator.AssertSize(t, 0)
	}
}
