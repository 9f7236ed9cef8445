package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/vector"
)

// openIn counts the process's descriptors of files in a folder.
func openIn(folder string) (n int) {
	for _, link := range must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, folder) {
			n++
		}
	}
	return n
}

func TestNoSpillFileOutlivesItsRun(t *testing.T) {
	text := []byte("n\n")
	for n := range 100_000 {
		text = fmt.Appendln(text, n)
	}
	folder := t.TempDir()
	query := func(items, rest string) *sluice.Result {
		result := must(sluice.Query(t.Context(), "SELECT "+items+" FROM 'n.csv' GROUP BY n "+rest,
			sluice.FS(fstest.MapFS{"n.csv": {Data: text}}), sluice.Memory(1<<20), sluice.TempDir(folder)))
		t.Cleanup(func() { _ = result.Close() })
		return result
	}
	check := func(after string) {
		if open, named := openIn(folder), len(must(os.ReadDir(folder))); open+named > 0 {
			t.Fatalf("%d files are open and %d named after %s", open, named, after)
		}
	}
	wide := "n, count(DISTINCT n), md5(n::varchar) || md5(n::varchar)"
	for _, rest := range []string{"", "ORDER BY n", "LIMIT 90000"} {
		must(query(wide, rest).Write(t.Context(), io.Discard, bridge.CSV))
		check("success")

		for range sluice.Rows[[]any](t.Context(), query(wide, rest)) {
			if openIn(folder) == 0 {
				t.Error("the query has not spilled")
			}
			break
		}
		check("an early exit")

		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range sluice.Rows[[]any](ctx, query(wide, rest)) {
			cancel()
		}
		cancel()
		if !errors.Is(last, context.Canceled) {
			t.Errorf("a cancelled run ends with %v", last)
		}
		check("cancellation")

		records := must(query(wide, rest).Records(t.Context()))
		records.Next()
		records.Release()
		check("a release")

		if _, err := query("n * 9223372036854775807", rest).Write(t.Context(), io.Discard, bridge.CSV); err == nil {
			t.Error("the product does not overflow")
		}
		check("a failure")
	}
}

// readByTurns counts a stream's rows, with a new cursor for each of at most so many parts.
func readByTurns(t *testing.T, s vector.Stream, parts int) (rows int) {
	for range parts {
		cursor := s.Open()
		_, ok, err := cursor.Claim(t.Context())
		if ok {
			err = vector.DrainPart(t.Context(), cursor, func(b *vector.Batch) error { rows += b.Len; return nil })
		}
		cursor.Close()
		if err != nil {
			t.Fatal(err)
		} else if !ok {
			break
		}
	}
	return rows
}

func TestASpillFileLastsForCursorsThatTakeTurns(t *testing.T) {
	text := []byte("n\n")
	for n := range 100_000 {
		text = fmt.Appendln(text, n)
	}
	folder := t.TempDir()
	query := func(rest string) *sluice.Result {
		return must(sluice.Query(t.Context(), "SELECT n, md5(n::varchar) FROM 'n.csv' "+rest,
			sluice.FS(fstest.MapFS{"n.csv": {Data: text}}), sluice.Memory(1<<20), sluice.TempDir(folder)))
	}
	for _, rest := range []string{"GROUP BY ALL", "ORDER BY 2", "GROUP BY ALL LIMIT 200000"} {
		result := query(rest)
		if rows := readByTurns(t, must(result.Stream()), math.MaxInt); rows != 100_000 || openIn(folder) > 0 {
			t.Errorf("%s: got %d rows, and %d files stay open, want 100000 and none", rest, rows, openIn(folder))
		}
		readByTurns(t, must(result.Stream()), 1)
		if openIn(folder) == 0 {
			t.Errorf("%s has not spilled", rest)
		}
		_ = result.Close()
		if openIn(folder) > 0 {
			t.Errorf("%s: a file outlives the result", rest)
		}
	}
	result := query("")
	defer result.Close()
	groups := must(agg.Group(must(result.Stream()), agg.Spec{Keys: []int{0, 1}, Memory: 1 << 20, TempDir: folder}))
	if rows := readByTurns(t, groups, math.MaxInt); rows != 100_000 || openIn(folder) > 0 {
		t.Errorf("agg.Group: got %d rows, and %d files stay open, want 100000 and none", rows, openIn(folder))
	}
}
