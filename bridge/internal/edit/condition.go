package edit

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/internal/wording"
)

// The operators of a condition, beside <, <=, > and >=.
const (
	And    = "AND"
	Or     = "OR"
	Not    = "NOT"
	In     = "IN" // which also stands for =
	IsNull = "IS NULL"
)

// A Condition picks a part of a table. It only compares columns with constants, so that every
// server can be made to mean by it what sluice does.
//
//	day = '2026-01-02' AND 5 <> shop      AND(day IN '2026-01-02', NOT(shop IN 5))
type Condition struct {
	Op       string
	Operands []*Condition // of And, Or and Not
	Column   string       // of the others
	Values   []Constant
}

// A Constant is a literal, whose type its column will decide.
type Constant struct {
	Text     string
	IsQuoted bool // or else it is a number, TRUE or FALSE
}

// ParseCondition reads the text of --replace-where.
func ParseCondition(text string) (*Condition, error) {
	tree, err := sql.ParseExpr(text)
	var c *Condition
	if err == nil {
		c, err = conditionOf(tree)
	}
	if err != nil {
		return nil, wording.Errorf("--replace-where: %w", err)
	}
	return c, nil
}

func conditionOf(e *sql.Expr) (*Condition, error) {
	if e.Kind == sql.KindColumn {
		return compare(In, e, sql.Lit(true))
	}
	switch e.Name {
	case "and", "or", "not":
		return combine(strings.ToUpper(e.Name), e.Args...)
	case "!=":
		return combine(Not, sql.Call("=", e.Args...))
	case sql.IsNotNull:
		return combine(Not, sql.Call(sql.IsNull, e.Args...))
	case "between":
		return combine(And, sql.Call(">=", e.Args[0], e.Args[1]), sql.Call("<=", e.Args[0], e.Args[2]))
	case sql.IsNull, "in":
		return compare(strings.ToUpper(e.Name), e.Args[0], e.Args[1:]...)
	case "=", "<", "<=", ">", ">=":
		op, left, right := e.Name, e.Args[0], e.Args[1]
		if left.Kind == sql.KindLiteral {
			op, left, right = strings.NewReplacer("<", ">", ">", "<").Replace(op), right, left
		}
		if op == "=" {
			op = In
		}
		return compare(op, left, right)
	default:
		return nil, unsupported(e)
	}
}

func unsupported(e *sql.Expr) error {
	return e.Errorf("the condition may only compare columns with constants, by =, <>, <, <=, >, >=, IN, BETWEEN and IS NULL, " +
		"and join those with AND, OR and NOT; for a day of a timestamp, write ts >= '2026-01-02' AND ts < '2026-01-03'")
}

func combine(op string, operands ...*sql.Expr) (*Condition, error) {
	c := &Condition{Op: op}
	for _, e := range operands {
		operand, err := conditionOf(e)
		if err != nil {
			return nil, err
		}
		c.Operands = append(c.Operands, operand)
	}
	return c, nil
}

func compare(op string, column *sql.Expr, values ...*sql.Expr) (*Condition, error) {
	if column.Kind != sql.KindColumn {
		return nil, unsupported(column)
	} else if op == In && len(values) == 0 {
		return nil, column.Errorf("IN needs at least one value")
	}
	c := &Condition{Op: op, Column: column.Name}
	for _, e := range values {
		value, err := constantOf(e)
		if err != nil {
			return nil, err
		}
		c.Values = append(c.Values, value)
	}
	return c, nil
}

func constantOf(e *sql.Expr) (Constant, error) {
	if e.Kind == sql.KindCall && e.Name == "cast" && Moment(0, e.Type) != "" {
		return castMoment(e)
	} else if e.Kind != sql.KindLiteral || e.Type == nil {
		return Constant{}, unsupported(e)
	}
	switch v := e.Value.(type) {
	case nil:
		return Constant{}, e.Errorf("nothing compares with NULL; write IS NULL")
	case []byte:
		if !utf8.Valid(v) || bytes.IndexByte(v, 0) >= 0 {
			return Constant{}, e.Errorf("a text has to be UTF-8, without a zero byte")
		}
		return Constant{string(v), true}, nil
	case int64:
		if text := Moment(v, e.Type); text != "" {
			return Constant{text, true}, nil
		}
	}
	return Constant{Text: e.String()}, nil
}

// castMoment reads such as '2026-01-02'::date.
func castMoment(e *sql.Expr) (Constant, error) {
	c, err := constantOf(e.Args[0])
	if err != nil {
		return c, err
	}
	ticks, fit := parse.Ticks(e.Type)([]byte(c.Text))
	if fit == parse.Invalid || !c.IsQuoted {
		return c, e.Errorf("%s", sql.NotA(c.Text, e.Type))
	}
	return Constant{Moment(ticks, e.Type), true}, nil
}

// Moment returns the text of a date, a time or a timestamp, or "" for another type.
func Moment(ticks int64, t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return string(format.Date(nil, int32(ticks)))
	case *arrow.Time32Type:
		return string(format.Time(nil, ticks, t.Unit))
	case *arrow.Time64Type:
		return string(format.Time(nil, ticks, t.Unit))
	case *arrow.TimestampType:
		return string(format.Timestamp(nil, ticks, t.Unit, t.TimeZone != ""))
	default:
		return ""
	}
}

// Identity returns a text that is the same for other spellings of the condition, or "" for
// none. Users store its hash.
func (c *Condition) Identity() string {
	if c == nil {
		return ""
	}
	var parts []string
	for _, operand := range c.Operands {
		parts = append(parts, operand.Identity())
	}
	for _, value := range c.Values {
		parts = append(parts, sql.Quote(value.Text))
	}
	slices.Sort(parts)
	return sql.Quote(strings.ToLower(c.Column)) + c.Op + "(" + strings.Join(parts, ",") + ")"
}
