// Package lex cuts SQL text into tokens, for the parsers of expressions and of
// SELECT statements.
package lex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is a class of tokens.
type Kind uint8

// The kinds.
const (
	End    Kind = iota
	Word        // a keyword or an unquoted name
	Quoted      // a name in double quotes
	String
	Number
	Symbol
	Parameter // ?, $1 or $name
	Invalid   // its Text says what is wrong
)

// Token is the bytes [Start, End) of the source. Text has its quoting undone.
type Token struct {
	Kind       Kind
	Text       string
	Start, End int
}

// Is reports whether t is the given symbol, or the given keyword in any case.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// IsName reports whether t can name a column.
func (t Token) IsName() bool {
	return t.Kind == Quoted || t.Kind == Word && !listed(reserved, t.Text)
}

// Scanner stands on one token of its source at a time.
type Scanner struct {
	Token
	Source string
}

// Seek moves to the first token at or after offset.
func (s *Scanner) Seek(offset int) { s.Token = next(s.Source, offset) }

// Take returns the current token and moves past it.
func (s *Scanner) Take() Token {
	t := s.Token
	s.Seek(t.End)
	return t
}

// Peek returns the token after the current one.
func (s *Scanner) Peek() Token { return next(s.Source, s.End) }

// Accept moves past the current token if it is the given keyword or symbol.
func (s *Scanner) Accept(text string) bool {
	if !s.Is(text) {
		return false
	}
	s.Take()
	return true
}

// Unexpected says why the current token cannot stand where want should.
func (s *Scanner) Unexpected(want string) string {
	switch s.Kind {
	case Invalid:
		return s.Text
	case End:
		return "expected " + want + ", but the text ends"
	default:
		return "expected " + want + ", found " + Shorten(s.Source[s.Start:s.End])
	}
}

// Shorten cuts text that is too long for a message.
func Shorten(text string) string {
	const most = 100
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

func next(source string, at int) Token {
	at, closed := skipSpace(source, at)
	rest := source[at:]
	token := func(kind Kind, size int) Token { return Token{kind, rest[:size], at, at + size} }
	switch {
	case !closed:
		return Token{Invalid, "this comment is never closed", at, len(source)}
	case rest == "":
		return token(End, 0)
	case rest[0] == '\'':
		return quoted(source, at, String)
	case rest[0] == '"':
		return quoted(source, at, Quoted)
	case rest[0] == '?':
		return token(Parameter, 1)
	case rest[0] == '$' && digitAt(rest, 1):
		return token(Parameter, len(rest)-len(strings.TrimLeft(rest[1:], "0123456789")))
	case rest[0] == '$':
		return dollar(source, at)
	case rest[0]|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		return escaped(source, at)
	case digitAt(rest, 0), rest[0] == '.' && digitAt(rest, 1):
		size := numberSize(rest)
		if tail := wordSize(rest[size:]); tail > 0 {
			return Token{Invalid, Shorten(rest[:size+tail]) + " is not a number", at, at + size + tail}
		}
		return token(Number, size)
	}
	if size := wordSize(rest); size > 0 {
		return token(Word, size)
	}
	if strings.HasPrefix(rest, "->>") {
		return token(Symbol, 3)
	}
	switch rest[:min(2, len(rest))] {
	case "->", ":=", "<=", ">=", "<>", "!=", "==", "||", "::", "//", "**":
		return token(Symbol, 2)
	}
	_, size := utf8.DecodeRuneInString(rest)
	return token(Symbol, size)
}

// skipSpace passes white space and comments. It stops at a comment with no end.
func skipSpace(source string, at int) (end int, closed bool) {
	for {
		rest := strings.TrimLeftFunc(source[at:], isSpace)
		at = len(source) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			size := strings.IndexAny(rest, "\r\n")
			if size < 0 {
				return len(source), true
			}
			at += size
		case strings.HasPrefix(rest, "/*"):
			size := commentSize(rest)
			if size < 0 {
				return at, false
			}
			at += size
		default:
			return at, true
		}
	}
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

func commentSize(text string) int {
	for i, depth := 0, 0; i+2 <= len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func quoted(source string, start int, kind Kind) Token {
	quote := source[start : start+1]
	for at := start + 1; ; at++ {
		size := strings.Index(source[at:], quote)
		if size < 0 {
			return Token{Invalid, "this quote is never closed", start, len(source)}
		}
		at += size + 1
		if !strings.HasPrefix(source[at:], quote) {
			return Token{kind, strings.ReplaceAll(source[start+1:at-1], quote+quote, quote), start, at}
		}
	}
}

func digitAt(text string, at int) bool { return at < len(text) && '0' <= text[at] && text[at] <= '9' }

// IsNumber reports whether text is one unsigned number token.
func IsNumber(text string) bool {
	t := next(text, 0)
	return t.Kind == Number && t.Text == text
}

func numberSize(text string) int {
	digits := func(at int) int {
		for digitAt(text, at) || digitAt(text, at+1) && text[at] == '_' && digitAt(text, at-1) {
			at++
		}
		return at
	}
	at := digits(0)
	if strings.HasPrefix(text[at:], ".") {
		at = digits(at + 1)
	}
	if at+1 < len(text) && text[at]|0x20 == 'e' {
		exponent := at + 1
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if digitAt(text, exponent) {
			at = digits(exponent)
		}
	}
	return at
}

func wordSize(text string) int {
	for at, r := range text {
		if r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && (r != '$' || at == 0) {
			return at
		}
	}
	return len(text)
}
