package sluice_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

func TestStateAndChangingColumns(t *testing.T) {
	g := newGrowing(t)
	g.add("1.csv", "k,v,w\na,1,1\n")
	g.want(totals, "a,1")
	g.add("2.csv", "w,extra,k,v\nx,y,7,2\nx,y,8,\n") // where k looks like a number
	g.want(totals, "7,2 8,")
	g.add("3.csv", "k\nb\n")
	g.want(totals, "b,")

	const shadowed = "SELECT NULL::INT AS m, v, count(*) FROM 't' WHERE m IS NULL GROUP BY ALL"
	g.folder += "2"
	g.want(shadowed, ",,2 ,1,1 ,2,1")
	g.add("4.csv", "v,m\n1,1\n")
	g.want(shadowed, `error: a column "m" that changes what the query means`)
}

func TestStateWhenAColumnChangesItsType(t *testing.T) {
	const refused = `error: turn column "v" from int64 into float64`
	for query, want := range map[string]string{
		totals: "a,1.5 b,3.0",
		"SELECT k, count(DISTINCT v) FROM 't' WHERE v > 0 AND v IS NOT NULL GROUP BY k": "a,2 b,1",
		"SELECT count(*) FROM 't' WHERE v::TEXT = '1'":                                  "0",
		"SELECT k, count(*) FROM 't' WHERE v::TEXT = '1' GROUP BY k":                    refused,
		"SELECT k, count(*) FROM 't' WHERE v // 2 = 1 GROUP BY k":                       refused,
		"SELECT v AS n, count(*) FROM 't' GROUP BY n":                                   refused,
		"SELECT count(*) FROM 't' GROUP BY v":                                           refused,
		"SELECT *, count(*) FROM 't' GROUP BY ALL":                                      refused,
		"SELECT DISTINCT k FROM 't' WHERE v > 0":                                        refused,
	} {
		g := newGrowing(t)
		g.add("1.csv", "k,v\na,1\nb,3\n")
		_, err := g.lines(query, sluice.State(g.folder))
		g.must(err)
		g.add("2.csv", "k,v\na,0.5\n")
		whole, err := g.lines(query)
		g.must(err)
		g.want(query, want)
		if want == refused {
			g.want(query, strings.Join(whole, " "), sluice.EmitAll())
		}
		g.want(query, "")
		g.add("3.csv", "k,v\nb,1\n")
		whole, err = g.lines(query)
		g.must(err)
		g.want(query, strings.Join(whole, " "), sluice.EmitAll())
	}
}

func TestStateThatStartsFromAHeader(t *testing.T) {
	const query = "SELECT k, count(*) FROM 't' GROUP BY k"
	g := newGrowing(t)
	g.add("1.csv", "k,v\n")
	g.want(query, "")
	g.add("2.csv", "k,v\n1,2\n")
	g.want(query, "1,1")
}

// addArrow makes a file with some columns of the numbers n: 1, 1 and -3.
func (g *growing) addArrow(name, columns string) {
	g.files["seed.csv"] = &fstest.MapFile{Data: []byte("n\n1\n1\n-3\n")}
	result, err := g.open("SELECT " + columns + " FROM 'seed.csv'")
	g.must(err)
	defer result.Close()
	var file strings.Builder
	_, err = result.Write(g.Context(), &file, bridge.ArrowFile)
	g.must(err)
	g.add(name, file.String())
}

func TestStateWidensNumbers(t *testing.T) {
	const query = "SELECT k, min(v), sum(v), count(DISTINCT v) FROM 't' GROUP BY k"
	g := newGrowing(t)
	g.addArrow("1", "n::TINYINT AS k, n::INT AS v")
	g.want(query, "-3,-3,-3,1 1,1,2,1")
	g.addArrow("2", "1::BIGINT AS k, CASE WHEN n = 1 THEN 5000000000 ELSE 1 END AS v")
	g.want(query, "1,1,10000000003,2") // from the stored states, since the other group is not given
	g.addArrow("3", "-3 AS k, 0.25 AS v")
	g.want(query, "-3,-3.00,-2.25,2 1,1.00,10000000003.00,2")
}

func TestStateOfRequiredColumnsAndStructs(t *testing.T) {
	type inner struct{ X int64 }
	type required struct {
		K string
		V int32
		S inner
	}
	type optional struct {
		K *string
		V *int32
		S *inner
	}
	const query = "SELECT k, count(v), sum(v), max(s.x) FROM 't' GROUP BY k"
	var first, second strings.Builder
	g := newGrowing(t)
	g.must(parquet.Write(&first, []required{{"a", 1, inner{5}}, {"b", 2, inner{6}}}))
	g.must(parquet.Write(&second, []optional{{K: new("a"), S: &inner{7}}, {V: new(int32(3))}}))
	g.add("1", first.String())
	g.want(query, "a,1,1,5 b,1,2,6")
	g.add("2", second.String())
	g.want(query, ",1,3, a,1,1,7")

	// Arrow files give a struct only whole.
	result, err := g.open("SELECT * FROM 't'")
	g.must(err)
	defer result.Close()
	var file strings.Builder
	_, err = result.Write(t.Context(), &file, bridge.ArrowFile)
	g.must(err)
	g.add("3", file.String())
	g.want(query, ",2,6, a,2,2,7 b,2,4,6")
	g.want(query, "")
}

func TestStateAndPartitions(t *testing.T) {
	const query = "SELECT day, count(*) FROM 't' WHERE day >= 2 GROUP BY day"
	g := newGrowing(t)
	g.add("day=1/a.csv", "v\n1\n")
	g.want(query, "")
	g.add("day=2/a.csv", "v\n1\n")
	g.want(query, "2,1", sluice.NoPruning())
	g.add("day=2/b.csv", "v\n1\n")
	g.want(query, "2,2")
	g.add("day=10/a.csv", "v\n1\n")
	g.want(query, "10,1")

	const unfiltered = "SELECT day, count(*) FROM 't' GROUP BY day"
	g.folder += "2"
	g.want(unfiltered, "1,1 10,1 2,2")
	g.add("day=03/a.csv", "v\n1\n")
	g.want(unfiltered, `error: turn column "day" from int64 into`)
	g.want(unfiltered, "03,1 1,1 10,1 2,2", sluice.EmitAll())
}

func TestStateOfRowsWhenAColumnChangesItsType(t *testing.T) {
	const refused = `error: turn column "v" from int64 into`
	for _, c := range [][3]string{
		{"SELECT v FROM 't' WHERE v > '5'", "A7", refused},
		{"SELECT v AS w FROM 't' WHERE w > '5'", "A7", refused},
		{"SELECT v // 2 FROM 't'", "0.5", refused},
		{"SELECT v FROM 't' WHERE v IS NOT NULL", "A7", "A7"},
		{"SELECT v * 2 FROM 't' WHERE v + 1 > 0", "0.5", "1.0"},
	} {
		g := newGrowing(t)
		g.add("1.csv", "k,v\na,9\nb,10\n")
		_, err := g.lines(c[0], sluice.State(g.folder))
		g.must(err)
		g.add("2.csv", "k,v\na,"+c[1]+"\n")
		g.want(c[0], c[2])
	}
}

func TestStateThatStartsFromNulls(t *testing.T) {
	type null struct{ V *int32 }
	type text struct{ V *string }
	var first, second strings.Builder
	g := newGrowing(t)
	g.must(parquet.Write(&first, []null{{}}))
	g.must(parquet.Write(&second, []text{{new("x")}}))
	const query = "SELECT v FROM 't' WHERE v IS NOT NULL"
	g.add("1", first.String())
	g.want(query, "")
	g.add("2", second.String())
	g.want(query, "x")
}
