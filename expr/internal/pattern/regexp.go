package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// Regexp is a regular expression in the syntax of RE2, for one goroutine.
type Regexp struct {
	groups   int
	library  func() *regexp.Regexp // which takes long to make, and is seldom needed
	program  *program              // nil if the library has to run it
	required []byte                // a text that each match contains, if that is worth looking for first

	automaton *automaton
	tested    int // strings, until there is an automaton
}

// NewRegexp takes DuckDB's options: c or i for whether case matters, l for a plain
// text, and s, or else m, n or p, for whether a dot matches a newline. If whole is
// set, a match must span the text.
func NewRegexp(pattern, options string, whole bool) (*Regexp, error) {
	flags := syntax.Perl
	for _, option := range options {
		switch option {
		case 'c':
			flags &^= syntax.FoldCase
		case 'i':
			flags |= syntax.FoldCase
		case 'l':
			flags |= syntax.Literal
		case 's':
			flags |= syntax.DotNL
		case 'm', 'n', 'p':
			flags &^= syntax.DotNL
		case ' ':
		default:
			return nil, fmt.Errorf("there is no option %q here", option)
		}
	}
	tree, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	if whole {
		anchored := []*syntax.Regexp{{Op: syntax.OpBeginText}, tree, {Op: syntax.OpEndText}}
		tree = &syntax.Regexp{Op: syntax.OpConcat, Sub: anchored}
	}
	r := &Regexp{groups: tree.MaxCap(), program: newProgram(tree)}
	compile := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(tree.String()) })
	if r.program == nil || len(pattern) > mostOps { // only such a pattern can be too large for it
		if _, err := compile(); err != nil {
			return nil, err
		}
	}
	r.library = func() *regexp.Regexp {
		re, _ := compile()
		return re
	}
	if text := required(tree); r.program != nil && !r.program.anchored && len(text) > len(r.program.prefix) {
		r.required = []byte(text)
	}
	return r, nil
}

// required returns the longest text that it can tell each match to contain.
func required(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		if text := string(tree.Rune); tree.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, '\ufffd') {
			return text
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			if text := required(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// Groups returns the number of groups in the expression.
func (r *Regexp) Groups() int { return r.groups }

// automatonFor returns nil until a pattern has served enough strings to repay one. Backtracking
// is faster where it has few places to start from.
func (r *Regexp) automatonFor(strings int) *automaton {
	const enough = 16
	if r.tested < enough {
		r.tested += strings
		if r.tested >= enough && !r.program.anchored && len(r.program.prefix) == 0 {
			r.automaton = newAutomaton(r.program)
		}
	}
	return r.automaton
}

// CheckTemplate checks a replacement, in which \0 to \9 stand for groups and \\ for \.
func (r *Regexp) CheckTemplate(template []byte) error {
	for i := 0; i < len(template); i++ {
		if template[i] != '\\' {
			continue
		}
		switch i++; {
		case i == len(template) || template[i] != '\\' && template[i]-'0' > 9:
			return errors.New(`in a replacement, \ must be followed by a digit or by \`)
		case template[i] != '\\' && int(template[i]-'0') > r.Groups():
			return fmt.Errorf("the pattern has no group %c", template[i])
		}
	}
	return nil
}

// GroupsIn returns a bit for group 0, and for each that a checked template may name.
func GroupsIn(template []byte) (groups uint64) {
	for i := 1; i < len(template); i++ {
		if template[i-1] == '\\' && template[i]-'0' <= 9 {
			groups |= 1 << (template[i] - '0')
		}
	}
	return groups | 1
}
