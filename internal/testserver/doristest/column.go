package doristest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errChanged = errors.New("would be changed silently")
	errValue   = errors.New("has an incorrect value while strict mode is true")
)

type column struct {
	name, kind, whole string
	size, scale       int
	notNull           bool
}

var columnText = regexp.MustCompile(`^(.+?) (([a-z]+)(?:\((\d+)(?:,(\d+))?\))?)( not null)?$`)

func parseColumn(text string) column {
	m := columnText.FindStringSubmatch(text)
	size, _ := strconv.Atoi(m[4])
	scale, _ := strconv.Atoi(m[5])
	return column{name: m[1], whole: m[2], kind: m[3], size: size, scale: scale, notNull: m[6] != ""}
}

func (c column) describe(flavour Flavour) object {
	p := object{"name": c.name, "type": strings.ToUpper(c.kind), "comment": ""}
	switch {
	case c.kind == "decimal":
		p["type"], p["precision"], p["scale"] = "DECIMAL128", strconv.Itoa(c.size), strconv.Itoa(c.scale)
	case flavour != StarRocks && (c.kind == "date" || c.kind == "datetime"):
		p["type"] = strings.ToUpper(c.kind) + "V2"
	}
	if flavour == LatestDoris {
		whole := c.describeWhole(p["type"])
		p["type_sql"], p["type_desc"] = whole["sql"], whole
	}
	return p
}

// describeWhole gives a type_desc. A variant of a size has declared a field.
func (c column) describeWhole(kind any) object {
	whole := object{"kind": kind, "sql": c.whole}
	switch c.kind {
	case "char", "varchar":
		whole["length"] = c.size
	case "datetime":
		whole["scale"] = c.size
	case "decimal":
		whole["precision"], whole["scale"] = c.size, c.scale
	case "variant":
		whole["sql"] = "variant<" + strings.Repeat("'a':int,", c.size) + `PROPERTIES ("variant_max_subcolumns_count" = "0")>`
	}
	return whole
}

// convert does as the server: it takes a value's text, and casts that.
func (c column) convert(member json.RawMessage) (string, error) {
	text := string(member)
	switch {
	case text == "null" && c.notNull:
		return "", errors.New("is not nullable, and its value is null")
	case text == "null":
		return "NULL", nil
	case text == "true" || text == "false":
		text = map[string]string{"true": "1", "false": "0"}[text]
	case text[0] == '"':
		_ = json.Unmarshal(member, &text) // the line is valid
	}
	bits := map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64, "largeint": 128, "float": 32, "double": 64}[c.kind]
	switch c.kind {
	case "boolean":
		return verdict(text, true, text == "0" || text == "1")
	case "tinyint", "smallint", "int", "bigint", "largeint":
		whole, fraction, _ := strings.Cut(text, ".")
		n, ok := new(big.Int).SetString(whole, 10)
		ok = ok && (n.Sign() >= 0 && n.BitLen() < bits || n.Sign() < 0 && new(big.Int).Not(n).BitLen() < bits)
		return verdict(whole, ok, strings.Trim(fraction, "0") == "")
	case "float", "double":
		f, err := strconv.ParseFloat(text, bits)
		wide, _ := strconv.ParseFloat(text, 64)
		shown := strconv.FormatFloat(f, 'g', -1, bits)
		back, _ := strconv.ParseFloat(shown, 64)
		return verdict(shown, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0), back == wide || f == wide)
	case "decimal":
		n, ok := new(big.Rat).SetString(text)
		if !ok {
			return "", errValue
		}
		shown := n.FloatString(c.scale)
		whole, _, _ := strings.Cut(strings.TrimLeft(shown, "-0"), ".")
		digits, exact := n.FloatPrec()
		return verdict(shown, len(whole) <= c.size-c.scale, exact && digits <= c.scale)
	case "date", "datetime":
		at, err := time.Parse(time.DateTime, text)
		if len(text) == len(time.DateOnly) {
			at, err = time.Parse(time.DateOnly, text)
		}
		if c.kind == "date" {
			return verdict(at.Format(time.DateOnly), err == nil, at.Equal(at.Truncate(24*time.Hour)))
		}
		return verdict(at.Format(time.DateTime+".999999"), err == nil, at.Nanosecond()%int(math.Pow10(9-c.size)) == 0)
	case "char", "varchar", "string":
		return verdict(text, c.size == 0 || len(text) <= c.size, c.kind != "char" || !strings.Contains(text, "\x00"))
	case "json", "variant":
		return verdict(text, json.Valid([]byte(text)), strings.ContainsAny(string(member[:1]), "[{") && c.size == 0 && keepsNumbers(text))
	default:
		return "", errChanged
	}
}

// keepsNumbers reads a document as the server does, which has doubles and integers of 64 bits.
func keepsNumbers(document string) bool {
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return true
		}
		number, isNumber := token.(json.Number)
		if whole, ok := new(big.Int).SetString(string(number), 10); !isNumber || ok && (whole.IsInt64() || whole.IsUint64()) {
			continue
		}
		f, err := number.Float64()
		sent, _ := new(big.Rat).SetString(string(number))
		if stored, _ := new(big.Rat).SetString(fmt.Sprint(f)); err != nil || sent.Cmp(stored) != 0 {
			return false
		}
	}
}

func verdict(text string, valid, kept bool) (string, error) {
	if !valid {
		return "", fmt.Errorf("%w: %s", errValue, text)
	} else if !kept {
		return "", errChanged
	}
	return text, nil
}
