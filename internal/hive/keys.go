package hive

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Columns finds the columns to partition by, whatever the case of their names.
func Columns(schema *arrow.Schema, names []string) (columns []int, _ error) {
	fields := schema.Fields()
	for _, name := range names {
		isNamed := func(field arrow.Field) bool { return strings.EqualFold(field.Name, name) }
		column := slices.IndexFunc(fields, isNamed)
		switch {
		case column < 0 || name == "":
			return nil, wording.Errorf("--partition-by: the result has no column %q", name)
		case slices.ContainsFunc(fields[column+1:], isNamed):
			return nil, wording.Errorf("--partition-by: the result has two columns named %q", name)
		case slices.Contains(columns, column):
			return nil, wording.Errorf("--partition-by names %q twice", name)
		case vector.KindOf(fields[column].Type).Nested() || interval.Is(fields[column].Type): // of which equal ones differ in text
			return nil, wording.Errorf("--partition-by: %q has the type %s, which cannot name a folder", name, format.TypeName(fields[column].Type))
		case len(Escape(nil, []byte(name)))+len("=")+len(Null) > MaxName:
			return nil, wording.Errorf("--partition-by: the name %q is too long for a folder; give the column another with AS", name)
		}
		columns = append(columns, column)
	}
	if len(columns) == len(fields) && len(columns) > 0 {
		return nil, wording.New("--partition-by leaves no column for the files")
	}
	return columns, nil
}
