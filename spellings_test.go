package sluice_test

import (
	"slices"
	"testing"

	"github.com/sluice/sluice"
)

func TestParametersMayHaveNames(t *testing.T) {
	const query = "SELECT $b + $A AS n, $a AS a, '$c' AS c"
	got, err := linesOf(t.Context(), query, sluice.Param("a", 1), sluice.Param("B", 20))
	if want := []string{"n | a | c", "21 | 1 | $c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
	for want, options := range map[string][]sluice.Option{
		"parameter $b has no value": {sluice.Param("a", 1)},
		"has no parameter $c":       {sluice.Param("a", 1), sluice.Param("b", 1), sluice.Param("c", 1)},
		"cannot be mixed":           {sluice.Param("a", 1), sluice.Params(2)},
	} {
		_, err := linesOf(t.Context(), query, options...)
		wantFault(t, err, want)
	}
	_, err = linesOf(t.Context(), "SELECT $a, ?", sluice.Param("a", 1))
	wantFault(t, err, "cannot be mixed with ?")
}

func TestAChangedStarKeepsTheTablesTypes(t *testing.T) {
	const file = "a,b 1.50,2.50"
	for _, c := range []typedCase{
		{"a text, c text", file, "SELECT * RENAME (b AS c) FROM f", "1.50|2.50"},
		{"a text, b text", file, "SELECT * RENAME (a AS b, b AS a) FROM f", "2.50|1.50"},
		{"a text, b text", file, "SELECT * REPLACE (b * 2 AS b) FROM f", "1.50|5.0"},
		{"a text, b text", file, "SELECT * REPLACE (a AS b) FROM f", "1.50|1.50"},
		{"a text, c text", file, "SELECT a, c FROM (SELECT * RENAME (b AS c) FROM f)", "1.50|2.50"},
		{"a text, b text", file, "SELECT a, b FROM (SELECT * REPLACE (b * 2 AS b) FROM f)", "1.50|5.0"},
	} {
		t.Run(c.query, func(t *testing.T) { c.check(t, typedSQLite(t, c.columns)) })
	}
}
