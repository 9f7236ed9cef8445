package expr_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/expr"
)

func TestNamesAreDuckDBs(t *testing.T) {
	for text, want := range map[string]string{
		`"a b"`:                                 `a b`,
		`MAX(C_PHONE)`:                          `max(C_PHONE)`,
		`count(*)`:                              `count_star()`,
		`count(*) FILTER (b)`:                   `count_star() FILTER (WHERE b)`,
		`sum(DISTINCT x) filter (where b)`:      `sum(DISTINCT x) FILTER (WHERE b)`,
		`f(day, date, "a""b", "Ab", é, "1")`:    `f("day", date, "a""b", Ab, "é", "1")`,
		`a+1*-b - - 1.50`:                       `((a + (1 * (-(b)))) - -1.50)`,
		`(a AND b) AND c OR NOT d <> 1e3`:       `((a AND b AND c) OR (NOT (d != 1e3)))`,
		`a NOT IN (1, 'it''s',) IS NOT NULL`:    `((NOT (a IN (1, 'it''s'))) IS NOT NULL)`,
		`a not between 1 and b + 1 and TRUE`:    `((NOT (a BETWEEN 1 AND (b + 1))) AND true)`,
		`date == DATE '2020-01-01'`:             `(date = CAST('2020-01-01' AS DATE))`,
		`CASE a WHEN 1 THEN b END`:              `CASE  WHEN ((a = 1)) THEN (b) ELSE NULL END`,
		`-a::int + try_cast(b AS numeric(9,2))`: `((-(CAST(a AS INTEGER))) + TRY_CAST(b AS DECIMAL(9, 2)))`,
		`a || 1 + b NOT ILIKE c = d`:            `(((a || (1 + b)) !~~* c) = d)`,
		`a LIKE b ESCAPE '!' IS NOT TRUE`:       `(CAST(like_escape(a, b, '!') AS BOOLEAN) IS DISTINCT FROM true)`,
		`a.b.day`:                               `day`,
		`ifnull(a.b.day, f(a).b)`:               `COALESCE(a.b."day", (f(a)).b)`,
		`extract(years FROM trim(a))`:           `date_part('YEAR', "trim"(a))`,
		`a AT TIME ZONE b + INTERVAL 2 hours`:   `(timezone(b, a) + to_hours(CAST(trunc(CAST(2 AS DOUBLE)) AS BIGINT)))`,
		`interval - 1 + at`:                     `(("interval" - 1) + "at")`,
		"a /* b /* c */ */ % -- comment\n null": `(a % NULL)`,
	} {
		if got := must(expr.Parse(text)).String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "expected an expression, but the text ends",
		"a b":                 "expected an operator, found b (line 1, column 3)",
		"(a":                  "expected ), but the text ends",
		"a = 'b":              "this quote is never closed (line 1, column 5)",
		"a /* b":              "this comment is never closed",
		"12abc":               "12abc is not a number",
		"1 < a < 2":           "comparisons do not chain",
		"a IS 1":              "expected NULL, TRUE, FALSE or DISTINCT FROM, found 1",
		"CASE WHEN a THEN b":  "expected END, but the text ends",
		"a + INTERVAL 1 dya":  "expected a unit such as DAY, found dya",
		"a IN (SELECT 1)":     "subqueries are not supported",
		"sum(a) OVER ()":      "window functions are not supported",
		"a +\n\té + * \x1b[m": "found * (line 2, column 6)\n   é + * \\x1b[m\n       ^",

		strings.Repeat("(", 1e6):           "nests more than 1000 levels",
		"a" + strings.Repeat("::int", 1e6): "nests more than 1000 levels",
		strings.Repeat("NOT ", 1e6):        "nests more than 1000 levels",
		strings.Repeat("a + ", 1e6):        "nests more than 1000 levels",
		strings.Repeat("a OR ", 99) + ")":  "\n  ...a OR a OR a OR a OR a OR a OR a OR a OR a OR a OR )\n",
	} {
		if _, err := expr.Parse(text); !errors.As(err, new(*expr.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzExpression runs any text on the tables of the scenarios.
func FuzzExpression(f *testing.F) {
	var tables []*table
	scenarios(func(in *table, text, _, _ string) {
		if len(tables) == 0 || tables[len(tables)-1] != in {
			tables = append(tables, in)
		}
		f.Add(text, uint8(len(tables)-1))
	})
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		in := tables[int(which)%len(tables)]
		e, err := expr.Parse(text)
		var bound *expr.Bound
		if err == nil {
			bound, err = expr.Bind(e, in.schema())
		}
		if err != nil {
			if !errors.As(err, new(*expr.Error)) || strings.ContainsAny(err.Error(), "\x00\x1b\r") {
				t.Fatalf("got the error %q of type %[1]T, want an *expr.Error without control characters", err)
			}
			return
		}
		codes := allCoded(&in.Batch, cycle(in.Len, in.Len), manyRows)
		if flat, err := expr.NewEvaluator(bound).Eval(&in.Batch); err == nil {
			requireRows(t, expr.NewEvaluator(bound), codes, e.String(), texts(flat.Columns[0])...)
		} else if _, same := expr.NewEvaluator(bound).Eval(codes); same == nil || same.Error() != err.Error() {
			t.Fatalf("flat columns give %v, coded ones %v", err, same)
		}
	})
}
