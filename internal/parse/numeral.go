package parse

// maxDigits always fit in a uint64.
const maxDigits = 19

var powersOfTen = [maxDigits + 1]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// A numeral is any number in decimal notation, where kernel.Numeral reads only the
// usual ones. Underscores may part its digits.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func (n *numeral) read(text []byte) bool {
	text, n.negative = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return false
	}
	if len(text) == 0 || text[0]|0x20 != 'e' {
		return len(text) == 0
	}
	text, negative := cutSign(text[1:])
	for _, c := range text {
		if !isDigit(c) {
			return false
		}
		n.exponent = min(n.exponent*10+int(c-'0'), 1<<27) // past any range, and any text's length
	}
	if negative {
		n.exponent = -n.exponent
	}
	return len(text) > 0
}

func cutDigits(text []byte) (run, rest []byte) {
	n := 0
	for n < len(text) && (isDigit(text[n]) || text[n] == '_' && n > 0 && n+1 < len(text) && isDigit(text[n+1])) {
		n++
	}
	return text[:n], text[n:]
}
