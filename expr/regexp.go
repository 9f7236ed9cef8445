package expr

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr/internal/chars"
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
	want     pattern.Want
}

// A regexpSearch is a step's way through the rows of a batch, and the patterns that it has compiled.
type regexpSearch struct {
	pattern.Searcher
	call  *regexpCall
	step  *Step
	known map[string]compiled

	last     compiled
	from, to int // the rows that have been searched last, which all have that pattern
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

// begin starts on a batch.
func (c *regexpCall) begin(s *Step) *regexpSearch {
	r := stateOf[regexpSearch](s)
	r.call, r.step, r.to = c, s, 0
	return r
}

// first returns the number of a row's first match, or fails the row. The rows must ascend.
func (r *regexpSearch) first(row int) (match int) {
	if row >= r.to {
		r.searchFrom(row)
	}
	return row - r.from
}

func (r *regexpSearch) searchFrom(row int) {
	texts, patterns := r.step.operands[0], r.step.operands[1]
	end := texts.Len
	if constant := r.step.node.args[1].isConstant(); !constant || r.last.Regexp == nil {
		r.compile(patterns.Bytes(row))
		for end = row + 1; end < min(texts.Len, row+chars.StretchRows) && bytes.Equal(patterns.Bytes(end), patterns.Bytes(row)); {
			end++
		}
	}
	if r.last.err != nil {
		r.step.Fail(row)
		r.from = row + 1 // so that its match is -1
		return
	}
	r.from, r.to = row, r.Search(r.last.Regexp, r.call.want, texts, row, end)
}

func (r *regexpSearch) compile(text []byte) {
	const most = 1000
	var known bool
	if r.last, known = r.known[string(text)]; known {
		return
	}
	if r.known == nil || len(r.known) == most {
		r.known = map[string]compiled{}
	}
	r.last.Regexp, r.last.err = pattern.NewRegexp(string(text), r.call.options, r.call.whole)
	r.known[string(text)] = r.last
}

func bindRegexpMatch(e *sql.Expr, args []*node) (*node, error) {
	c := &regexpCall{whole: e.Name == "regexp_full_match"}
	args, err := c.prepare(e, args, "", varchar, varchar)
	if err != nil {
		return nil, err
	}
	return c.newCall(e, boolean, args, func(s *Step, _ []*vector.Vector) *vector.Vector {
		search := c.begin(s)
		return s.test(func(row int) bool { return search.Found(search.first(row)) })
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
	c.want.Groups = 1 << group
	return c.newCall(e, varchar, args, func(s *Step, args []*vector.Vector) *vector.Vector {
		v, search := args[0], c.begin(s)
		out := s.buffer.Spans(varchar, v.Len, v.Data)
		copy(out.Starts, v.Starts)
		copy(out.Ends, v.Ends)
		for row := 0; row < v.Len; row = max(search.to, row+1) {
			if search.first(row) == 0 {
				search.GroupSpans(out.Starts[row:search.to], out.Ends[row:], int(group), c.own)
			}
		}
		return out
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
	c.want = pattern.Want{Groups: 1 | 1<<min(group, 63), All: true}
	return c.newCall(e, arrow.ListOf(varchar), args, func(s *Step, args []*vector.Vector) *vector.Vector {
		search := c.begin(s)
		return s.split(args[0], func(parts *parts, _ []byte, row int) {
			for match := search.first(row); search.Found(match); match = search.Next(match) {
				if places := search.Places(match)[2*group:]; places[0] == pattern.Nowhere {
					parts.add(-1, -1)
				} else {
					parts.add(int(places[0]-parts.base), int(places[1]-parts.base))
				}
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
	c.want = pattern.Want{Groups: math.MaxUint64, All: c.own}
	if isTextLiteral(args[2]) {
		c.want.Groups = pattern.GroupsIn([]byte(args[2].text()))
	}
	return c.newCall(e, varchar, args, func(s *Step, args []*vector.Vector) *vector.Vector {
		v, search, room := args[0], c.begin(s), s.room()
		return s.Text(func(dst []byte, row int) []byte {
			match, template := search.first(row), args[2].Bytes(row)
			if match < 0 || s.node.fault != nil && search.last.CheckTemplate(template) != nil {
				s.Fail(row)
				return dst
			}
			return search.AppendReplaced(dst, match, v.Ends[row], template, room)
		})
	})
}
