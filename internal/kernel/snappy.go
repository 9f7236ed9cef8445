package kernel

// Unsnappy decodes the elements of a Snappy block, which follow its length. It
// reports whether they are well formed and fill dst exactly.
func Unsnappy(dst, src []byte) (ok bool) {
	d, s := UnsnappySome(dst, src, 0)
	return d == len(dst) && s == len(src)
}

// UnsnappySome decodes elements to dst from d on, and returns how far it has come in dst and
// in src. It stops before one that is malformed or cut off, or that does not fit.
func UnsnappySome(dst, src []byte, d int) (_, s int) {
	for s < len(src) {
		// Neither takes the last element. The narrow one takes what the wide one cannot start on.
		before := s
		if useAVX512 {
			d, s = unsnappyAVX512(dst, src, d, s)
		}
		if useAVX2 && s == before && (!useAVX512 || d >= 64) {
			d, s = unsnappyAVX2(dst, src, d, s)
		}
		written, read, ok := snappyElement(dst, src, d, s)
		if !ok {
			break
		}
		d, s = written, read
	}
	return d, s
}

// snappyElement decodes the literal or copy at src[s] to dst[d], and moves past it.
func snappyElement(dst, src []byte, d, s int) (_, _ int, ok bool) {
	tag := int(src[s])
	kind, length := tag&3, tag>>2+1
	extra := [4]int{max(length-60, 0), 1, 2, 4}[kind]
	s += 1 + extra
	if s > len(src) {
		return d, s, false
	}
	operand := 0
	for i, b := range src[s-extra : s] {
		operand |= int(b) << (8 * i)
	}
	if kind == 0 {
		if extra > 0 {
			length = operand + 1
		}
		if length > len(src)-s || length > len(dst)-d {
			return d, s, false
		}
		return d + copy(dst[d:], src[s:s+length]), s + length, true
	}
	if kind == 1 {
		length, operand = tag>>2&7+4, tag>>5<<8|operand
	}
	if operand == 0 || operand > d || length > len(dst)-d {
		return d, s, false
	}
	for from, end := d-operand, d+length; d < end; { // a copy may overlap its source
		d += copy(dst[d:end], dst[from:d])
	}
	return d, s, true
}
