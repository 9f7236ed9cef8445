package csv

import "bytes"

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
