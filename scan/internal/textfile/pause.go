package textfile

import "bytes"

// A pauser is a pipe that can tell when it has gone silent. What decompresses or decodes one cannot.
type pauser interface{ Paused() bool }

// isPaused reports whether what follows the head is such a pipe, and is silent.
func (in *Input) isPaused() bool {
	pipe, ok := in.rest.(pauser)
	return ok && pipe.Paused()
}

// hasRows reports whether a text is enough for a sample: whole lines, of which one is an object or two are CSV.
func hasRows(text []byte) bool {
	first, rest, _ := bytes.Cut(bytes.TrimSpace(bytes.TrimPrefix(text, []byte(ByteOrderMark))), []byte{'\n'})
	switch {
	case !bytes.HasSuffix(text, []byte{'\n'}) || bytes.HasPrefix(first, []byte{'['}):
		return false
	case bytes.HasPrefix(first, []byte{'{'}):
		return bytes.HasSuffix(bytes.TrimSpace(first), []byte{'}'})
	default:
		return len(rest) > 0 && bytes.Count(text, []byte{'"'})%2 == 0
	}
}
