package scan_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	writer "github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/scan"
)

// selecting returns a Parquet file of one row, given as a select list.
func selecting(list string) []byte {
	ctx, one := context.Background(), withN(1)
	result := must(sluice.Query(ctx, "SELECT "+list+" FROM 'one'", sluice.ReaderAt(bytes.NewReader(one), int64(len(one)))))
	defer result.Close()
	var file bytes.Buffer
	must(result.Write(ctx, &file, writer.Format))
	return file.Bytes()
}

func TestTypesUnifyWithoutLossInAnyOrder(t *testing.T) {
	for _, c := range []struct{ values, typ, rows string }{
		{"-1::tinyint; 70000::int", "int32", "-1; 70000"},
		{"-1::tinyint; 200::utinyint", "int16", "-1; 200"},
		{"1::utinyint; 70000::uinteger", "uint32", "1; 70000"},
		{"-1::int; 18446744073709551615::ubigint", "decimal(20,0)", "-1; 18446744073709551615"},
		{"1234.5::decimal(5,1); 0.125::decimal(4,3)", "decimal(7,3)", "1234.500; 0.125"},
		{"1::tinyint; 2::utinyint; 0.5::decimal(2,1)", "decimal(4,1)", "1.0; 2.0; 0.5"},
		{"1.5::decimal(38,1); 0.25::decimal(38,2)", "decimal(38,2)", "1.50; 0.25"},
		{"0.5::float; 0.1::double; 9007199254740992::bigint", "double", "0.5; 0.1; 9007199254740992.0"},
		{"0.5::float; 3::smallint", "float", "0.5; 3.0"},
		{`'a\x41'; 'b'::blob`, "binary", `a\x5Cx41; b`},
		{"DATE '2020-01-02'; '2020-01-02 03:04:05.123456789'::timestamp_ns; TIMESTAMP '1969-01-02 03:04:05.5'",
			"timestamp", "2020-01-02 00:00:00; 2020-01-02 03:04:05.123456789; 1969-01-02 03:04:05.5"},
	} {
		values, rows := strings.Split(c.values, "; "), strings.Split(c.rows, "; ")
		typ := strings.NewReplacer("double", "float64", "float", "float32").Replace(c.typ)
		for range 2 {
			table := files{}
			for i, value := range values {
				table["t/"+string(rune('a'+i))] = selecting(value + " AS v")
			}
			table.check(t, map[string]string{"SELECT v FROM 't'": "v " + typ + ": " + strings.Join(rows, " | ")})
			slices.Reverse(values)
			slices.Reverse(rows)
		}
	}
}

func TestBinariesOfOtherWidthsUnify(t *testing.T) {
	files{
		"t/a": parquetOf([]struct{ V [1]byte }{{[1]byte{'a'}}}), "t/b": parquetOf([]struct{ V [2]byte }{{[2]byte{'b', 'c'}}}),
	}.check(t, map[string]string{"SELECT * FROM 't'": "V binary: a | bc"})
}

func TestColumnsUnifyByName(t *testing.T) {
	table := files{
		"t/a": selecting("1 AS id, 1.5::decimal(2,1) AS price, 'x' AS odd"),
		"t/b": selecting("2.25::decimal(3,2) AS Price, 'new' AS note, 2 AS ID, 7 AS odd"),
		"u/a": selecting(`1 AS a, 2 AS "A"`), "u/b": selecting(`3 AS "A"`),
	}
	const conflict = `error: t: column "odd" is string in t/a but int32 in t/b, and no type holds both`
	table.check(t, map[string]string{
		"SELECT * EXCLUDE (odd) FROM 't'":          "id int32, price decimal(3,2), note string: 1,1.50, | 2,2.25,new",
		"SELECT id FROM 't' WHERE price = 1.5":     "id int32: 1",
		"SELECT id FROM 't' WHERE price > 1.49":    "id int32: 1 | 2",
		"SELECT id FROM 't' WHERE note IS NULL":    "id int32: 1",
		"SELECT id FROM 't' WHERE note <> 'old'":   "id int32: 2",
		"SELECT id FROM 't' WHERE note='' OR id=1": "id int32: 1",
		"SELECT * FROM 't'":                        conflict,
		"SELECT id FROM 't' WHERE odd > 1":         conflict,
		"SELECT * FROM 'u'":                        "a int32, A int32: 1,2 | ,3",
	})
	for _, where := range []string{"price > 2", "note = 'new'"} {
		if _, stats := ask(t.Context(), "SELECT id FROM 't' WHERE "+where, sluice.FS(table.fs())); stats.FilesPruned != 1 {
			t.Errorf("%s: got %+v, want one file pruned", where, stats)
		}
	}
}

func TestValuesThatTheCommonTypeCannotHoldAreErrors(t *testing.T) {
	const misfit = `error: t/a: column "v" in row group 0: it is `
	for values, want := range map[string]string{
		"9007199254740993::bigint; 0.5::double":              misfit + "float64 in t/b",
		"TIMESTAMP '9999-01-01'; '2020-01-01'::timestamp_ns": misfit + "timestamp(ns) in t/b",
		"1e30::decimal(38,0); 0.5::decimal(38,20)":           misfit + "decimal(38,20) in t/b",
		"TIMESTAMP '2020-01-01'; TIMESTAMPTZ '2020-01-01'":   `error: t: column "v" is timestamp(us) in t/a but timestamptz`,
		"0.5::decimal(2,1); 0.5::double":                     `error: t: column "v" is decimal(2,1) in t/a but float64`,
	} {
		a, b, _ := strings.Cut(values, "; ")
		files{"t/a": selecting(a + " AS v"), "t/b": selecting(b + " AS v")}.check(t, map[string]string{"SELECT v FROM 't'": want})
	}
}

func TestDeclaredColumnsNameTheNamelessByPosition(t *testing.T) {
	table := files{"t/a": selecting("1 AS _col0, 'old' AS _col1"), "t/b": selecting("'new' AS name, 2 AS id, 3 AS extra")}
	table.check(t, map[string]string{
		"SELECT * FROM 't'":      "id int64, name string, extra int32: 1,old, | 2,new,3",
		"SELECT unused FROM 't'": `error: unknown column "unused"`,
	}, declare("id bigint, name varchar, unused int"))
	table.check(t, map[string]string{
		"SELECT name FROM 't/a'": `error: t/a: column "name" is int32 in t/a but string in sluice.Columns`,
	}, declare("name varchar, id bigint"))
}

type (
	oldPlace struct {
		Zip  int32  `parquet:"zip"`
		Code string `parquet:"code"`
	}
	newPlace struct {
		City string `parquet:"city"`
		Zip  int64  `parquet:"ZIP"`
	}
	oddPlace struct {
		Zip  int32 `parquet:"zip"`
		Code int32 `parquet:"code"`
	}
	home[P any] struct {
		Place *P `parquet:"place"`
	}
	person[P any] struct {
		Home home[P] `parquet:"home"`
		Past []P     `parquet:"past,list"`
	}
)

func living[P any](places ...*P) []byte {
	var people []person[P]
	for _, place := range places {
		people = append(people, person[P]{Home: home[P]{place}})
		if place != nil {
			people[len(people)-1].Past = []P{*place}
		}
	}
	return parquetOf(people, parquet.MaxRowsPerRowGroup(1))
}

func TestStructsUnifyAndTheirFieldsAreColumns(t *testing.T) {
	first := living(&oldPlace{1, "a"}, nil)
	table := files{
		"t/a": first, "t/b": living(&newPlace{"Bern", 1 << 40}), "t/c": withN(1),
		"u/a": first, "u/b": living(&oddPlace{2, 3}),
	}
	const place = "struct<zip int64, code string, city string>"
	table.check(t, map[string]string{
		"SELECT home.place.zip, home.place.CITY FROM 't'": "zip int64, CITY string: 1, | , | 1099511627776,Bern | ,",
		"SELECT home.place AS p FROM 't' WHERE home.place.zip = 1": "p " + place +
			`: "{""zip"":1,""code"":""a"",""city"":null}"`,
		"SELECT past FROM 't' WHERE home.place.city = 'Bern'": "past list<" + place +
			`>: "[{""zip"":1099511627776,""code"":null,""city"":""Bern""}]"`,
		"SELECT home.place.zip FROM 't/b' GROUP BY home.place.zip": "zip int64: 1099511627776",
		"SELECT home.place.zip FROM 'u'":                           "zip int32: 1 |  | 2",
		"SELECT home FROM 'u'":                                     `error: u: column "home.place.code" is string in u/a but int32 in u/b`,
	})
	const query = "SELECT home.place.code FROM 't' WHERE home.place.zip < 5"
	plan := must(sluice.Explain(t.Context(), query, sluice.FS(table.fs())))
	if !strings.Contains(plan, "1 of 3 files, 1 of 4 row groups") || !strings.Contains(plan, "scan t: home.place.code;") {
		t.Errorf("got\n%s", plan)
	}
}

func TestGuessedTypesGiveWayToTextAndEmptyColumnsToAny(t *testing.T) {
	type nothing struct{ N *int32 }
	files{
		"t/a": []byte("code,day\n1.50,\n"), "t/b": []byte("CODE,day\n007,2020-01-02\n"), "t/c": []byte("code,day,note\n"),
		"u/a": parquetOf([]nothing{{}}, parquet.NewSchema("", parquet.Group{"N": parquet.Optional(parquet.Leaf(parquet.NullType))})),
		"u/b": selecting("'x' AS n"),
	}.check(t, map[string]string{
		"SELECT * FROM 't'": "code string, day date, note string: 1.50,, | 007,2020-01-02,",
		"SELECT * FROM 'u'": "N string:  | x",
	})
}

func TestCodesDoNotMergeAcrossFiles(t *testing.T) {
	got, _ := ask(t.Context(), "SELECT DISTINCT v FROM 't'", sluice.FS(files{"t/a": []byte("V\n4.1\n"), "t/b": []byte("v\n4.10\n")}.fs()))
	if want := `"4.1" and "4.10" could be two codes`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNumbersThatAreOnlyComputedWithAreNoCodes(t *testing.T) {
	prices := files{"t/a": []byte("k,v\na,4.5\na,4.50\n")}
	prices.check(t, map[string]string{
		"SELECT k, sum(v) AS n FROM 't' WHERE v > 4 GROUP BY k": "k string, n float64: a,9.0",
		"SELECT v * 2 AS n FROM 't'":                            "n float64: 9.0 | 9.0",
	})
	for _, query := range []string{"SELECT v, v * 2 FROM 't'", "SELECT count(DISTINCT v) FROM 't'", "SELECT sum(v) FROM 't' WHERE v = 4.5"} {
		if got, _ := ask(t.Context(), query, sluice.FS(prices.fs())); !strings.Contains(got, "could be two codes") {
			t.Errorf("%s: got %s, want a question about codes", query, got)
		}
	}
}

func TestFirstRowsThatDifferAreNotTakenForHeaders(t *testing.T) {
	table := files{
		"bare/0": []byte("ann,US\nbob,FR\n"), "bare/1": []byte("cy,US\n"),
		"grown/0": []byte("name,land\nbob,FR\n"), "grown/1": []byte("Name,land,note\ncy,US,new\n"),
	}
	table.check(t, map[string]string{
		"SELECT * FROM 'bare'":     "error: bare: the first rows of bare/0 and bare/1 differ",
		"SELECT name FROM 'grown'": "name string: bob | cy",
	})
	table.check(t, map[string]string{"SELECT column0 FROM 'bare'": "column0 string: ann | bob | cy"},
		sluice.Text(scan.TextOptions{Header: scan.WithoutHeader}))
}
