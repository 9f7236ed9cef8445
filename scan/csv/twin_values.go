package csv

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/lazy"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// adapt takes the forms that databases write, and refuses what a declared column would guess or round.
func (t *twinColumn) adapt() {
	read := t.read
	switch t.Kind {
	case twin.Bytea:
		t.respell = decodeBytea
	case twin.Numeral, twin.Decimal:
		t.respell = t.plainNumeral
	case twin.ISO:
		t.respell = t.isoText
	case twin.Bool:
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) {
			if isOn := bytes.EqualFold(text, []byte("on")); isOn || bytes.EqualFold(text, []byte("off")) {
				text = strconv.AppendBool(nil, isOn)
			}
			return read(scratch, text)
		}
	case twin.Flag:
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) {
			if value, ok := readBool(scratch, text); ok {
				return value, true
			}
			return read(scratch, text)
		}
	case twin.Unpadded:
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) {
			value, ok := read(scratch, text)
			return value, ok && !shapeOf(text).has(zeros)
		}
	case twin.Double:
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) {
			value, ok := read(scratch, text)
			return value, ok && (len(text) <= parse.KeptDigits && !bytes.ContainsAny(text, "eE") ||
				!shapeOf(t.number(scratch, text, 0)).has(inexact))
		}
	case twin.Date, twin.Timestamp:
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) { return read(scratch, usualMoment(text)) }
	case twin.Instant:
		t.readUsual = nil
		t.read = func(scratch *[]byte, text []byte) (decimal.Int, bool) {
			m, ok := parse.Moment{}, len(text) > 4 && text[4] == '-' && digitsAt(text) == 4
			if ok {
				m, ok = parse.ReadMoment(text)
			}
			if !ok {
				m, ok = t.moment(scratch, usualMoment(text))
			}
			ticks, fit := m.Timestamp(arrow.Microsecond, true)
			return decimal.From(ticks), ok && fit == parse.Exact && (m.Has&parse.Offset != 0 || m.Infinite())
		}
	}
}

// usualMoment rewrites 20240102, 20240102T030405, and PostgreSQL's 0044-03-15 12:00:00 BC.
func usualMoment(text []byte) []byte {
	const digits, dateEnd = len("20240102"), len("2024-01-02")
	if digitsAt(text) == digits && len(text) > digits && digitsAt(text[digits+1:]) == len("030405") {
		return fmt.Appendf(nil, "%s-%s-%s:%s:%s", text[:4], text[4:6], text[6:11], text[11:13], text[13:])
	} else if digitsAt(text) == digits {
		return fmt.Appendf(nil, "%s-%s-%s", text[:4], text[4:6], text[6:])
	} else if rest, ok := bytes.CutSuffix(text, []byte(" BC")); ok && len(rest) >= dateEnd {
		return fmt.Appendf(nil, "%s (BC)%s", rest[:dateEnd], rest[dateEnd:])
	}
	return text
}

func withoutNanos(text []byte) []byte {
	const kept = 6
	fraction := bytes.LastIndexByte(text, '.') + 1
	if digits := digitsAt(text[fraction:]); fraction > 0 && digits > kept {
		return slices.Concat(text[:fraction+kept], text[fraction+digits:])
	}
	return text
}

// plainNumeral leaves it to the target to judge the number.
func (t *twinColumn) plainNumeral(scratch *[]byte, text []byte) ([]byte, bool) {
	plain := t.number(scratch, parse.Trim(text), 0)
	return plain, plain != nil
}

// numberOrSpan matches what else a column of times may hold: SQLite's count of days or seconds, and MySQL's -100:00:00.
var numberOrSpan = lazy.Regexp(`^ *-?[\d: ]+(\.\d*)?(Z|[-+]\d\d(:\d\d)?)? *$`)

// isoText leaves what is ISO 8601 already.
func (t *twinColumn) isoText(scratch *[]byte, text []byte) ([]byte, bool) {
	text = usualMoment(text)
	_, seen := readMoment(scratch, text, t.order)
	if seen.has(infinite) || startsAsISO(text) {
		return nil, true
	} else if text[len(text)-1]|0x20 == 'm' { // as in 1:05 PM
		if ticks, fit := parse.Time(isoClock(nil, text), arrow.Microsecond); fit == parse.Exact {
			return format.Time(nil, ticks, arrow.Microsecond), true
		}
	}
	if !seen.has(date) || seen.has(shortYear) && !t.takesShortYears {
		return nil, numberOrSpan().Match(text)
	}
	m, ok := t.moment(scratch, text)
	if days, _ := m.Date(); m.Has&parse.Clock == 0 {
		return format.Date(nil, days), ok
	}
	isZoned := m.Has&parse.Offset != 0
	ticks, fit := m.Timestamp(arrow.Microsecond, isZoned)
	iso := format.Timestamp(nil, ticks, arrow.Microsecond, isZoned)
	if isZoned {
		iso = append(iso, ":00"...)
	}
	return iso, ok && fit == parse.Exact
}

func startsAsISO(text []byte) bool {
	_, _, ok := parse.PlainMoment(text[:min(len(text), len("2024-01-02"))])
	return ok
}

// decodeBytea reads \x and hexadecimal digits, or else text with \\ and \ooo in it.
func decodeBytea(scratch *[]byte, text []byte) (value []byte, ok bool) {
	if *scratch == nil {
		*scratch = make([]byte, 0, len(text))
	}
	value = (*scratch)[:0]
	if digits, isHex := bytes.CutPrefix(text, []byte(`\x`)); isHex {
		value, err := hex.AppendDecode(value, digits)
		*scratch = value
		return value, err == nil
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && bytes.HasPrefix(text[i+1:], []byte(`\`)) {
			i++
		} else if c == '\\' {
			code, err := strconv.ParseUint(string(text[i+1:min(i+4, len(text))]), 8, 8)
			if err != nil || i+4 > len(text) {
				return nil, false
			}
			c, i = byte(code), i+3
		}
		value = append(value, c)
	}
	*scratch = value
	return value, true
}

// respell rewrites a twin's strings, and counts those before the first that is wrong.
func (c *chunk) respell(t *twinColumn, buffer *vector.Buffer, v *vector.Vector) (done int) {
	if t.respell == nil {
		return v.Len
	}
	keepsPlain := t.mark == '.' && !t.doubtsPoint
	if keepsPlain {
		c.left, c.numerals = mem.Resize(c.left, v.Len), mem.Resize(c.numerals, v.Len)
		kernel.Numerals(c.numerals, c.left, v.Data, v.Starts, v.Ends)
	}
	for row := range v.Len {
		if keepsPlain && c.left[row] != kernel.NoNumeral {
			continue
		}
		if text := v.Bytes(row); len(parse.Trim(text)) == 0 {
			if t.Kind != twin.Bytea {
				textfile.SetNull(buffer, v, row)
			}
		} else if value, ok := t.respell(&c.scratch, text); !ok {
			return row
		} else if value != nil {
			v.Starts[row], c.data = uint32(len(c.data)), append(c.data, value...)
			v.Ends[row], v.Data = uint32(len(c.data)), c.data
		}
	}
	return v.Len
}

// misfit tells why a text was refused, and the way out.
func (t *twinColumn) misfit(text []byte) error {
	wanted, advice := "a "+string(t.Kind), wording.Of("--date-order if the day and the month are the other way round")
	_, seen := readMoment(new([]byte), parse.Trim(text), t.order)
	switch t.Kind {
	case twin.Text, twin.Dated:
		return textfile.ErrEncoding
	case twin.Bytea:
		return fmt.Errorf(`%s is no bytea such as \x4869; to load its characters, pass %s`, textfile.Quoted(text), t.declaring("text"))
	case twin.Bool, twin.Time:
		advice = t.declaring("text") + " and convert it in the query"
	case twin.Amount:
		return wording.Errorf("%s does not fit %s, as which the column is summed; pass %s, or --null if it means NULL",
			textfile.Quoted(text), format.TypeName(t.dataType), t.declaring("decimal(38,12)"))
	case twin.Integer, twin.Unpadded, twin.Flag:
		if t.Kind == twin.Unpadded && shapeOf(parse.Trim(text)).has(zeros) {
			return fmt.Errorf("%s would lose its leading zero in the table's column %q, which takes an integer; if it is a number, pass %s; "+
				"if it is a code, make the table anew with %s", textfile.Quoted(text), t.Into, t.declaring("bigint"), t.declaring("text"))
		}
		wanted, advice = "an integer", t.declaring("double")+" and round it in the query"
	case twin.Double:
		advice = t.declaring("double") + " to round it"
	case twin.Numeral, twin.Decimal:
		wanted, advice = "a number", wording.Of("--decimal")
	case twin.ISO:
		if wanted = "a date or a time"; !seen.has(date | ordered) {
			advice = t.declaring("text") + " to keep it as it is"
		}
	case twin.Instant:
		wanted = "a timestamp with an offset"
		if seen.has(unzoned) {
			advice = t.declaring("timestamptz") + " if it is in UTC"
		}
	}
	if seen.has(date) && (t.Kind == twin.Date || t.Kind == twin.Timestamp && seen.has(zoned)) {
		advice = t.declaring("text") + " and cast it in the query"
	} else if (t.Kind == twin.Time || seen.has(date)) && len(withoutNanos(text)) < len(text) {
		advice = wording.Of("--timestamps us to cut its nanoseconds")
	}
	if advice += ", or "; t.Kind != twin.Bool && !bytes.ContainsAny(text, "0123456789") {
		advice = "" // no flag makes a number or a time of a word
	}
	return wording.Errorf("%s does not fit the table's column %q, which takes %s; pass %s--null if it means NULL",
		textfile.Quoted(text), t.Into, wanted, advice)
}

// declaring returns the flag that gives the twin's column a type.
func (t *twinColumn) declaring(kind string) string {
	return wording.Sprintf("--columns '%s %s'", strings.ReplaceAll(textfile.SQLName(t.Of), "'", `'\''`), kind)
}
