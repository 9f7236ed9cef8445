package csv

import (
	"bytes"
	"strings"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
)

// A dialect says how a text marks its fields. The kernel knows the usual ways, and
// fieldEnd the rest.
type dialect struct {
	kernel.Dialect
	tail    string // what follows Delimiter in one of several bytes
	comment string // what starts a line that is no row
	isDump  bool   // whether a backslash escapes the next byte, in quotes or not
	keepsCR bool   // whether a CR before a LF is data. In a dump, any other always is.
}

func dialectOf(delimiter string, o scan.TextOptions) dialect {
	d := dialect{tail: delimiter[1:], comment: o.Comment, isDump: o.Dump}
	d.Delimiter, d.Quote, d.Escape = delimiter[0], o.QuoteInUse(), o.Escape
	if d.isDump {
		d.Escape = '\\'
	}
	if d.isDump && delimiter == "\t" && o.Quote == 0 {
		d.Quote = 0
	}
	if d.Escape == d.Quote || d.Quote == 0 {
		d.Escape = 0
	}
	return d
}

func (d *dialect) delimiter() string { return string([]byte{d.Delimiter}) + d.tail }

// mayGroupByPoints reports whether a spreadsheet that writes a thousand as 1.000 could have saved the text.
func (d *dialect) mayGroupByPoints() bool {
	return !d.isDump && (d.Delimiter == ';' || d.Delimiter == '\t')
}

// suitsKernel reports whether the kernel would split a text rightly.
func (d *dialect) suitsKernel(text []byte) bool {
	has := func(part ...byte) bool { return bytes.Contains(text, part) }
	return d.tail == "" && (d.comment == "" || !has([]byte(d.comment)...)) &&
		(!d.isDump || !has('\r') && !has('\\', '\n') && !has('\\', d.Delimiter))
}

func (d *dialect) isComment(line []byte) bool { return d.comment != "" && hasPrefix(line, d.comment) }

// fieldEnd is [kernel.Dialect.FieldEnd] for any dialect. No comment starts at from.
func (d *dialect) fieldEnd(text []byte, from int) (end int, ok bool) {
	if rest := bytes.TrimLeft(text[from:], " "); d.Quote != 0 && len(rest) > 0 && rest[0] == d.Quote {
		if end, ok = d.FieldEnd(text, from); !ok || end == len(text) || d.separates(text[end:]) {
			return end, ok
		}
		return len(text), len(text)-end <= len(d.tail) // the delimiter may go on in the next block
	}
	for end = from; end < len(text); end++ {
		if c := text[end]; d.Separates(c) && d.separates(text[end:]) {
			return end, true
		} else if c == '\\' && d.isDump {
			end++
		}
	}
	return len(text), true
}

// separates reports whether a text starts with the delimiter or a line break.
func (d *dialect) separates(text []byte) bool {
	switch text[0] {
	case d.Delimiter:
		return hasPrefix(text[1:], d.tail)
	case '\r':
		return !d.isDump || !d.keepsCR && hasPrefix(text, "\r\n")
	default:
		return text[0] == '\n'
	}
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// unquote returns where the text of the field text[start:end] lies.
func unquote(d kernel.Dialect, text []byte, start, end uint32) (_, _ uint32, isQuoted bool) {
	opening := start
	for opening < end && text[opening] == ' ' {
		opening++
	}
	if opening == end || text[opening] != d.Quote || d.Quote == 0 {
		return start, end, false
	}
	for end--; text[end] == ' '; {
		end--
	}
	return opening + 1, end, true
}

func (d *dialect) isEscaped(inside []byte) bool {
	if d.isDump {
		return bytes.IndexByte(inside, '\\') >= 0
	}
	return bytes.IndexByte(inside, d.Quote) >= 0 || d.Escape != 0 && bytes.IndexByte(inside, d.Escape) >= 0
}

// In a dump, a backslash and one of escapeLetters stand for that of escapedBytes. Before
// any other byte it stands for nothing. These are all that MySQL and PostgreSQL write.
const escapeLetters, escapedBytes = "0bfnrtvZ", "\x00\b\f\n\r\t\v\x1a"

// unescape appends what the inside of a field stands for. Unless in a dump, an escape
// before anything but a quote or another escape stays, as in a Windows path.
func (d *dialect) unescape(dst, inside []byte) []byte {
	special := func(c byte) bool { return c == d.Quote || c == d.Escape && c != 0 }
	for i := 0; i < len(inside); i++ {
		c := inside[i]
		switch {
		case i+1 == len(inside):
		case d.isDump && c == '\\':
			i++
			c = inside[i]
			if at := strings.IndexByte(escapeLetters, c); at >= 0 {
				c = escapedBytes[at]
			}
		case !d.isDump && special(c) && special(inside[i+1]):
			i++
			c = inside[i]
		}
		dst = append(dst, c)
	}
	return dst
}
