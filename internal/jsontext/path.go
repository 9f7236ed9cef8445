package jsontext

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/lazy"
)

// A Path leads from a value to some within it.
type Path []Step

// A Step leads from an array or an object to some of its children.
type Step struct {
	Kind  Kind
	Key   string
	Index int // from 0, or from -1 at the end
}

// Kind says which children a [Step] leads to.
type Kind uint8

// The kinds.
const (
	Member Kind = iota
	Item
	MemberOrItem // as in a pointer, where a number may be either
	AllMembers
	AllItems
)

var stepSyntax = lazy.Regexp(`^(?:\."((?:[^"\\]|\\.)+)"|\.([^."\[][^.\[]*)|\[(\*|#?-?\d+|#)\])`)

// ParsePath reads a path such as $.a[0]."b c"[*], a pointer such as /a/0, or else a key.
func ParsePath(text string) (path Path, ok bool) {
	switch {
	case text == "":
		return nil, true
	case text[0] == '/':
		return parsePointer(text), true
	case text == "*":
		return Path{{Kind: AllMembers}}, true
	case text[0] != '$':
		return Path{{Key: text}}, true
	}
	for rest := text[1:]; rest != ""; {
		match := stepSyntax().FindStringSubmatch(rest)
		if match == nil || match[2] == "**" {
			return nil, false
		}
		path, rest = append(path, stepOf(match[1], match[2], match[3])), rest[len(match[0]):]
	}
	return path, true
}

func stepOf(quoted, key, index string) Step {
	switch {
	case quoted != "":
		return Step{Key: strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted)}
	case key == "*":
		return Step{Kind: AllMembers}
	case key != "":
		return Step{Key: key}
	case index == "*":
		return Step{Kind: AllItems}
	}
	n, err := strconv.Atoi(strings.TrimPrefix(index, "#"))
	if err != nil || index[0] == '#' && n >= 0 { // # stands for the length
		n = 1<<31 - 1
	}
	return Step{Kind: Item, Index: n}
}

func parsePointer(text string) (path Path) {
	for key := range strings.SplitSeq(text[1:], "/") {
		step := Step{Key: strings.NewReplacer("~1", "/", "~0", "~").Replace(key)}
		if n, err := strconv.Atoi(key); err == nil && n >= 0 && strconv.Itoa(n) == key {
			step.Kind, step.Index = MemberOrItem, n
		}
		path = append(path, step)
	}
	return path
}

// HasWildcard reports whether the path may lead to several values.
func (p Path) HasWildcard() bool {
	return slices.ContainsFunc(p, func(step Step) bool { return step.Kind >= AllMembers })
}

// Walk appends the values that the path leads to, from one in a valid text.
func (p Path) Walk(found []Span, text []byte, value Span) []Span {
	if len(p) == 0 {
		return append(found, value)
	}
	step := p[0]
	if step.Index < 0 {
		step.Index += ArrayLength(text, value)
	}
	for c, index := ChildrenOf(text, value), 0; c.Next(); index++ {
		switch {
		case c.keyed && step.Kind == AllMembers, !c.keyed && step.Kind == AllItems:
			found = p[1:].Walk(found, text, c.Value)
		case step.Kind >= AllMembers:
			return found
		case c.keyed && step.Kind != Item && IsText(c.Key.Of(text), step.Key), !c.keyed && step.Kind != Member && index == step.Index:
			return p[1:].Walk(found, text, c.Value)
		}
	}
	return found
}
