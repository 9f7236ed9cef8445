package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// These signs of another reading may show anywhere in a file, so chunks look for them as the sniffer does.
var (
	errDump = wording.New(`backslashes could be a database's escapes; pass --escape dump if MySQL's OUTFILE or ` +
		`PostgreSQL's COPY wrote them, --null '\N' if only that is special, or --escape none if they are text`)
	errSwallowed = wording.New("a quoted field holds what could be whole rows; " +
		`pass --quote none if quotes are plain text, or --quote '"' if they enclose it`)
	errRepeated = wording.New("the header is repeated below, as where files were joined; " +
		"pass --skip-repeated-headers to drop such rows, or --no-skip-repeated-headers to keep them")
)

// looksDumped reports whether each backslash starts an escape that dumps have, and a
// field is \N or the delimiter is a tab.
func (l *layout) looksDumped(text []byte) (found bool) {
	d := &l.dialect
	isBare := d.Delimiter == '\t' && (d.Escape == 0 || bytes.IndexByte(text, d.Quote) < 0)
	for at := 0; l.watchesEscapes; at += 2 {
		skip := bytes.IndexByte(text[at:], '\\')
		at += skip
		if skip < 0 || at+2 >= len(text) {
			break
		}
		switch next := text[at+1]; {
		case next == 'N' && d.Separates(text[at+2]):
			found = found || !slices.Contains(l.nulls, rawNull)
		case strings.IndexByte(escapeLetters+`\"'`, next) >= 0 || d.Separates(next):
			found = found || isBare
		default:
			return false
		}
	}
	return found
}

// swallower finds a row with a quoted field whose lines would be whole rows without the quotes.
func (l *layout) swallower(g *grid) (_ row, ok bool) {
	if !l.watchesQuotes || g.Quote == 0 || textfile.CountBreaks(g.text[g.start(0):g.start(g.fields())]) == int64(g.breaks) {
		return row{}, false
	}
	for r := range g.rows() {
		for field := r.first; field < r.first+r.width && r.width > 1; field++ {
			raw := g.raw(field)
			if n := int(textfile.CountBreaks(raw)); n > 0 && bytes.Count(raw, []byte(g.delimiter())) == n*(r.width-1) {
				return r, true
			}
		}
	}
	return row{}, false
}

// repeats reports whether a line is the header again. header may be nil.
func repeats(line, header []byte) bool {
	return header != nil && bytes.Equal(bytes.TrimPrefix(line, []byte(textfile.ByteOrderMark)), header)
}

// doubt returns an error if a chunk that has been split shows one of the signs.
func (c *chunk) doubt() error {
	if c.looksDumped(c.Rows) {
		return c.faultAt(bytes.IndexByte(c.Rows, '\\'), -1, errDump)
	} else if r, ok := c.swallower(&c.grid); ok {
		return c.faultAt(c.grid.start(r.first), -1, errSwallowed)
	}
	return nil
}

// checkUnseen refuses to pass off as text a column that has a type in the chunk, though none in the sample.
func (c *chunk) checkUnseen(v *vector.Vector, index int) error {
	first := 0
	for first < v.Len && v.IsNull(first) {
		first++
	}
	if first == v.Len || !isValue(v.Bytes(first)) {
		return nil
	}
	name, e := c.columns[index].name, c.examine(&c.grid, slices.DeleteFunc(c.dataRows(&c.grid, 0), c.isTotals), index)
	t, _ := habits{dialect: &c.dialect}.infer(&e)
	if t.ID() == arrow.STRING {
		return nil
	}
	return c.faultAt(min(int(v.Starts[first]), len(c.Rows)), -1, fmt.Errorf("%s follows a sample in which the column is empty; pass %s or %s",
		textfile.Quoted(v.Bytes(first)), textfile.Declaration(name, format.TypeName(t)), textfile.Declaration(name, "text")))
}
