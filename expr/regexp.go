package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/pattern"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/vector"
)

func regexpFunctions() table {
	return table{
		"regexp_matches,regexp_full_match": {2, 3, bindRegexpMatch},
		"regexp_extract":                   {2, 4, bindRegexpExtract},
		"regexp_extract_all":               {2, 4, bindRegexpExtractAll},
		"regexp_replace":                   {3, 4, bindRegexpReplace},
	}
}

// A regexpCall is a call whose arguments are a text, a pattern, perhaps more, and
// last its options.
type regexpCall struct {
	options  string
	own      bool // the function's own option is among them
	whole    bool
	template bool // the third argument is a replacement
}

// regexps are the patterns that a step has compiled.
type regexps struct {
	known map[string]compiled
	last  compiled
}

type compiled struct {
	*pattern.Regexp
	err error
}

// prepare converts the arguments and reads the options, of which own is not the pattern's.
func (c *regexpCall) prepare(e *sql.Expr, args []*node, own string, types ...arrow.DataType) (_ []*node, err error) {
	if args, err = coerce(e, args, append(types, varchar)...); err != nil || len(args) <= len(types) {
		return args, err
	}
	options, err := constantText(args[len(types)], "the options")
	c.options = strings.ReplaceAll(options, own, "")
	c.own = c.options != options
	return args, err
}

// newCall checks all that is constant at once.
func (c *regexpCall) newCall(e *sql.Expr, t arrow.DataType, args []*node, compute Kernel) (*node, error) {
	check := func(operands []any) error {
		text, _ := operands[1].([]byte)
		re, err := pattern.NewRegexp(string(text), c.options, c.whole)
		if template, known := operands[2].([]byte); err == nil && c.template && known && text != nil {
			return re.CheckTemplate(template)
		}
		return err
	}
	constants := make([]any, 4)
	for i, arg := range args {
		constants[i] = arg.value
	}
	if err := check(constants); err != nil {
		return nil, args[1].source.Errorf("%s is not valid: %s", e.Name, lex.Shorten(err.Error()))
	}
	n := node{source: e, name: e.Name, typ: t, args: args, costly: true}
	if !args[1].isConstant() || c.template && !args[2].isConstant() {
		n.fault = func(operands []any) string {
			return "is not valid: " + lex.Shorten(check(append(operands, nil)).Error())
		}
	}
	return newScalar(n, compute), nil
}

// at returns a row's pattern, or fails the row and returns nil.
func (c *regexpCall) at(s *Step, row int) *pattern.Regexp {
	const most = 1000
	m := stateOf[regexps](s)
	if m.last.Regexp != nil && s.node.args[1].isConstant() {
		return m.last.Regexp
	}
	text, known := s.operands[1].Bytes(row), false
	m.last, known = m.known[string(text)]
	if !known {
		if m.known == nil || len(m.known) == most {
			m.known = map[string]compiled{}
		}
		m.last.Regexp, m.last.err = pattern.NewRegexp(string(text), c.options, c.whole)
		m.known[string(text)] = m.last
	}
	if m.last.err != nil {
		s.Fail(row)
		return nil
	}
	return m.last.Regexp
}

func bindRegexpMatch(e *sql.Expr, args []*node) (*node, error) {
	c := &regexpCall{whole: e.Name == "regexp_full_match"}
	args, err := c.prepare(e, args, "", varchar, varchar)
	if err != nil {
		return nil, err
	}
	return c.newCall(e, boolean, args, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.test(func(row int) bool {
			re := c.at(s, row)
			return re != nil && re.Match(args[0].Bytes(row))
		})
	})
}

// bindRegexpExtract gives an empty string without a match, or with the option k all of the text.
func bindRegexpExtract(e *sql.Expr, args []*node) (*node, error) {
	if len(args) == 2 || len(args) == 3 && isTextLiteral(args[2]) && readNumber(args[2]) == args[2] {
		args = slices.Insert(args, 2, constant(e, integer, int64(0)))
	}
	c := new(regexpCall)
	args, err := c.prepare(e, args, "k", varchar, varchar, integer)
	if err != nil {
		return nil, err
	}
	group, _ := args[2].value.(int64)
	if !args[2].isConstant() || group < 0 || group > 9 {
		return nil, args[2].source.Errorf("the group must be a constant from 0 to 9")
	}
	return c.newCall(e, varchar, args, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.slices(args[0], func(text []byte, row int) (from, to int) {
			var places []int
			if re := c.at(s, row); re != nil {
				places = re.Find(text)
			}
			if int(2*group) < len(places) {
				return max(places[2*group], 0), max(places[2*group+1], 0)
			}
			if c.own {
				to = len(text)
			}
			return 0, to
		})
	})
}

// bindRegexpExtractAll has NULL for a match in which the group takes no part.
func bindRegexpExtractAll(e *sql.Expr, args []*node) (*node, error) {
	if len(args) == 2 {
		args = append(args, constant(e, integer, int64(0)))
	}
	c := new(regexpCall)
	args, err := c.prepare(e, args, "", varchar, varchar, integer)
	if err != nil {
		return nil, err
	}
	group, _ := args[2].value.(int64)
	if !args[2].isConstant() || group < 0 || group > 0 && !isTextLiteral(args[1]) {
		return nil, args[2].source.Errorf("the group must be a constant, and with one so must the pattern")
	}
	if group > 0 {
		if re, err := pattern.NewRegexp(args[1].text(), c.options, false); err == nil && int(group) > re.Groups() {
			return nil, args[2].source.Errorf("the pattern has no group %d", group)
		}
	}
	return c.newCall(e, arrow.ListOf(varchar), args, func(s *Step, args []*vector.Vector) *vector.Vector {
		return s.split(args[0], func(parts *parts, text []byte, row int) {
			if re := c.at(s, row); re != nil {
				re.FindAll(text, func(places []int) bool {
					parts.add(places[2*group], places[2*group+1])
					return true
				})
			}
		})
	})
}

// bindRegexpReplace replaces the first match, or with the option g all.
func bindRegexpReplace(e *sql.Expr, args []*node) (*node, error) {
	c := &regexpCall{template: true}
	args, err := c.prepare(e, args, "g", varchar, varchar, varchar)
	if err != nil {
		return nil, err
	}
	return c.newCall(e, varchar, args, func(s *Step, args []*vector.Vector) *vector.Vector {
		room := s.room()
		return s.Text(func(dst []byte, row int) []byte {
			re, text, template, done := c.at(s, row), args[0].Bytes(row), args[2].Bytes(row), 0
			if re == nil || s.node.fault != nil && re.CheckTemplate(template) != nil {
				s.Fail(row)
				return dst
			}
			rewrite := func(places []int) bool {
				dst, done = pattern.Expand(append(dst, text[done:places[0]]...), template, text, places, room), places[1]
				return len(dst) <= room
			}
			if c.own {
				re.FindAll(text, rewrite)
			} else if places := re.Find(text); places != nil {
				rewrite(places)
			}
			return append(dst, text[done:]...)
		})
	})
}
