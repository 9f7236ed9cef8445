package rowwise_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
)

// TestScenarios anchors the oracle to answers that sluice had no part in. Decimals
// show unscaled, and booleans as 0 and 1.
func TestScenarios(t *testing.T) {
	type row struct {
		Key   string  `parquet:"key,optional"` // the zero value is NULL
		N     int64   `parquet:"n,optional"`
		Price int32   `parquet:"price,decimal(2:5)"`
		F     float64 `parquet:"f"`
	}
	path := filepath.Join(t.TempDir(), "table.parquet")
	err := parquet.WriteFile(path, []row{
		{"a", 1, 150, 0}, {"b", math.MaxInt64, -25, math.NaN()}, {"a", 0, 7, math.Copysign(0, -1)}, {"", 3, 100, 2},
	}, parquet.MaxRowsPerRowGroup(2))
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"KEY, sum(price), count(n) FROM t GROUP BY 1":         `["a" 157 1] ["b" -25 1] [NULL 100 1]`,
		"key AS k FROM t GROUP BY k HAVING count(*) > 1":      `["a"]`,
		"f > 1, count(*) FROM t GROUP BY ALL":                 "[0 2] [1 2]",
		"count(*) FROM t GROUP BY f":                          "[1] [1] [2]",
		"max(f), min(key), avg(price) FROM t":                 `[NaN "a" 0.58]`,
		"count(*), sum(n) FROM t WHERE n NOT IN (1, NULL)":    "[0 NULL]",
		"DISTINCT key FROM t WHERE n IS NULL OR price >= 1.5": `["a"]`,
		"price * (1 - 0.1), n / 2, -7 % n FROM t WHERE n = 3": "[900 1.5 -1]",
		"n FROM t WHERE n < 2.6 OR price = 0.07e0":            "[1] [NULL]",
		"n FROM t WHERE n < 2 AND n + 1 = 2":                  "[1]",
		"n + 1 FROM t":                                        "no value",
		"sum(n) FROM t":                                       "overflow",
		"n FROM t GROUP BY key":                               "not in GROUP BY",
		"missing FROM t":                                      `no flat column "missing"`,
	} {
		got, err := answer.Rowwise("SELECT "+strings.Replace(query, "FROM t", dataset.From(path), 1), 2)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %s", query, err, want)
			}
			continue
		}
		var rows []string
		for _, row := range got.Rows {
			rows = append(rows, fmt.Sprint(row))
		}
		slices.Sort(rows)
		if strings.Join(rows, " ") != want {
			t.Errorf("%s: got %s, want %s", query, rows, want)
		}
	}
}
