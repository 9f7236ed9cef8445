package sluice_test

import (
	"testing"

	"github.com/sluice/sluice"
)

// These queries end before most of their workers have been started.
func TestManyWorkersGiveTheResultOfOne(t *testing.T) {
	const with = "WITH a AS (SELECT range AS n, range % 5000 AS k FROM range(200000)) "
	for query, want := range map[string]string{
		"SELECT count(*), sum(s) FROM (SELECT sum(n) AS s FROM a GROUP BY k)":                                  "5000,19999900000",
		"SELECT sum(n) FROM (SELECT n FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY n DESC) <= 2)": "1949995000",
		"SELECT n FROM a ORDER BY k DESC, n OFFSET 199998":                                                     "190000 195000",
		"SELECT count(*) FROM a JOIN a AS b ON a.n = b.k":                                                      "200000",
	} {
		for _, threads := range []int{1, 64} {
			if got := printed(t, with+query, "", sluice.Threads(threads), sluice.Memory(8<<30)); got != want {
				t.Errorf("%s on %d threads: got %s, want %s", query, threads, got, want)
			}
		}
	}
}
