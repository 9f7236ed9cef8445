package scan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/guess"
)

// firstSource returns the first file of the outline, or else of the table.
func (t *Table) firstSource() *source {
	if len(t.layouts) > 0 {
		return t.layouts[0].first
	}
	return t.sources[0]
}

// checkSources refuses files that cannot be one table.
func (t *Table) checkSources() error {
	first := t.firstSource()
	for _, s := range t.sources {
		if !s.format.mixesWith(first.format) {
			return errorAt(t.path, "", fmt.Errorf("%s is %s but %s is %s; pick one kind of file with a glob",
				first.entry.Path, first.format.Name, s.entry.Path, s.format.Name))
		}
		for _, l := range s.labels {
			if _, err := l.value(); err != nil {
				return err
			}
		}
	}
	return nil
}

// unify gives the table its columns.
func (t *Table) unify(options *FileOptions, witnesses []*source) error {
	if err := t.checkSources(); err != nil {
		return err
	}
	first, declared := t.firstSource(), options.Columns
	var lent []*layout
	if !first.format.isJSON() {
		lent = t.lentBy(witnesses)
	} else if err := t.mergeJSON(options, witnesses); err != nil {
		return err
	}
	var fields [][]arrow.Field
	for _, l := range t.layouts { // of the outline
		fields = append(fields, t.typed(l))
	}
	for _, s := range t.sources {
		if l := s.layout; l.first == nil {
			l.index, l.first = len(t.layouts), s
			t.layouts, fields = append(t.layouts, l), append(fields, t.typed(l))
		}
	}
	for _, l := range lent {
		l.index, t.layouts, fields = len(t.layouts), append(t.layouts, l), append(fields, l.fields)
	}
	if declared != nil && !first.format.GuessesTypes { // it counts as one more file
		fields = append(fields, declared.Fields())
	}
	var keys []*column
	for _, c := range unify(nil, fields, first.format.isDelimited()) {
		c.overruleVoid(t.layouts, first.format.isDelimited())
		if !first.format.GuessesTypes {
			c.yieldToTable(t.layouts, first.options)
		}
		switch {
		case slices.ContainsFunc(t.layouts, func(l *layout) bool { return c.places[l.index] >= len(l.stored) }):
			keys = append(keys, c)
		case slices.ContainsFunc(t.layouts, func(l *layout) bool { return c.places[l.index] >= 0 }):
			t.columns = append(t.columns, c)
		}
	}
	t.columns = append(t.columns, keys...)
	t.retype(first.options)
	t.schema = arrow.NewSchema(fieldsOf(t.columns), nil)
	t.settleOptions()
	if first.format.isDelimited() {
		return t.checkHeaders(first.options.Text.Header, declared)
	}
	return nil
}

// checkHeaders refuses CSV files whose columns may not line up. Without names, their widths have to
// agree. Nothing in a file of only text shows that it has a header, so its names have to.
func (t *Table) checkHeaders(header Header, declared *arrow.Schema) error {
	exceeds := func(a, b *layout) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool {
			return c.places[a.index] >= 0 && c.places[a.index] < len(a.stored) && c.places[b.index] < 0
		})
	}
	layouts := slices.DeleteFunc(slices.Clone(t.layouts), func(l *layout) bool { return l.lends || len(l.stored) == 0 })
	widest := 0
	for _, l := range layouts {
		widest = max(widest, l.numbered())
	}
	last := "column" + strconv.Itoa(widest-1)
	for i := 1; i < len(layouts); i++ {
		first, l := layouts[0], layouts[i]
		var cause string
		switch n, m := first.numbered(), l.numbered(); {
		case n != m && min(n, m) == 0:
			cause = wording.Of("only one of %s and %s seems to have a header; name all columns in order with --columns, " +
				"or pass --header or --no-header")
		case n != m && (declared == nil || indexOf(declared.Fields(), last) < 0):
			cause = wording.Of("%s and %s have no headers and differ in width, so their columns may not line up; read them apart or, "+
				"if some only lack the last columns, declare the very last, as in --columns '") + last + " text'"
		case header == InferredHeader && (first.isAllText() || l.isAllText()) && exceeds(first, l) && exceeds(l, first):
			cause = wording.Of("the first rows of %s and %s differ, and could be names or data; pass --header or --no-header")
		default:
			continue
		}
		return errorAt(t.path, "", fmt.Errorf(cause, first.first.entry.Path, l.first.entry.Path))
	}
	return nil
}

// settleOptions sets the options with which files are opened from now on.
func (t *Table) settleOptions() {
	options := make([]FileOptions, len(t.layouts))
	t.book = new(guess.Book)
	for i, l := range t.layouts {
		l.book = t.book
		options[i] = *l.first.options
		options[i].Notify = nil
		if l.first.format.isDelimited() {
			options[i].Columns = l.redeclare(t.columns, options[i].Columns)
		}
	}
	for _, s := range t.sources {
		s.options = &options[s.layout.index]
	}
}
