package voldemort

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
)

// A side is the columns that make an entry's key, or its value.
type side struct {
	prefix  string
	columns []column
	joined  cells
}

type column struct {
	index int // in the schema
	name  string
	writer
	cells cells
}

// newEntries divides a schema between key and value, as [NewEncoder] describes.
func newEntries(store *Store, schema *arrow.Schema, keyColumns []int) (_ *entries, err error) {
	fields := schema.Fields()
	if len(keyColumns) == 0 {
		keyColumns = []int{0}
	}
	if slices.Min(keyColumns) < 0 || slices.Max(keyColumns) >= len(fields) {
		return nil, errors.New("the schema lacks a column of the key")
	}
	e := new(entries)
	if e.key, err = newSide(store.key, fields, keyColumns, nil); err != nil {
		return nil, wording.Errorf("the store's key is %s, but the choice of columns (--key) %w", store.key, err)
	}
	var others []int
	for i := range fields {
		if !slices.Contains(keyColumns, i) {
			others = append(others, i)
		}
	}
	if e.value, err = newSide(store.value, fields, others, keyColumns); err != nil {
		return nil, fmt.Errorf("the store's value is %s, but the result without its key %w", store.value, err)
	}
	return e, nil
}

// newSide uses all of the given columns. An object's fields may use the spare ones too.
// Its error lacks a subject.
func newSide(s serializer, fields []arrow.Field, columns, spare []int) (side, error) {
	var offered []arrow.Field
	all := slices.Concat(columns, spare)
	for _, i := range all {
		offered = append(offered, fields[i])
	}
	to := side{prefix: s.prefix}
	matches, err := matchFields(s.schema.fields, offered)
	if s.schema.name != "object" || err != nil && len(columns) == 1 && mayBeObject(offered[0].Type) {
		if len(columns) != 1 {
			return to, fmt.Errorf("has %d columns, not one: %q", len(columns), names(offered[:len(columns)]))
		}
		err = to.add(columns[0], offered[0], s.writer, s.String())
		return to, err
	} else if err != nil {
		return to, err
	}
	for i, field := range offered[:len(columns)] {
		if !slices.Contains(matches, i) {
			return to, fmt.Errorf("also has column %q", field.Name)
		}
	}
	to.prefix += objectMark
	for i, match := range matches {
		if err := to.add(all[match], offered[match], s.schema.inner[i].writer, s.schema.inner[i].String()); err != nil {
			return to, err
		}
	}
	return to, nil
}

func mayBeObject(t arrow.DataType) bool { return t.ID() == arrow.STRUCT || t.ID() == arrow.NULL }

func (s *side) add(index int, field arrow.Field, newWriter func(arrow.DataType) writer, typeName string) error {
	w := newWriter(format.TypeOf(field))
	if w.append == nil {
		return fmt.Errorf("does not fit: %w", value.Inconvertible(field, typeName))
	}
	s.columns = append(s.columns, column{index: index, name: field.Name, writer: w})
	return nil
}

func names(fields []arrow.Field) (all []string) {
	for _, field := range fields {
		all = append(all, field.Name)
	}
	return all
}

// matchFields returns a column of its own for each field of an object.
func matchFields(wanted []string, columns []arrow.Field) (matches []int, err error) {
	for _, name := range wanted {
		i, err := value.FindName(name, names(columns))
		if err != nil {
			return nil, err
		} else if other := slices.Index(matches, i); other >= 0 {
			return nil, fmt.Errorf("has only column %q for both %q and %q", columns[i].Name, wanted[other], name)
		}
		matches = append(matches, i)
	}
	return matches, nil
}
