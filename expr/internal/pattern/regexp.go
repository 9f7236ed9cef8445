package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/sluice/sluice/expr/internal/chars"
)

// Regexp is a regular expression in the syntax of RE2, for one goroutine.
type Regexp struct {
	re       *regexp.Regexp
	required []byte // a text that each match contains
	quick    *quick
	matcher  *automaton // made by the second Match, since a pattern may serve one row only
	matches  int
	all      []int // the places of all matches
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
	re, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, err
	}
	r := &Regexp{re: re, required: []byte(required(tree))}
	if prog, err := syntax.Compile(tree.Simplify()); err == nil && tree.MaxCap() == r.Groups() {
		r.quick = newQuick(prog, r.Groups())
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
func (r *Regexp) Groups() int { return r.re.NumSubexp() }

func (r *Regexp) mayMatch(text []byte) bool {
	return len(r.required) == 0 || chars.Index(text, r.required) >= 0
}

// beginQuick reports whether the quick way takes on a text.
func (r *Regexp) beginQuick(text []byte) bool {
	if r.quick == nil || !chars.IsASCII(text) {
		return false
	}
	r.quick.begin(text)
	return true
}

// Match reports whether text has a match.
func (r *Regexp) Match(text []byte) bool {
	if !r.mayMatch(text) {
		return false
	}
	r.matches++
	if r.matches == 2 && r.quick != nil {
		r.matcher = newAutomaton(r.quick)
	}
	if r.matcher != nil {
		if found, decided := r.matcher.match(text); decided {
			return found
		}
	}
	if r.beginQuick(text) {
		if found := r.quick.find(0); !r.quick.gaveUp() {
			return found
		}
	}
	return r.re.Match(text)
}

// Find returns the start and end of the first match and of each of its groups, which
// are -1 for a group that took no part. Without a match, it returns nil. The places
// are valid until the next call.
func (r *Regexp) Find(text []byte) []int {
	switch {
	case !r.mayMatch(text):
		return nil
	case !r.beginQuick(text):
	case r.quick.find(0) && !r.quick.gaveUp():
		return r.quick.places
	case !r.quick.gaveUp():
		return nil
	}
	return r.re.FindSubmatchIndex(text)
}

// FindAll calls visit with what Find gives for each match, until it returns false.
func (r *Regexp) FindAll(text []byte, visit func(places []int) bool) {
	r.all = r.all[:0]
	if r.mayMatch(text) && !r.findAllQuickly(text) {
		r.all = slices.Concat(r.re.FindAllSubmatchIndex(text, -1)...)
	}
	for size, rest := 2*r.Groups()+2, r.all; len(rest) > 0 && visit(rest[:size]); {
		rest = rest[size:]
	}
}

// findAllQuickly leaves out an empty match where the one before it ends.
func (r *Regexp) findAllQuickly(text []byte) (done bool) {
	if !r.beginQuick(text) {
		return false
	}
	q := r.quick
	for from, end := 0, -1; q.find(from); end = q.places[1] {
		if q.places[1] != end {
			r.all = append(r.all, q.places...)
		}
		from = max(q.places[1], q.places[0]+1)
	}
	return !q.gaveUp()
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

// Expand appends a checked template for one match in text. It stops once dst is
// longer than limit.
func Expand(dst, template, text []byte, places []int, limit int) []byte {
	for i := 0; i < len(template) && len(dst) <= limit; i++ {
		c := template[i]
		if c == '\\' {
			i++
			if template[i] != '\\' {
				group := places[2*int(template[i]-'0'):]
				dst = append(dst, text[max(group[0], 0):max(group[1], 0)]...)
				continue
			}
		}
		dst = append(dst, c)
	}
	return dst
}
