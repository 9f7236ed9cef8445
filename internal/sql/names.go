package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/twin"
)

// Resolve returns the position of the column that e refers to, whatever its type.
// Its error is an [*Error].
func (e *Expr) Resolve(schema *arrow.Schema) (int, error) {
	switch {
	case e.Kind != KindColumn:
		return 0, e.Errorf("%s is not a column", lex.Shorten(e.String()))
	case e.Index >= schema.NumFields():
		return 0, e.Errorf("there is no column %s: the table has %d", e, schema.NumFields())
	case e.Index >= 0:
		return e.Index, nil
	}
	if matches := schema.FieldIndices(e.Name); len(matches) == 1 {
		return matches[0], nil
	}
	return e.find("column", e.Name, schema.Fields())
}

// ResolveField returns the position of the field that e, a call of ".", takes from
// an operand of type t.
func (e *Expr) ResolveField(t arrow.DataType) (int, error) {
	name, named := e.fieldName()
	fields, isStruct := t.(*arrow.StructType)
	switch {
	case !named:
		return 0, e.Errorf("the name of a field must be a quoted text")
	case !isStruct:
		return 0, e.Errorf("%s has no field %q: its type is %s",
			lex.Shorten(e.Args[0].String()), lex.Shorten(name), lex.Shorten(format.TypeName(t)))
	}
	return e.find("field", name, fields.Fields())
}

const unknown = "unknown "

// IsUnknownName reports whether an error is about a column or a field that does not exist.
func IsUnknownName(err *Error) bool {
	return strings.HasPrefix(err.Message, unknown+"column ") || strings.HasPrefix(err.Message, unknown+"field ")
}

// find returns the position of the one field of that name, in that case or else in any.
func (e *Expr) find(what, name string, fields []arrow.Field) (int, error) {
	var names, matched []string
	index := 0
	for i, field := range fields {
		names = append(names, field.Name)
		if strings.EqualFold(field.Name, name) {
			index, matched = i, append(matched, field.Name)
		}
	}
	if first := slices.Index(names, name); first >= 0 && !slices.Contains(names[first+1:], name) {
		return first, nil
	}
	switch len(matched) {
	case 0:
		return 0, e.Errorf(unknown+"%s %q%s", what, lex.Shorten(name), Suggest(name, names, true))
	case 1:
		return index, nil
	}
	return 0, e.Errorf("the %s %q is ambiguous: it could be %s", what, name, alternatives(matched))
}

// UnknownFunction returns the error for a call of none of the known functions.
func (e *Expr) UnknownFunction(known []string) error {
	if e.IsSubquery() {
		return e.Errorf("a subquery cannot be used here")
	} else if refusal := refuseFunction(e.Name, known); refusal != "" {
		return e.Errorf("%s", refusal)
	}
	name := lex.Shorten(e.Name)
	if closest := slices.DeleteFunc(slices.Clone(known), func(other string) bool { return editDistance(name, other) > 1 }); len(closest) > 0 {
		known = closest
	}
	return e.Errorf("unknown function %q%s", name, Suggest(name, known, false))
}

// Suggest ends a message with the candidates that are close to name. If none is,
// it can list the nearest anyway.
func Suggest(name string, candidates []string, anyway bool) string {
	const most = 3
	name = strings.ToLower(lex.Shorten(name))
	candidates = slices.DeleteFunc(candidates, func(c string) bool { _, isTwin := twin.Parse(c); return isTwin })
	distances := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		lower := strings.ToLower(lex.Shorten(candidate))
		distances[candidate] = editDistance(name, lower)
		if len(name) > 2 && strings.Contains(lower, name) {
			distances[candidate] = 1
		}
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	nearest := candidates[:min(len(candidates), most)]
	near := slices.DeleteFunc(slices.Clone(nearest), func(c string) bool { return distances[c] > (len(name)+2)/3 })
	switch {
	case len(near) > 0:
		return "; did you mean " + alternatives(near) + "?"
	case anyway && len(nearest) > 0:
		return "; the nearest is " + alternatives(nearest)
	}
	return ""
}

func alternatives(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(lex.Shorten(name))
	}
	return strings.Join(quoted, " or ")
}

// editDistance counts the bytes to insert, delete or replace to make b of a.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
