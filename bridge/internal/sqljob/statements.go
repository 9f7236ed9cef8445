package sqljob

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wording"
)

// NoKey is the error for an upsert whose key the table does not enforce.
func NoKey(key []string) error {
	return wording.Errorf("--mode upsert needs a primary key or a unique index on exactly (%s)", strings.Join(key, ", "))
}

// Require is the error, if there are any, for columns that need a value and get none.
func Require(columns []string) error {
	if len(columns) == 0 {
		return nil
	}
	return fmt.Errorf("the result lacks columns that are NOT NULL and have no default: %s; add them to the query",
		strings.Trim(fmt.Sprintf("%q", columns), "[]"))
}

// Generated is the error for a value of a column that the database computes.
func Generated(column string) error {
	return fmt.Errorf("column %q is generated, and takes no values; leave it out of the query", column)
}

// Pick returns some of names.
func Pick(names []string, indexes []int) (picked []string) {
	for _, i := range indexes {
		picked = append(picked, names[i])
	}
	return picked
}

// Assignments returns the SET list of an upsert. value is a format that takes the column.
func Assignments(names, key []string, value string) string {
	var list []string
	for _, name := range names {
		if !slices.Contains(key, name) || len(names) == len(key) {
			list = append(list, name+" = "+fmt.Sprintf(value, name))
		}
	}
	return strings.Join(list, ", ")
}

// createTable returns the statement that makes a table for a request.
func createTable(table Name, columns []bridge.Column, key []int, quote func(string) string) string {
	var names, parts []string
	for _, column := range columns {
		names, parts = append(names, quote(column.Name)), append(parts, quote(column.Name)+" "+column.Type)
	}
	if len(key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+strings.Join(Pick(names, key), ", ")+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", table.Quoted, strings.Join(parts, ", "))
}
