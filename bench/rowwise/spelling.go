package rowwise

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// spell returns what a value is as a string.
func spell(t Type, v Value) string {
	switch t.kind {
	case boolKind:
		return strconv.FormatBool(v.Bool())
	case intKind, decimalKind:
		text := t.ratio(v).FloatString(t.scale)
		if t.scale > 0 && t.scale == t.precision {
			return strings.Replace(text, "0.", ".", 1)
		}
		return text
	case floatKind:
		return spellFloat(v.Float(), t.bits)
	case clockKind:
		return timeOf(t, v).Format(clockLayout)
	case instantKind:
		return spellInstant(t, v)
	}
	var escaped []byte
	for _, b := range v.Bytes() {
		if b < ' ' || b > '~' || strings.IndexByte(`\'"`, b) >= 0 {
			escaped = fmt.Appendf(escaped, `\x%02X`, b)
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

func spellFloat(f float64, bits int) string {
	text := strconv.FormatFloat(f, 'e', -1, bits)
	_, after, finite := strings.Cut(text, "e")
	if !finite {
		return strings.ToLower(strings.TrimPrefix(text, "+"))
	}
	if exponent, _ := strconv.Atoi(after); exponent < -4 || exponent > 15 {
		return text
	}
	text = strconv.FormatFloat(f, 'f', -1, bits)
	if f == math.Trunc(f) {
		text += ".0"
	}
	return text
}

const clockLayout = "15:04:05.999999999"

func spellInstant(t Type, v Value) string {
	if sign := infinity(t, v); sign != 0 {
		return map[int]string{1: "infinity", -1: "-infinity"}[sign]
	}
	at := timeOf(t, v)
	year, era := at.Year(), ""
	if year < 1 {
		year, era = 1-year, " (BC)"
	}
	text := fmt.Sprintf("%04d-%02d-%02d%s", year, at.Month(), at.Day(), era)
	if t != date {
		text += " " + at.Format(clockLayout)
	}
	if t.zoned {
		text += "+00"
	}
	return text
}

var numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// read undoes spell. Of the other spellings, it knows only the usual ones.
func read(text string, t Type) (Value, error) {
	trimmed := strings.TrimSpace(text)
	switch t.kind {
	case boolKind:
		if b, err := strconv.ParseBool(text); err == nil {
			return boolValue(b), nil
		}
	case intKind, decimalKind:
		if numeral.MatchString(trimmed) {
			r, _ := new(big.Rat).SetString(trimmed)
			return fitted(nearest(r.Mul(r, new(big.Rat).SetInt(t.steps().big()))), t)
		}
	case floatKind:
		if f, err := strconv.ParseFloat(trimmed, t.bits); err == nil || math.IsInf(f, 0) {
			return floatValue(f), nil
		}
	case binaryKind:
		if unescaped, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`); err == nil {
			return textValue(unescaped), nil
		}
	case instantKind:
		if sign := map[string]int{"infinity": 1, "-infinity": -1, "-inf": -1}[trimmed]; sign != 0 {
			return infinite(t, sign), nil
		}
		for _, layout := range []string{time.DateOnly, time.DateTime, time.DateTime + "+00"} {
			if at, err := time.Parse(layout, trimmed); err == nil {
				return instantValue(t, at)
			}
		}
	}
	return Value{}, fmt.Errorf("%w: %q is not a valid %v", ErrData, text, t)
}
