package sql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
)

// Error is a fault in a query. Users know it as expr.Error, and its fields are promised.
type Error struct {
	Message string
	// Line and Column count from 1, in characters. They are 0 if the expression
	// was not made from text.
	Line, Column int

	before, after string // the line, cut at the place
}

// Errorf returns an [*Error] at the place of e.
func (e *Expr) Errorf(format string, args ...any) error {
	return errorAt(e.text, e.offset, wording.Sprintf(format, args...))
}

// errorAt returns an [*Error] at a byte offset of a query's text.
func errorAt(text string, offset int, message string) error {
	err := &Error{Message: message}
	if text != "" {
		offset = min(max(offset, 0), len(text))
		err.before = text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
		err.after, _, _ = strings.Cut(text[offset:], "\n")
		err.Line, err.Column = strings.Count(text[:offset], "\n")+1, utf8.RuneCountInString(err.before)+1
	}
	return err
}

// Error returns the message and, on two more lines, the text with a caret under
// the place.
func (e *Error) Error() string {
	if e.Line == 0 {
		return format.Printable(e.Message)
	}
	const context = 50 // characters on either side
	shown := func(text string) []rune { return []rune(format.Printable(strings.ReplaceAll(text, "\t", " "))) }
	before, after := shown(e.before), shown(strings.TrimSuffix(e.after, "\r"))
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return fmt.Sprintf("%s (line %d, column %d)\n  %s%s\n  %*s",
		format.Printable(e.Message), e.Line, e.Column, string(before), string(after), len(before)+1, "^")
}
