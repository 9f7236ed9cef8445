package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sale struct {
	Region string  `parquet:"region,dict"`
	Mode   *string `parquet:"mode"`
	Qty    int32   `parquet:"qty"`
	Price  int64   `parquet:"price,decimal(2:12)"`
}

var sales = []sale{
	{"north", new("AIR"), 12, 10_50},
	{"south", new("RAIL"), 3, 4_25},
	{"north", nil, 40, 7_00},
	{"east", new("AIR"), 3, 99},
}

// writeSales returns a FROM clause for a file with the sales repeated.
func writeSales(t *testing.T, repeats int) (from, path string) {
	path = filepath.Join(t.TempDir(), "sales.parquet")
	if err := parquet.WriteFile(path, slices.Repeat(sales, repeats)); err != nil {
		t.Fatal(err)
	}
	return "FROM " + quote(path), path
}

// answer returns the names and the sorted rows of a result, as one line.
func answer(ctx context.Context, result *sluice.Result) (string, error) {
	var names, rows []string
	for _, field := range result.Schema().Fields() {
		names = append(names, field.Name)
	}
	for row, err := range sluice.Rows[[]any](ctx, result) {
		if err != nil {
			return "", err
		}
		rows = append(rows, fmt.Sprint(row))
	}
	slices.Sort(rows)
	return strings.Join(names, ",") + ": " + strings.Join(rows, " "), nil
}

func TestAliasesCannotGrowWithoutBound(t *testing.T) {
	from, _ := writeSales(t, 1)
	_, err := sluice.Query(t.Context(), "SELECT qty AS a"+strings.Repeat(", a + a AS a", 40)+" "+from)
	if fault, ok := errors.AsType[*expr.Error](err); !ok || !strings.Contains(fault.Message, "aliases expand") {
		t.Errorf("got %v, want word that the aliases expand too far", err)
	}
}

func TestParametersAreValues(t *testing.T) {
	from, _ := writeSales(t, 1)
	result := must(sluice.Query(t.Context(), "SELECT qty, ? AS note "+from+" WHERE region IN (?, $1) LIMIT ?",
		sluice.Params("') OR ('' = '", "north", 1)))
	defer result.Close()
	if got, err := answer(t.Context(), result); got != "qty,note: [12 ') OR ('' = ']" {
		t.Errorf("got %s, %v, want the parameter as plain text", got, err)
	}
}

func TestAChoiceOfFixedBinaryTakesAConstantOfAnyLength(t *testing.T) {
	type row struct{ Code [2]byte }
	path := filepath.Join(t.TempDir(), "codes.parquet")
	if err := parquet.WriteFile(path, []row{{[2]byte{'a', 'b'}}, {[2]byte{'c', 'd'}}}); err != nil {
		t.Fatal(err)
	}
	got, err := linesOf(t.Context(), "SELECT coalesce(nullif(code, 'ab'), 'none')::VARCHAR AS c FROM "+quote(path))
	if !slices.Equal(got, []string{"c", "none", "cd"}) {
		t.Errorf("got %q, %v, want c, none and cd", got, err)
	}
}

func TestTruncatedBoundsAreNoAnswer(t *testing.T) {
	type row struct{ S string }
	path, long := filepath.Join(t.TempDir(), "long.parquet"), strings.Repeat("x", 10_000)
	if err := parquet.WriteFile(path, []row{{long + "a"}, {long + "b"}},
		parquet.ColumnIndexSizeLimit(func([]string) int { return 4 })); err != nil {
		t.Fatal(err)
	}
	got, err := linesOf(t.Context(), "SELECT min(s) AS least, max(s) AS most FROM "+quote(path)+" WHERE s > ?",
		sluice.Params(long))
	if !slices.Equal(got, []string{"least | most", long + "a | " + long + "b"}) {
		t.Errorf("got %.40q, %v, want both long strings whole", got, err)
	}
}

func TestAResultRunsAnewForEachReader(t *testing.T) {
	from, _ := writeSales(t, 50_000)
	result := must(sluice.Query(t.Context(), "SELECT region, sum(qty) AS q "+from+" WHERE qty > 3 GROUP BY region"))
	defer result.Close()
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if got, err := answer(t.Context(), result); got != "region,q: [north 2600000]" {
				t.Errorf("got %s, %v, want north with 2600000", got, err)
			}
		})
	}
	readers.Wait()
}

func TestDifferentQueriesRunAtOnce(t *testing.T) {
	from, _ := writeSales(t, 5000)
	var queries sync.WaitGroup
	for query, want := range map[string]string{
		"SELECT count(DISTINCT upper(region)) AS n " + from:                           "n: [3]",
		"SELECT qty " + from + " ORDER BY price DESC LIMIT 1":                         "qty: [12]",
		"SELECT DISTINCT region " + from + " WHERE regexp_matches(mode, '^A.R$')":     "region: [east] [north]",
		"SELECT mode, sum(price) AS p " + from + " GROUP BY mode HAVING max(qty) < 5": "mode,p: [RAIL 21250.00]",
	} {
		for range 2 {
			queries.Go(func() {
				result := must(sluice.Query(t.Context(), query, sluice.Threads(2)))
				defer result.Close()
				queries.Go(func() { _, _ = result.Stats(), result.Done() })
				if got, err := answer(t.Context(), result); got != want {
					t.Errorf("%s: got %s, %v, want %s", query, got, err, want)
				}
			})
		}
	}
	queries.Wait()
}

func TestCancellingStopsAQuery(t *testing.T) {
	from, _ := writeSales(t, 1000)
	for _, query := range []string{"SELECT qty ", "SELECT sum(qty) "} {
		ctx, cancel := context.WithCancel(t.Context())
		result := must(sluice.Query(ctx, query+from))
		cancel()
		if _, err := answer(ctx, result); !errors.Is(err, context.Canceled) || result.Close() != nil {
			t.Errorf("%s: got %v, want a cancellation", query, err)
		}
	}
}

func TestAFileThatShrinksIsAnError(t *testing.T) {
	from, path := writeSales(t, 1000)
	result := must(sluice.Query(t.Context(), "SELECT sum(price) "+from))
	defer result.Close()
	if err := os.Truncate(path, 100); err != nil {
		t.Fatal(err)
	}
	if _, err := answer(t.Context(), result); !errors.Is(err, scan.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}
