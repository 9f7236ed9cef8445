package sql

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// accepted has statements, and what [spell] makes of them.
var accepted = map[string]string{
	`select day, max(value) AS top, key k, 1 "a b", 2 as from, FROM 'it''s.orc'; -- done`: "" +
		`SELECT day, max("value") AS top, key AS k, 1 AS a b, 2 AS from FROM it's.orc`,
	`SELECT DISTINCT *, * EXCLUDE (a, b), * EXCLUDE c FROM "t" WHERE a > 1 GROUP BY ALL OFFSET 2 LIMIT 1`: "" +
		"SELECT DISTINCT *, * EXCLUDE [a b], * EXCLUDE [c] FROM t WHERE (a > 1) GROUP BY ALL LIMIT 1 OFFSET 2",
	"\ufeffSELECT a FROM 't' GROUP BY a, 2 HAVING b ORDER BY a DESC, b ASC NULLS FIRST, c NULLS LAST LIMIT 1 OFFSET 2": "" +
		"SELECT a FROM t GROUP BY [a 2] HAVING b ORDER BY a DESC, b NULLS FIRST, c LIMIT 1 OFFSET 2",
}

// spell writes a statement much like SQL, but without defaults, and with paths and aliases unquoted.
func spell(s *Query) string {
	var items, keys []string
	for _, item := range s.Items {
		text := when(item.Expr == nil, "*") + when(item.Expr != nil, item.Expr)
		items = append(items, text+when(len(item.Exclude) > 0, " EXCLUDE ", item.Exclude)+when(item.Alias != "", " AS ", item.Alias))
	}
	for _, key := range s.OrderBy {
		keys = append(keys, fmt.Sprint(key.Expr)+when(key.Descending, " DESC")+when(key.NullsFirst, " NULLS FIRST"))
	}
	return "SELECT " + when(s.Distinct, "DISTINCT ") + strings.Join(items, ", ") + " FROM " + s.Sources()[0].Paths[0] +
		when(s.Where != nil, " WHERE ", s.Where) +
		when(s.GroupByAll, " GROUP BY ALL") +
		when(len(s.GroupBy) > 0, " GROUP BY ", s.GroupBy) +
		when(s.Having != nil, " HAVING ", s.Having) +
		when(len(keys) > 0, " ORDER BY ", strings.Join(keys, ", ")) +
		when(s.Limit != nil, " LIMIT ", s.Limit) +
		when(s.Offset != nil, " OFFSET ", s.Offset)
}

func when(present bool, parts ...any) string {
	if !present {
		return ""
	}
	return fmt.Sprint(parts...)
}

func TestClauses(t *testing.T) {
	for text, want := range accepted {
		s, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := spell(s); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestAPathMayBeAParameter(t *testing.T) {
	if s, err := Parse("SELECT ? FROM ? WHERE a = ?", 1, "it's", 3); err != nil || s.Sources()[0].Paths[0] != "it's" {
		t.Errorf("got %v and error %v, want the path it's", s, err)
	}
	if _, err := Parse("SELECT a FROM ?", 1); !errors.As(err, new(*Error)) {
		t.Errorf("got %v, want a refusal of a path that is a number", err)
	}
}

var refused = map[string]string{
	"":                                      "expected SELECT, but the text ends",
	"DELETE FROM 't'":                       "DELETE is not supported",
	"WITH RECURSIVE x AS (SELECT 1) FROM x": "WITH RECURSIVE is not supported",
	"WITH x AS (FROM 't'), X AS (FROM 'u') FROM x":    "WITH defines X twice",
	"FROM 't', LATERAL (SELECT 1)":                    "lateral joins are not supported",
	"FROM 't' LEFT JOIN 'u'":                          "expected ON or USING",
	"FROM read_xml('t')":                              "unknown table function",
	"SELECT FROM 't'":                                 "expected an expression, found FROM (line 1, column 8)",
	"SELECT a b c FROM 't'":                           "expected FROM, found c",
	"SELECT * EXCLUDE (1) FROM 't'":                   "expected the name of a column",
	"SELECT a FROM sales.parquet":                     "FROM takes a path in single quotes",
	"SELECT a FROM /data/sales.parquet":               "FROM takes a path in single quotes",
	"SELECT a FROM 't' AS WHERE a":                    "expected a name, found WHERE",
	"SELECT 1 > ALL (SELECT 1)":                       "ALL is not supported; use IN",
	"SELECT sum(a) OVER (ROWS 1 PRECEDING EXCLUDE":    "EXCLUDE in a frame is not supported",
	"SELECT lag(a ORDER BY b) OVER ()":                "ORDER BY inside a window function's parentheses is not supported",
	"FROM t GROUP BY CUBE(a,b,c,d,e,f,g,h,i,j,k,l,m)": "more than 4096 sets of keys",
	"SELECT a FROM 't'; SELECT 1":                     "more than one statement",
	"SELECT a FROM 't' WERE a":                        "found WERE",
	"SELECT a\nFROM 't'\nORDER a":                     "expected BY, found a (line 3, column 7)",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, err := Parse(text); !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err == nil && len(s.Items) == 0 {
			t.Error("a statement without items")
		}
		if err != nil && (!errors.As(err, new(*Error)) || strings.Count(err.Error(), "\n") > 2) {
			t.Errorf("got the error %q of type %[1]T, want an *Error of up to three lines", err)
		}
	})
}
