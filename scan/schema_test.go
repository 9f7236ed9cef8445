package scan_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/scan"
)

type noted[T any] struct {
	Note *T `parquet:"note"`
}

func TestAColumnWithoutValuesTakesTheOthersType(t *testing.T) {
	text, nulls := parquetOf([]noted[string]{{new("x")}}), parquetOf([]noted[int32]{{}})
	sparse := func(late string) []byte {
		half := strings.Repeat("1,\n", 300_000)
		return []byte("id,v\n" + half + "1," + late + "\n" + half)
	}
	table := files{
		"null/a": nulls, "null/b": text,
		"rowless/a": parquetOf([]noted[bool]{}), "rowless/b": text,
		"never/a": nulls, "never/b": parquetOf([]noted[string]{{}}),
		"some/a": nulls, "some/b": text, "some/c": parquetOf([]noted[int32]{{new(int32(1))}}),
		"sparse/a": sparse("10"), "sparse/b": []byte("id,v\n1,9\n"),
		"zeros/a": sparse("010"), "zeros/b": []byte("id,v\n1,9\n"),
		"text/a": sparse("10"), "text/b": []byte("id,v\n1,x\n"),
	}
	table.check(t, map[string]string{
		"SELECT count(*) AS n, max(note) AS m FROM 'null'": "n int64, m string: 2,x",
		"SELECT note FROM 'null' WHERE note >= 'a'":        "note string: x",
		"SELECT note FROM 'rowless'":                       "note string: x",
		"SELECT max(note) AS m FROM 'never'":               "m int32: ",
		"SELECT max(note) AS m FROM 'null/a'":              "m int32: ",
		"SELECT note FROM 'some'":                          `error: some: column "note" is int32 in some/a but string in some/b`,
		"SELECT max(v) AS m FROM 'sparse'":                 "m int64: 10",
		"SELECT max(v) AS m FROM 'sparse/a'":               `error: sparse/a: column "v": line 300002: "10" follows a sample`,
		"SELECT max(v) AS m FROM 'zeros'":                  `error: zeros/a: line 300002, column "v": "010" does not fit`,
		"SELECT min(v) AS m FROM 'text'":                   "m string: 10",
	})
}

func TestFilesWithoutHeadersMustLineUp(t *testing.T) {
	table := files{
		"t/a": []byte("1,bolt\n"), "t/b": []byte("2,nut,6\n"),
		"split/a": []byte("id,name\n1,bolt\n"), "split/b": []byte("2,nut\n"),
	}
	const refused = "error: t: t/a and t/b have no headers and differ in width"
	table.check(t, map[string]string{
		"SELECT * FROM 't'":     refused,
		"SELECT * FROM 'split'": "error: split: only one of split/a and split/b seems to have a header",
	})
	table.check(t, map[string]string{"SELECT * FROM 't'": refused}, sluice.Text(scan.TextOptions{Header: scan.WithoutHeader}))
	table.check(t, map[string]string{"SELECT column2 AS c FROM 't'": "c string:  | 6"}, declare("column2 text"))
	table.check(t, map[string]string{"SELECT id FROM 'split'": "id int32: 1 | 2"}, declare("id int, name text"))
}

func TestOptionsThatCannotApply(t *testing.T) {
	table := files{"p": withN(1), "c/a": []byte("n,m\n1,2\n"), "c/b": []byte("n,m,k\nx,2,007\n"), "short": []byte("a,b")}
	table.check(t, map[string]string{
		"SELECT * FROM 'p'":     `error: only CSV takes TextOptions.Nulls and scan.WithoutHeader, and "p" is Parquet`,
		"SELECT * FROM 'short'": "column0 string, column1 string: a,b",
	}, sluice.Text(scan.TextOptions{Header: scan.WithoutHeader, Nulls: []string{"NA"}}))
	table.check(t, map[string]string{
		"SELECT * FROM 'c'": `error: sluice.Timestamps cannot apply, since "c" has no column of times`,
		"SELECT * FROM 'p'": "n int64: 1",
	}, sluice.Timestamps(scan.MicrosecondTimestamps))
	table.check(t, map[string]string{
		"SELECT * FROM 'p'":   `error: sluice.Columns names "k", which is not among the columns of "p" ("n")`,
		"SELECT * FROM 'c/a'": `error: sluice.Columns names "k", which is not among the columns`,
		"SELECT * FROM 'c'":   "n string, m int64, k int32: 1,2, | x,2,7",
	}, declare("k int"))
}
