// Package kernel holds the loops that touch every value: slices in, slices out.
//
// Each kernel has a plain Go form, which is its specification and runs
// everywhere. On amd64 an AVX2 form takes over when the processor has it, unless
// SLUICE_CPU=portable is set or the program is built with the purego tag. A few also
// have an AVX-512 form, which SLUICE_CPU=avx2 turns off.
//
// The Go forms unroll by advancing slices while more than a block is left, which
// spares them bounds checks and address arithmetic.
//
// A bitmap is a []uint64 whose bit i%64 of word i/64 stands for row i. Bits past
// the last row are zero, in what kernels take and in what they give. No kernel
// reads or writes outside the length of its slices, and arguments that do not
// fit together cause a panic, as they would in a Go loop.
package kernel

// Integer is any fixed-width integer type.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Float is either floating-point type.
type Float interface{ float32 | float64 }

// Number is any type with native arithmetic.
type Number interface{ Integer | Float }

// Words returns the length of a bitmap of n rows.
func Words(n int) int { return (n + 63) / 64 }

// Bit returns 1 for true and 0 for false, without a branch.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
