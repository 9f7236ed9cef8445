// Package printf reads the formats of SQL's printf and format, and writes values as their fields ask.
package printf

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/lex"
)

// A Field is the place of one value in a format, such as %05d or {:>8.2f}.
type Field struct {
	Before    string // the plain text since the field before
	Spelling  string
	Arg       int  // from 0
	Verb      byte // or 0 if the value's type decides
	Precision int  // or -1

	width    int
	fill     string
	align    byte // <, > or ^; = pads between the sign and the digits; 0 leaves it to the type
	sign     byte // that stands before a number that is not negative; or 0
	grouped  bool // with commas between thousands
	unsigned bool // negative integers in other bases are written as their bits
}

// Widths and precisions have at most four digits, which bounds what one value can make.
var (
	percentField = lazy.Regexp(`^%(?:(\d+)\$)?([-+ 0,]*)(\d{0,4})(\.\d{0,4})?(?:ll?|z)?([dixXobcsfFeEgG])`)
	braceField   = lazy.Regexp(`^\{(\d*)(?::(?:([^{}]?)([<>^=]))?([-+ ]?0?)(\d{0,4})(,?)(\.\d{1,4})?([dxXobcsfFeEgG]?))?\}`)
)

// Parse returns the fields of a format for so many values, and the text after the last.
func Parse(format string, braces bool, values int) (fields []Field, rest string, _ error) {
	marks, read := "%", readPercent
	if braces {
		marks, read = "{}", readBraces
	}
	var plain strings.Builder
	for at := strings.IndexAny(format, marks); at >= 0; at = strings.IndexAny(format, marks) {
		plain.WriteString(format[:at])
		format = format[at:]
		if len(format) > 1 && format[1] == format[0] {
			plain.WriteByte(format[0])
			format = format[2:]
			continue
		}
		f := read(format, len(fields))
		if f.Spelling == "" {
			return nil, "", fmt.Errorf("the format is not valid, or not supported, at %q", lex.Shorten(format))
		} else if f.Arg < 0 || f.Arg >= values {
			return nil, "", fmt.Errorf("the format's %s has no value", lex.Shorten(f.Spelling))
		}
		f.Before = plain.String()
		plain.Reset()
		fields, format = append(fields, f), format[len(f.Spelling):]
	}
	return fields, plain.String() + format, nil
}

func readPercent(format string, next int) Field {
	m := percentField().FindStringSubmatch(format)
	if m == nil {
		return Field{}
	}
	f := newField(m[0], m[2], m[3], m[4], strings.ReplaceAll(m[5], "i", "d"))
	f.Arg, f.unsigned, f.align = number(m[1], next+1)-1, true, cmp.Or(f.align, '>')
	if strings.Contains(m[2], "-") {
		f.fill, f.align = " ", '<'
	}
	return f
}

func readBraces(format string, next int) Field {
	m := braceField().FindStringSubmatch(format)
	if m == nil {
		return Field{}
	}
	f := newField(m[0], m[4]+m[6], m[5], m[7], m[8])
	f.Arg = number(m[1], next)
	if m[3] != "" {
		f.fill, f.align = cmp.Or(m[2], f.fill), m[3][0]
	}
	return f
}

func newField(spelling, flags, width, precision, verb string) Field {
	f := Field{Spelling: spelling, Precision: -1, width: number(width, 0), fill: " ", grouped: strings.Contains(flags, ",")}
	if precision != "" {
		f.Precision = number(precision[1:], 0)
	}
	if verb != "" {
		f.Verb = verb[0]
	}
	if strings.Contains(flags, "0") {
		f.fill, f.align = "0", '='
	}
	if strings.Contains(flags, "+") {
		f.sign = '+'
	} else if strings.Contains(flags, " ") {
		f.sign = ' '
	}
	return f
}

func number(digits string, absent int) int {
	if digits == "" {
		return absent
	}
	n, _ := strconv.Atoi(digits) // too many digits give the largest
	return n
}
