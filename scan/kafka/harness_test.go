package kafka_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/kafka"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var plain = kafka.New(kafka.Config{RetryFor: 20 * time.Second})

// with lets a query say FROM topic. Of two kinds of feeds the first serves.
func with(path string, options ...sluice.Option) []sluice.Option {
	return append(options, sluice.Feeds(plain), sluice.Source("topic", path))
}

func columns(text string) sluice.Option { return sluice.Columns(must(expr.ParseColumns(text))) }

// answer returns a query's rows as CSV, with | between them and no header, or else its error.
func answer(t testing.TB, path, query string, options ...sluice.Option) string {
	t.Helper()
	result, err := sluice.Query(t.Context(), query, with(path, options...)...)
	if err != nil {
		return "error: " + err.Error()
	}
	defer result.Close()
	var out strings.Builder
	if _, err := result.Write(t.Context(), &out, bridge.CSV); err != nil {
		return "error: " + err.Error()
	}
	_, rows, _ := strings.Cut(strings.TrimSuffix(out.String(), "\n"), "\n")
	return strings.ReplaceAll(rows, "\n", "|")
}

// answerRejecting requires the records at some offsets of partition 0 to be rejected, for these causes.
func answerRejecting(t testing.TB, path, query string, causes map[int]string, options ...sluice.Option) string {
	t.Helper()
	rejects := filepath.Join(t.TempDir(), "rejects")
	rows := answer(t, path, query, append(options, sluice.Rejects(int64(len(causes)), rejects))...)
	text, _ := os.ReadFile(rejects)
	for offset, cause := range causes {
		if !regexp.MustCompile(fmt.Sprintf("partition 0, offset %d: .*%s", offset, cause)).Match(text) {
			t.Errorf("offset %d is not rejected with %q", offset, cause)
		}
	}
	return rows
}

func want(t testing.TB, got, wanted string) {
	t.Helper()
	if got != wanted {
		t.Errorf("got  %s\nwant %s", got, wanted)
	}
}

func wantError(t testing.TB, got any, parts ...string) {
	t.Helper()
	text, _ := got.(string)
	if err, ok := got.(error); ok {
		text = "error: " + err.Error()
	}
	for _, part := range append(parts, "error: ") {
		if !strings.Contains(text, part) {
			t.Errorf("got %s\nwant an error with %s", cmp.Or(text, "none"), part)
		}
	}
}

// between opens the rows of a topic that lie between two versions.
func between(t testing.TB, path, from, to string) (*scan.Table, error) {
	table, err := scan.Open(t.Context(), path, scan.Options{
		Feeds: []scan.FeedKind{plain}, Between: func(string) (string, string) { return from, to },
	})
	if err == nil {
		t.Cleanup(func() { table.Close() })
	}
	return table, err
}

// firstColumn returns its values with spaces between them, or else an error.
func firstColumn(t testing.TB, table *scan.Table) string {
	var out strings.Builder
	if _, err := bridge.Write(t.Context(), &out, bridge.CSV, must(table.Scan(scan.Request{Columns: []int{0}})), bridge.Limits{}); err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(strings.Fields(out.String())[1:], " ")
}

// fieldTypes lists the columns that come from values.
func fieldTypes(table *scan.Table) string {
	var types []string
	for _, field := range table.Schema().Fields() {
		if !strings.HasPrefix(field.Name, "_") {
			types = append(types, field.Name+" "+format.TypeName(field.Type))
		}
	}
	return strings.Join(types, ", ")
}
