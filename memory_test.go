package sluice

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"
)

func TestWorkersFitTheBudgetAndTheColumns(t *testing.T) {
	files := fstest.MapFS{"wide.csv": {Data: []byte(strings.Repeat("1,", 199) + "1\n")}}
	for _, c := range []struct {
		items   string
		memory  int64
		workers int
	}{{"*", 256 << 20, 1}, {"count(*)", 256 << 20, 5}, {"*", 8 << 30, 16}} {
		result, err := Query(t.Context(), "SELECT "+c.items+" FROM 'wide.csv'", FS(files), Threads(16), Memory(c.memory))
		if err != nil {
			t.Fatal(err)
		}
		if got := result.query.Latest().Limits.Workers; got != c.workers {
			t.Errorf("%s in %d bytes has %d workers, want %d", c.items, c.memory, got, c.workers)
		}
		_ = result.Close()
	}
}

func TestPagesAndDictionariesCountAgainstTheBudget(t *testing.T) {
	type row struct {
		N     int64  `parquet:"n"`
		Coded string `parquet:"coded,dict"`
		Plain string `parquet:"plain,plain"`
	}
	rows := make([]row, 40) // 40 MB in each column of text
	for i := range rows {
		text := fmt.Sprint(i, strings.Repeat("x", 1e6))
		rows[i] = row{int64(i), text, text}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(64<<20),
		parquet.SkipPageBounds("coded"), parquet.SkipPageBounds("plain")); err != nil {
		t.Fatal(err)
	}
	plan := func(query string, memory int64) (workers int, err error) {
		result, err := Query(t.Context(), query, FS(fstest.MapFS{"t": {Data: file.Bytes()}}), Threads(8), Memory(memory))
		if err != nil {
			return 0, err
		}
		return result.query.Latest().Limits.Workers, result.Close()
	}
	for _, query := range []string{"SELECT coded FROM 't'", "SELECT n FROM 't' WHERE length(plain) = 1"} {
		_, err := plan(query, 32e6)
		named := regexp.MustCompile(`pass --memory ([56]\d)MB`).FindStringSubmatch(fmt.Sprint(err))
		if named == nil {
			t.Fatalf("%s: %v", query, err)
		}
		needed, _ := strconv.ParseInt(named[1], 10, 64)
		if workers, err := plan(query, needed*1e6); workers != 1 {
			t.Errorf("%s in %d MB has %d workers: %v", query, needed, workers, err)
		}
		if workers, err := plan(query, 400e6); workers < 3 || workers > 4 {
			t.Errorf("%s in 400 MB has %d workers: %v", query, workers, err)
		}
	}
	for _, query := range []string{"SELECT n FROM 't'", "SELECT * FROM 't' WHERE n < 0"} {
		if _, err := plan(query, 32e6); err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}
