package kernel

import "github.com/sluice/sluice/internal/mem"

// shapeOf describes T to the assembly: 'i', 'u' or 'f', then its size. Like
// isFloat and isSigned, it is a constant once compiled.
func shapeOf[T Number]() int {
	class := 'u'
	if isFloat[T]() {
		class = 'f'
	} else if isSigned[T]() {
		class = 'i'
	}
	return int(class)<<8 | mem.SizeOf[T]()
}

// signedShapeOf is shapeOf for kernels to which an integer's sign is all the same.
func signedShapeOf[T Number]() int {
	if isFloat[T]() {
		return 'f'<<8 | mem.SizeOf[T]()
	}
	return 'i'<<8 | mem.SizeOf[T]()
}

func isFloat[T Number]() bool { return T(1)/2 != 0 }

func isSigned[T Number]() bool { return T(0)-1 < 0 }

func bytesOf[T any](s []T) []byte { return mem.Cast[byte](s) }

// bitsOf returns v as it lies in memory.
func bitsOf[T Number](v T) uint64 {
	var word [1]uint64
	mem.Cast[T](word[:])[0] = v
	return word[0]
}

// fit returns the first n elements of s, and panics if it is shorter.
func fit[T any](s []T, n int) []T { return s[:n:len(s)] }

// bitmapBytes views dst as a bitmap of n rows to be written byte by byte, and
// zeroes its last word.
func bitmapBytes(dst []uint64, n int) []byte {
	dst = fit(dst, Words(n))
	if len(dst) > 0 {
		dst[len(dst)-1] = 0
	}
	return bytesOf(dst)
}
