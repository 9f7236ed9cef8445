package scan

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

func (f *Format) isJSON() bool { return f.Name == jsontype.Name }

// isDelimited reports whether the format is CSV, or text like it whose rows all have the same columns.
func (f *Format) isDelimited() bool { return f.GuessesTypes && !f.isJSON() }

// mixesWith reports whether one table may have files of both formats.
func (f *Format) mixesWith(other *Format) bool {
	return f.GuessesTypes == other.GuessesTypes && f.isJSON() == other.isJSON()
}

// adoptBlanks lets the files that have only white space be JSON, if any other is.
func (t *Table) adoptBlanks() {
	var json *Format
	for _, s := range t.sources {
		if s.format.isJSON() {
			json = s.format
		}
	}
	if len(t.layouts) > 0 && t.layouts[0].first.format.isJSON() {
		json = t.layouts[0].first.format
	}
	for _, s := range t.sources {
		if json != nil && s.isBlank && !s.format.isJSON() {
			s.dropUnread()
			s.format, s.layout = json, newLayout(arrow.NewSchema(nil, nil), s.labels, nil)
		}
	}
}

// mergeJSON gives all layouts the fields of all, since a file may have one that its sample lacks.
func (t *Table) mergeJSON(options *FileOptions, witnesses []*source) error {
	shape, err := t.jsonShape(witnesses)
	var twins []string
	if err == nil && options.Twins != nil {
		twins, err = options.Twins()
	}
	if err == nil {
		t.json, err = jsontype.Settle(shape, options.Columns, twins)
	}
	if err != nil {
		return errorAt(t.path, "", err)
	}
	fields := shape.Fields()
	for _, added := range t.json.Children[len(fields):] {
		fields = append(fields, arrow.Field{Name: added.Name, Type: arrow.Null, Nullable: true})
		if notify := options.Notify; notify != nil && added.TwinOf == nil {
			notify(wording.Sprintf("%s: --columns names %q, which is in no sampled row", t.path, added.Name))
		}
	}
	schema, merged := arrow.NewSchema(fields, nil), map[string]*layout{}
	widen := func(l *layout) *layout {
		keys := l.fields[len(l.stored):]
		name := fmt.Sprint(keys)
		if merged[name] == nil {
			var labels []label
			for _, field := range keys {
				labels = append(labels, label{key: t.keys[slices.IndexFunc(t.keys, func(k *key) bool { return k.name == field.Name })]})
			}
			merged[name] = newLayout(schema, labels, nil)
			clear(merged[name].void)
		}
		return merged[name]
	}
	known := t.layouts
	t.layouts = nil
	for _, old := range known {
		if l := widen(old); l.first == nil {
			l.index, l.first, t.layouts = len(t.layouts), old.first, append(t.layouts, l)
		}
	}
	for _, s := range t.sources {
		s.layout = widen(s.layout)
	}
	return nil
}

// jsonShape merges the shapes of the outline and of the files. Witnesses add no column.
func (t *Table) jsonShape(witnesses []*source) (*arrow.StructType, error) {
	var known, fresh arrow.DataType = arrow.StructOf(), arrow.StructOf()
	for _, l := range t.layouts {
		known = jsontype.Merge(known, arrow.StructOf(slices.DeleteFunc(l.schema.Fields(), twin.Is)...))
	}
	var stray error
	hasData, seen := len(t.layouts) > 0, map[*layout]bool{}
	for _, s := range t.sources {
		if seen[s.layout] {
			continue
		}
		seen[s.layout] = true
		fresh = jsontype.Merge(fresh, arrow.StructOf(s.layout.schema.Fields()...))
		if what := s.layout.ownFile(); what == "" || len(t.layouts) > 0 && t.layouts[0].ownFile() == what {
			hasData = hasData || what == ""
		} else {
			stray = fmt.Errorf("%s is %s of sluice, and not data; move it, or start its name with _", s.entry.Path, what)
		}
	}
	if hasData && stray != nil {
		return nil, stray
	}
	for _, s := range witnesses {
		own := fresh.(*arrow.StructType).Fields()
		lent := slices.DeleteFunc(s.layout.schema.Fields(), func(f arrow.Field) bool { return indexOf(own, f.Name) < 0 })
		fresh = jsontype.Merge(fresh, arrow.StructOf(lent...))
	}
	return jsontype.Extend(known, fresh).(*arrow.StructType), nil
}

// ownFiles are the JSON files that sluice writes beside data, by their first key and some others.
var ownFiles = map[string][]string{
	"a file of rejects": {"job", "row", "reason"},
	"a report":          {"rows_read", "rows_loaded", "rows_rejected", "token"},
	"a plan":            {"version", "id", "plan", "splits", "outline"},
}

// ownFile says which of those a layout is of, if any.
func (l *layout) ownFile() string {
	fields := l.schema.Fields()
	for _, field := range fields {
		if inner, ok := field.Type.(*arrow.StructType); ok && field.Name == "plan" {
			fields = append(fields, inner.Fields()...)
		}
	}
	for what, keys := range ownFiles {
		if !slices.ContainsFunc(keys, func(key string) bool { return indexOf(fields, key) < 0 }) && fields[0].Name == keys[0] {
			return what
		}
	}
	return ""
}

// typed returns the fields of a layout, with the settled types in place of the shapes of JSON.
func (t *Table) typed(l *layout) []arrow.Field {
	if t.json == nil {
		return l.fields
	}
	fields := slices.Clone(l.fields)
	for place, stored := range l.stored {
		fields[place] = t.json.Children[stored].Described(fields[place].Name)
	}
	return fields
}

// jsonField returns the field of a column that the layout stores.
func (t *Table) jsonField(c *column, l *layout) *jsontype.Field {
	if c.parent == nil {
		return t.json.Children[l.stored[c.places[l.index]]]
	} else if c.isNarrowed {
		return t.jsonField(c.parent, l).Narrowed(c.places[l.index])
	}
	return t.jsonField(c.parent, l).Children[c.places[l.index]]
}

// jsonRequest returns what the cursor reads of its source.
func (c *cursor) jsonRequest() *jsontype.Request {
	if l := c.source.layout; c.requested != l {
		c.requested, c.json = l, &jsontype.Request{Row: c.table.json, IsStar: c.pushed.Star}
		for _, s := range c.slots {
			if column := c.table.columns[s.index]; column.isStored(c.source) {
				c.json.Fields = append(c.json.Fields, c.table.jsonField(column, l))
			}
		}
	}
	return c.json
}
