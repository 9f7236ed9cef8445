package kernel

import "cmp"

// Dialect says how a text marks its fields. Rows end in LF, CRLF or CR.
//
// A field is quoted if it starts with a quote, perhaps after spaces. Within it, a
// quote is doubled or escaped, and only spaces may follow the one that closes it.
// In any other field a quote is an ordinary byte.
type Dialect struct {
	Delimiter byte
	Quote     byte // 0 if nothing is quoted
	Escape    byte // within quotes, makes the next byte an ordinary one; 0 if none does
}

// FieldRoom returns the length that [FieldEnds] needs of ends for n bytes of text.
func FieldRoom(n int) int { return n + 16 }

// FieldEnds lists where each field of text ends: at its delimiter, or at the first
// byte of its line break. It starts at from, where a field must start, and stops at
// a field that has no end or is malformed. It counts the fields and rows that it
// found, and may overwrite the rest of ends.
func FieldEnds(ends []uint32, text []byte, from int, d Dialect) (found, rows int, malformed bool) {
	const window = 64
	ends = fit(ends, FieldRoom(len(text)-from))
	for fastFrom := from + 1; ; {
		if useAVX2 && from >= fastFrom {
			fields, lines, stop := d.plainFields(ends[found:], text, from)
			found, rows, fastFrom = found+fields, rows+lines, stop+window
			if fields > 0 {
				from = int(ends[found-1]) + 1
			}
		}
		end, ok := d.FieldEnd(text, from)
		if !ok || end == len(text) {
			return found, rows, !ok
		}
		ends[found] = uint32(end)
		found, rows, from = found+1, rows+int(Bit(text[end] != d.Delimiter)), end+1
	}
}

// plainFields lists the fields of whole windows, and stops at one that has unusual quoting.
func (d Dialect) plainFields(ends []uint32, text []byte, from int) (found, rows, stop int) {
	delimiter, quote, escape := uint64(d.Delimiter), uint64(d.Quote), uint64(cmp.Or(d.Escape, d.Quote))
	switch {
	case useAVX512 && quote == 0:
		return bareFieldsAVX512(ends, text, from, delimiter)
	case useAVX512:
		return quotedFieldsAVX512(ends, text, from, delimiter, quote, escape)
	case quote == 0:
		return bareFieldsAVX2(ends, text, from, delimiter)
	default:
		return quotedFieldsAVX2(ends, text, from, delimiter, quote, escape)
	}
}

// FieldEnd is [FieldEnds] for one field. It returns len(text) if that does not end.
func (d Dialect) FieldEnd(text []byte, from int) (end int, ok bool) {
	if from > 0 && from < len(text) && text[from] == '\n' && text[from-1] == '\r' {
		from++
	}
	end = d.skipSpaces(text, from)
	if end == len(text) || text[end] != d.Quote || d.Quote == 0 {
		for end < len(text) && !d.Separates(text[end]) {
			end++
		}
		return end, true
	}
	for end++; end < len(text); end++ {
		switch c := text[end]; {
		case c == d.Quote && (end+1 == len(text) || text[end+1] != d.Quote):
			end = d.skipSpaces(text, end+1)
			return end, end == len(text) || d.Separates(text[end])
		case c == d.Quote || c == d.Escape && c != 0:
			end++
		}
	}
	return len(text), true
}

// Separates reports whether c ends a field that is not quoted.
func (d Dialect) Separates(c byte) bool { return c == d.Delimiter || c == '\n' || c == '\r' }

func (d Dialect) skipSpaces(text []byte, from int) int {
	for from < len(text) && text[from] == ' ' && d.Delimiter != ' ' {
		from++
	}
	return from
}
