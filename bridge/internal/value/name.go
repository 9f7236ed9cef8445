package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
)

// FindName returns the index of the one column that has the name, or else of the one
// that has it without regard to case. Its error lacks a subject.
func FindName(name string, columns []string) (int, error) {
	return FindFolded(name, columns, strings.ToLower)
}

// FindField is [FindName] for the columns of a schema.
func FindField(name string, schema *arrow.Schema) (int, error) {
	var names []string
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	return FindName(name, names)
}

// FindFolded is [FindName] with another way to fold names.
func FindFolded(name string, columns []string, fold func(string) string) (int, error) {
	for _, key := range []func(string) string{strings.Clone, fold} {
		matches := func(column string) bool { return key(column) == key(name) }
		if i := slices.IndexFunc(columns, matches); i >= 0 {
			if j := slices.IndexFunc(columns[i+1:], matches); j >= 0 {
				return 0, fmt.Errorf("has two columns that match %q: %q and %q", name, columns[i], columns[i+1+j])
			}
			return i, nil
		}
	}
	return 0, fmt.Errorf("has no column %q, only %q", name, columns)
}
