package kernel

import "math/bits"

// InRange sets the bit of each value v with lo <= v <= hi. A NaN is in no range.
// With a negation, this expresses every comparison with a constant.
func InRange[T Number](dst []uint64, values []T, lo, hi T) {
	out := bitmapBytes(dst, len(values))
	if lo > hi {
		clear(out)
		return
	}
	if useAVX2 {
		done := inRangeAVX2(dst, bytesOf(values), bitsOf(lo), bitsOf(hi), signedShapeOf[T]())
		out, values = out[done/8:], values[done:]
	}
	inRange(out, values, lo, hi)
}

func inRange[T Number](out []byte, v []T, lo, hi T) {
	within := func(v T) byte { return byte(Bit(lo <= v)) & byte(Bit(v <= hi)) }
	// An integer is outside if v-lo carries past hi-lo. Adding that carry to the
	// doubled bits shifts it in with one instruction.
	room := ^(uint64(hi) - uint64(lo))
	push := func(outside uint64, v T) uint64 {
		_, carry := bits.Add64(uint64(v)-uint64(lo), room, 0)
		outside, _ = bits.Add64(outside, outside, carry)
		return outside
	}
	at := 0
	for ; len(v) > 8; v, at = v[8:], at+1 {
		if isFloat[T]() {
			out[at] = within(v[0]) | within(v[1])<<1 | within(v[2])<<2 | within(v[3])<<3 |
				within(v[4])<<4 | within(v[5])<<5 | within(v[6])<<6 | within(v[7])<<7
		} else {
			high := push(push(push(push(0, v[7]), v[6]), v[5]), v[4])
			out[at] = ^byte(push(push(push(push(high, v[3]), v[2]), v[1]), v[0]))
		}
	}
	for i := range v {
		out[at] |= within(v[i]) << i
	}
}

// Equal sets bit i where a[i] equals b[i]. NaN equals NaN, and -0 equals 0.
func Equal[T Number](dst []uint64, a, b []T) {
	out, b, at := bitmapBytes(dst, len(a)), fit(b, len(a)), 0
	if useAVX2 {
		done := equalAVX2(dst, bytesOf(a), bytesOf(b), signedShapeOf[T]())
		at, a, b = done/8, a[done:], b[done:]
	}
	equal := func(x, y T) byte {
		if x != x {
			return byte(Bit(y != y))
		}
		return byte(Bit(x == y))
	}
	for ; len(a) > 8 && len(b) > 8; a, b, at = a[8:], b[8:], at+1 {
		out[at] = equal(a[0], b[0]) | equal(a[1], b[1])<<1 | equal(a[2], b[2])<<2 | equal(a[3], b[3])<<3 |
			equal(a[4], b[4])<<4 | equal(a[5], b[5])<<5 | equal(a[6], b[6])<<6 | equal(a[7], b[7])<<7
	}
	for i := range a {
		out[at] |= equal(a[i], b[i]) << i
	}
}

// Less sets bit i where a[i] is less than b[i]. NaN is the greatest value.
func Less[T Number](dst []uint64, a, b []T) {
	out, b, at := bitmapBytes(dst, len(a)), fit(b, len(a)), 0
	if useAVX2 {
		done := lessAVX2(dst, bytesOf(a), bytesOf(b), shapeOf[T]())
		at, a, b = done/8, a[done:], b[done:]
	}
	less := func(x, y T) byte {
		if y != y {
			return byte(Bit(x == x))
		}
		return byte(Bit(x < y))
	}
	for ; len(a) > 8 && len(b) > 8; a, b, at = a[8:], b[8:], at+1 {
		out[at] = less(a[0], b[0]) | less(a[1], b[1])<<1 | less(a[2], b[2])<<2 | less(a[3], b[3])<<3 |
			less(a[4], b[4])<<4 | less(a[5], b[5])<<5 | less(a[6], b[6])<<6 | less(a[7], b[7])<<7
	}
	for i := range a {
		out[at] |= less(a[i], b[i]) << i
	}
}
