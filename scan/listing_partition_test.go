package scan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
)

func TestPartitionValuesLoseNothing(t *testing.T) {
	for names, want := range map[string]string{
		"k=-3 k=12 k=__HIVE_DEFAULT_PARTITION__": "k int64: -3 | 12 | ",
		"k=007 k=12":                             "k string: 007 | 12",
		"k=+1 k=-0 k=1.50":                       "k string: +1 | -0 | 1.50",
		"k=99999999999999999999":                 "k string: 99999999999999999999",
		"k=2024-02-29":                           "k date: 2024-02-29",
		"k=2023-02-29":                           "k string: 2023-02-29",
		"k=2024-02-29%2010%3A00%3A00":            "k timestamp: 2024-02-29 10:00:00",
		"k=%2541 k=5%zz k=9% k=a+b k=x%2Fy":      "k string: %41 | 5%zz | 9% | a+b | x/y",
		"k= k=NULL k=a=b":                        `k string: "" | NULL | a=b`,
		"k=__HIVE_DEFAULT_PARTITION__":           "k string: ",
		"_k=1 _K=2":                              "_K int64: 2 | 1",
		"a%3Db=1":                                "a=b int64: 1",
		"k=1/j=x k=2 plain":                      "k int64, j string: 1,x | 2, | ,",
		"k=1/k=2":                                `error: t/k=1/k=2: the path gives "k" two values`,
	} {
		table := files{}
		for name := range strings.FieldsSeq(names) {
			table["t/"+name+"/a"] = withN(1)
		}
		table.check(t, map[string]string{"SELECT * EXCLUDE (n) FROM 't'": want})
	}
}

func TestPartitionsAroundThePathAndInTheFiles(t *testing.T) {
	table := files{"t/m=01/N=5/a": withN(1), "t/m=02/a": withN(2), "k=1/t/a": withN(3)}
	table.check(t, map[string]string{
		"SELECT * FROM 't/m=01/N=5/a'":  "m string, N int64: 01,5",
		"SELECT * FROM 'k=1/t'":         "n int64: 3",
		"SELECT n, m FROM 't'":          "N int64, m string: 5,01 | 2,02",
		"SELECT m FROM 't' WHERE n = 2": "m string: 02",
	})
	table.check(t, map[string]string{"SELECT m FROM 't' WHERE m > 1": "m int32: 2"}, declare("m int"))
	table.check(t, map[string]string{"SELECT n FROM 't'": `error: t/m=01: "01" is not of the type date`}, declare("m date"))
}

func TestFiltersSkipFoldersOnlyOnProof(t *testing.T) {
	table := files{
		"t/y=1/r=eu/a": withN(1), "t/y=1/r=us/a": withN(2),
		"t/y=2/r=eu-west/a": withN(4), "t/y=2/r=__HIVE_DEFAULT_PARTITION__/a": withN(3),
	}
	for where, want := range map[string]struct {
		rows string
		read int
	}{
		"y = 1":                            {"1 | 2", 2},
		"y = 1 AND r = 'us' AND n > 0":     {"2", 1},
		"y % 2 = 0":                        {"3 | 4", 2},
		"r = 'eu-west'":                    {"4", 1},
		"r IS NULL":                        {"3", 1},
		"r <> 'eu'":                        {"2 | 4", 2},
		"y = 1 OR r IS NULL":               {"1 | 2 | 3", 3},
		"y = 1 OR n = 4":                   {"1 | 2 | 4", 4},
		"NOT (y = 1 AND n = 1)":            {"2 | 3 | 4", 4},
		"y = 1 AND n = 1 OR y = 3 AND n=3": {"1", 2},
		"y = 9":                            {"", 0},
	} {
		query := "SELECT n FROM 't' WHERE " + where
		table.check(t, map[string]string{query: "n int64: " + want.rows})
		if _, stats := ask(t.Context(), query, sluice.FS(table.fs())); stats.Files != want.read {
			t.Errorf("%s: the table has %d files", where, stats.Files)
		}
	}
}

func TestSkippedFoldersMakeNoQueryInvalid(t *testing.T) {
	files{
		"t/y=1/c=7/a": withN(1), "t/y=2/c=x/a": selecting("2::bigint AS n, 'new' AS note"), "t/y=3/c=8/a": withN(3),
		"u/k=10/a": withN(1), "u/deeper/k=x/a": withN(2),
	}.check(t, map[string]string{
		"SELECT note FROM 't' WHERE y = 1":                  "note string: ",
		"SELECT count(note) AS c FROM 't' WHERE y = 9":      "c int64: 0",
		"SELECT n, y FROM 't' WHERE y = 9":                  "n int64, y int64: ",
		"SELECT n FROM 't' WHERE y = 1 AND c IN ('7', 'x')": "n int64: 1",
		"SELECT nose FROM 't' WHERE y = 1":                  `error: unknown column "nose"; did you mean "note"`,
		"SELECT n FROM 'u' WHERE k < '9'":                   "n int64: 1", // as text, which the last folder shows it to be
	})
}

func TestSkippedFoldersCountForTheTypesOfKeys(t *testing.T) {
	table := files{
		"t/y=1/m=1/k=007/a": withN(1), "t/y=2/m=1/k=8/a": withN(2), "t/y=2/m=1/k=10/a": withN(3),
		"u/y=1/k=1/a": withN(1), "u/y=2/k=__HIVE_DEFAULT_PARTITION__/a": withN(2),
	}
	want := map[string]string{
		"SELECT max(k) AS k FROM 't' WHERE y = 2":       "k string: 8",
		"SELECT n FROM 't' WHERE y = 2 AND k < '8'":     "n int64: 3",
		"SELECT n FROM 't/*/*' WHERE y = 2 AND k < '8'": "n int64: 3",
		"SELECT k FROM 't' WHERE y = 3":                 "k string: ",
		"SELECT k FROM 'u' WHERE y = 2":                 "k int64: ",
	}
	table.check(t, want)
}

func TestOnlyAFewSkippedFilesAreOpened(t *testing.T) {
	table := files{"t/y=999/a": []byte("PAR1\x00 damaged")}
	for y := range 100 {
		table[fmt.Sprintf("t/y=%d/a", y)], table[fmt.Sprintf("t/y=%d/b", y)] = withN(1), withN(2)
	}
	store := watch(table)
	got, _ := ask(t.Context(), "SELECT n FROM 't' WHERE y = 50", sluice.Store("", store))
	opened := slices.Compact(slices.Sorted(slices.Values(store.opened)))
	if got != "n int64: 1 | 2" || store.listed != 1+1+4 || len(opened) != 2+4 {
		t.Errorf("got %s, listed %d folders and opened %q, want the rows 1 and 2, 6 folders and 6 files", got, store.listed, opened)
	}
}

func TestSkippedFoldersCountForTheTypesOfColumns(t *testing.T) {
	files{
		"t/y=1/a": selecting("0.1::real AS f, 7 AS n, 1.5 AS d, DATE '2020-01-31' AS day, 'é' AS s, 1 AS c"),
		"t/y=2/a": selecting("0.1e0 AS f, 7e0 AS n, 1.25 AS d, TIMESTAMP '2020-01-31' AS day, 'e'::blob AS s, 'x' AS c, 1 AS more"),
		"u/y=1/a": []byte("n\n9\n10\n"), "u/y=2/a": []byte("n\nnone\n"),
	}.check(t, map[string]string{
		"SELECT y FROM 't' WHERE y = 1 AND f = 0.1":                  "y int64: ",
		"SELECT n // 2 AS n FROM 't' WHERE y = 1":                    "n float64: 3.5",
		"SELECT concat_ws(' ', d, day, s) AS s FROM 't' WHERE y = 1": `s string: 1.50 2020-01-31 00:00:00 \xC3\xA9`,
		"SELECT * EXCLUDE (f, n, d, day, s) FROM 't' WHERE y = 1":    "c int32, y int64: 1,1",
		"SELECT max(n) AS n FROM 'u' WHERE y = 1":                    "n string: 9",
		"SELECT max(n) FILTER (WHERE y = 1) AS n FROM 'u'":           "n string: 9",
	})
}

func TestNoPruningReadsSkippedFolders(t *testing.T) {
	table := files{"t/y=1/a": withN(1), "t/y=2/a": withN(2)}
	if _, stats := ask(t.Context(), "SELECT n FROM 't' WHERE y = 1", sluice.FS(table.fs()), sluice.NoPruning()); stats.RowsRead != 2 {
		t.Errorf("read %d rows", stats.RowsRead)
	}
}
