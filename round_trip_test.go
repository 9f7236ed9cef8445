package sluice_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/dbtest"
)

// A roundColumn is a type, and then three of its values in SQL.
type roundColumn [4]string

// A roundExport is how a database writes a file, and the options that read it.
type roundExport struct {
	form    string
	options func([]roundColumn) []sluice.Option
}

func withHeader([]roundColumn) []sluice.Option { return nil }

// A roundTrip is a table called original, and its copy t.
type roundTrip struct {
	typedTable
	query string // of the file, whose path is its parameter
}

// newRoundTrip fills the original with the values of some columns, and with a row of NULLs.
func newRoundTrip(t *testing.T, db dbtest.Database, target bridge.Target, columns []roundColumn) roundTrip {
	definition, rows := "id int", []string{"(1", "(2", "(3", "(4" + strings.Repeat(", NULL", len(columns))}
	for i, column := range columns {
		definition += fmt.Sprintf(", c%d %s", i+1, column[0])
		for row, value := range column[1:] {
			rows[row] += ", " + value
		}
	}
	db.Exec(t, "DROP TABLE IF EXISTS original", "CREATE TABLE original ("+definition+")",
		"INSERT INTO original VALUES "+strings.Join(rows, "), ")+")")
	return roundTrip{typedTable: newTypedTable(t, db, target, definition)}
}

// check loads a file, and compares what a query shows of both tables.
func (r roundTrip) check(t *testing.T, path, shown string, options ...sluice.Option) {
	t.Helper()
	r.Exec(t, "DELETE FROM t")
	options = append(slices.Clip(options), sluice.Params(path))
	if _, err := sluice.Load(t.Context(), cmp.Or(r.query, "SELECT * FROM ?"), r.to, options...); err != nil {
		t.Fatal(err)
	}
	r.Want(t, fmt.Sprintf(shown, "t"), r.Query(t, fmt.Sprintf(shown, "original")))
}
