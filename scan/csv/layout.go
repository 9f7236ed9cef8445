package csv

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/guess"
)

// A layout is how to read the rows of a file.
type layout struct {
	dialect   dialect
	trailing  bool // whether a delimiter may also end a row
	padded    bool // whether spaces follow each delimiter
	skipEmpty bool
	nulls     []string
	columns   []column
	twins     []*twinColumn
	schema    *arrow.Schema

	header         []byte // as it is written, or nil if a row like it is data
	skipsHeaders   bool
	watchesEscapes bool // see watch.go
	watchesQuotes  bool
}

// ignores reports whether a row is no data. A blank line is none, unless it is the
// NULL of a file with one column.
func (l *layout) ignores(g *grid, r row) bool {
	return l.skipEmpty && g.isEmpty(r) || (len(l.columns) > 1 || l.trailing) && g.isBlank(r) ||
		g.isRemark(r) || l.skipsHeaders && repeats(g.line(r), l.header)
}

// fits reports whether a row has a field for each column, and nothing else.
func (l *layout) fits(g *grid, r row) bool {
	n := len(l.columns)
	return r.width == n || l.trailing && r.width == n+1 && len(parse.Trim(g.raw(r.first+n))) == 0
}

// hasData reports whether a row is one of the table's, with more than delimiters.
func (l *layout) hasData(g *grid, r row) bool {
	return l.fits(g, r) && !l.ignores(g, r) && !g.hasOnlyDelimiters(r)
}

func (l *layout) describe() {
	var fields []arrow.Field
	for _, c := range l.columns {
		field := arrow.Field{Name: c.name, Type: c.dataType, Nullable: true}
		if c.isUnseen {
			field = guess.Mark(field)
		}
		fields = append(fields, field)
	}
	for _, t := range l.twins {
		fields = append(fields, arrow.Field{Name: t.name, Type: t.dataType, Nullable: true})
	}
	l.schema = arrow.NewSchema(fields, nil)
}

func (l *layout) ragged(g *grid, r row) error {
	n := len(l.columns)
	where := fmt.Sprintf("it goes on after column %q", l.columns[n-1].name)
	if r.width < n {
		where = fmt.Sprintf("it ends before column %q", l.columns[r.width].name)
	}
	switch line := g.line(r); {
	case hasPrefix(line, "#") || hasPrefix(line, "//") || hasPrefix(line, "--"):
		where += wording.Of("; if it is a comment, pass --comment with its first characters, as in --comment=--")
	case l.watchesQuotes && bytes.IndexByte(line, '"') >= 0:
		where += wording.Of("; if quotes are plain text, pass --quote none")
	case l.dialect.Quote == '"' && bytes.Contains(line, []byte(l.dialect.delimiter()+"'")):
		where += wording.Of(`; if single quotes enclose fields, pass --quote "'"`)
	case !l.dialect.isDump && bytes.IndexByte(line, '\\') >= 0:
		where += wording.Of("; if backslashes are a database's escapes, pass --escape dump")
	}
	return fmt.Errorf("the row has %s but the table has %s: %s", counted(r.width, "field"), counted(n, "column"), where)
}

// value returns where the value of the field text[start:end] lies. A NULL is empty
// and not quoted. In a dump, what is empty or has escapes counts as quoted.
func (l *layout) value(text []byte, start, end uint32) (_, _ uint32, isQuoted bool) {
	start, end, isQuoted = unquote(l.dialect.Dialect, text, start, end)
	if isQuoted {
		return start, end, true
	}
	for l.padded && start < end && text[start] == ' ' {
		start++
	}
	for _, null := range l.nulls {
		if string(text[start:end]) == null {
			return start, start, false
		}
	}
	return start, end, l.dialect.isDump && (start == end || bytes.IndexByte(text[start:end], '\\') >= 0)
}

// cell returns a value of a row in the sample.
func (l *layout) cell(g *grid, r row, index int) (text []byte, isQuoted bool) {
	start, end, isQuoted := l.value(g.text, uint32(g.start(r.first+index)), g.ends[r.first+index+1])
	text = g.text[start:end]
	if isQuoted && l.dialect.isEscaped(text) {
		text = l.dialect.unescape(nil, text)
	}
	return text, isQuoted
}
