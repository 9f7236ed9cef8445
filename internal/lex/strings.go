package lex

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/lazy"
)

// dollar reads what begins with a $ and no digit: $$text$$, $tag$text$tag$ or a parameter's $name.
func dollar(source string, start int) Token {
	rest := source[start+1:]
	name, _, isTag := strings.Cut(rest[:wordSize(rest)], "$")
	end := start + 1 + len(name)
	switch {
	case isTag || strings.HasPrefix(rest, "$"):
		tag := source[start : end+1]
		text, _, closed := strings.Cut(source[end+1:], tag)
		if !closed {
			return Token{Invalid, "this quote is never closed", start, len(source)}
		}
		return Token{String, text, start, start + len(text) + 2*len(tag)}
	case name == "":
		return Token{Symbol, "$", start, end}
	default:
		return Token{Parameter, source[start:end], start, end}
	}
}

var (
	escapedString = lazy.Regexp(`(?s)^[eE]'((?:[^'\\]|''|\\.)*)'`)
	escape        = lazy.Regexp(`(?s)''|\\(?:x[[:xdigit:]]{1,2}|[0-7]{1,3}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
)

// escaped reads E'text', in which a backslash escapes as in PostgreSQL.
func escaped(source string, start int) Token {
	match := escapedString().FindStringSubmatch(source[start:])
	if match == nil {
		return Token{Invalid, "this quote is never closed", start, len(source)}
	}
	text, end := escape().ReplaceAllStringFunc(match[1], unescape), start+len(match[0])
	if !utf8.ValidString(text) {
		return Token{Invalid, "the escapes of this text make no valid UTF-8", start, end}
	}
	return Token{String, text, start, end}
}

func unescape(sequence string) string {
	code := sequence[1:]
	if at := strings.Index("bfnrt", code); at >= 0 {
		return "\b\f\n\r\t"[at : at+1]
	} else if n, err := strconv.ParseUint(code, 8, 16); err == nil {
		return string([]byte{byte(n)})
	}
	switch n, err := strconv.ParseUint(code[1:], 16, 32); {
	case err != nil:
		return code
	case code[0] == 'x':
		return string([]byte{byte(n)})
	case !utf8.ValidRune(rune(n)):
		return "\xff" // for the caller to refuse
	default:
		return string(rune(n))
	}
}
