package kernel

import "github.com/sluice/sluice/internal/mem"

// Convert sets dst[i] to src[i] by Go's conversion rules. It checks nothing.
func Convert[To, From Number](dst []To, src []From) {
	dst = fit(dst, len(src))
	if signedShapeOf[To]() == signedShapeOf[From]() {
		copy(bytesOf(dst), bytesOf(src))
		return
	}
	if useAVX2 {
		done := convertAVX2(bytesOf(dst), bytesOf(src), signedShapeOf[To](), shapeOf[From]())
		dst, src = dst[done:], src[done:]
	}
	for ; len(src) > 8 && len(dst) > 8; dst, src = dst[8:], src[8:] {
		dst[0], dst[1], dst[2], dst[3] = To(src[0]), To(src[1]), To(src[2]), To(src[3])
		dst[4], dst[5], dst[6], dst[7] = To(src[4]), To(src[5]), To(src[6]), To(src[7])
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

// Fill sets every element of dst to value. T holds no pointer.
func Fill[T any](dst []T, value T) {
	const stored = 32 // past this, copies beat single stores
	for i := range dst[:min(len(dst), stored)] {
		dst[i] = value
	}
	n := stored
	if size := mem.SizeOf[T](); useAVX2 && len(dst) > 2*stored && 32%size == 0 {
		n = max(n, repeatAVX2(bytesOf(dst))/size)
	}
	for ; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}
