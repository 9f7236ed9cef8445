package csv

import (
	"bytes"
	"unicode/utf8"
)

func countBreaks(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}

// cutLine takes no notice of quotes.
func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text, nil
	}
	if bytes.HasPrefix(text[end:], []byte("\r\n")) {
		return text[:end], text[end+2:]
	}
	return text[:end], text[end+1:]
}

// endLine ends the last line of text, if rest, which is its end, has any.
func endLine(text, rest []byte) []byte {
	if len(rest) > 0 && !isBreak(rest[len(rest)-1]) {
		return append(text, '\n')
	}
	return text
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

func validPrefix(text []byte) (n int) {
	for {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}
