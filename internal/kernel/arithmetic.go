package kernel

import (
	"math/bits"

	"github.com/sluice/sluice/internal/mem"
)

// The kernels here set dst[i] to a[i] OP b[i]. An operand has the length of dst,
// or else one element that stands for every row. dst may be an operand itself.

// Add wraps around, and reports whether any sum did.
func Add[T Integer](dst, a, b []T) (wrapped bool) {
	done, flags := calculateBlocks('+', dst, a, b)
	for i, inA, inB := done, indexMask(a, dst), indexMask(b, dst); i < len(dst); i++ {
		x, y := a[i&inA], b[i&inB]
		dst[i] = x + y
		flags[0] |= Bit(x+y < x) ^ Bit(y < 0)
	}
	return flags[0] != 0
}

// Subtract wraps around, and reports whether any difference did.
func Subtract[T Integer](dst, a, b []T) (wrapped bool) {
	done, flags := calculateBlocks('-', dst, a, b)
	for i, inA, inB := done, indexMask(a, dst), indexMask(b, dst); i < len(dst); i++ {
		x, y := a[i&inA], b[i&inB]
		dst[i] = x - y
		flags[0] |= Bit(x-y > x) ^ Bit(y < 0)
	}
	return flags[0] != 0
}

// Multiply wraps around. No exact product's magnitude is above 1<<width, where
// width adds up the bits of the widest element of each operand, without its sign.
func Multiply[T Integer](dst, a, b []T) (width int) {
	magnitude := func(v T) uint64 { return uint64(v) ^ -Bit(v < 0) }
	done, flags := calculateBlocks('*', dst, a, b)
	ofA, ofB := flags[0], flags[1]
	for i, inA, inB := done, indexMask(a, dst), indexMask(b, dst); i < len(dst); i++ {
		x, y := a[i&inA], b[i&inB]
		dst[i] = x * y
		ofA, ofB = ofA|magnitude(x), ofB|magnitude(y)
	}
	return bits.Len64(ofA) + bits.Len64(ofB)
}

// Calculate applies one of the operators + - * and / to floats.
func Calculate[T Float](operator byte, dst, a, b []T) {
	i, _ := calculateBlocks(operator, dst, a, b)
	switch inA, inB := indexMask(a, dst), indexMask(b, dst); operator {
	case '+':
		for ; i < len(dst); i++ {
			dst[i] = a[i&inA] + b[i&inB]
		}
	case '-':
		for ; i < len(dst); i++ {
			dst[i] = a[i&inA] - b[i&inB]
		}
	case '*':
		for ; i < len(dst); i++ {
			dst[i] = a[i&inA] * b[i&inB]
		}
	default:
		for ; i < len(dst); i++ {
			dst[i] = a[i&inA] / b[i&inB]
		}
	}
}

// indexMask turns a row into an index of the operand.
func indexMask[T any](operand, dst []T) int {
	if len(operand) == 1 {
		return 0
	}
	if len(operand) != len(dst) {
		panic("kernel: an operand's length is neither 1 nor that of the result")
	}
	return -1
}

// calculateBlocks returns how many rows the assembly did, and the flags that the
// twins would have gathered from them.
func calculateBlocks[T Number](operator byte, dst, a, b []T) (done int, flags [2]uint64) {
	const block = 64
	if !useAVX2 {
		return 0, flags
	}
	var repeated [2][block / 8]uint64
	operands, steps := [2][]byte{bytesOf(a), bytesOf(b)}, [2]int{block, block}
	for i, operand := range [2][]T{a, b} {
		if indexMask(operand, dst) == 0 {
			operands[i], steps[i] = bytesOf(repeated[i][:]), 0
			Fill(mem.Cast[T](operands[i]), operand[0])
		}
	}
	done, ofA, ofB := calculateAVX2(bytesOf(dst), operands[0], operands[1], steps[0], steps[1],
		int(operator), shapeOf[T]())
	if operator == '*' {
		return done, [2]uint64{ofA >> 1, ofB >> 1}
	}
	return done, [2]uint64{ofA >> (8*mem.SizeOf[T]() - 1)}
}
