//go:build !purego

package kernel

import (
	"os"

	"github.com/klauspost/cpuid/v2"
)

// detect asks for VBMI2, which also leaves out the processors that AVX-512 slows down.
func detect() (avx2, avx512 bool) {
	asked := os.Getenv("SLUICE_CPU")
	avx2 = asked != "portable" && cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT, cpuid.LZCNT, cpuid.CLMUL)
	return avx2, avx2 && asked != "avx2" &&
		cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.AVX512VBMI, cpuid.AVX512VBMI2, cpuid.AVX512VPOPCNTDQ)
}

// fastDeposit is false where PDEP and PEXT are microcode, and slower than Go: on
// AMD's designs before Zen 3.
var fastDeposit = cpuid.CPU.Family >= 0x19 || !cpuid.CPU.IsVendor(cpuid.AMD) && !cpuid.CPU.IsVendor(cpuid.Hygon)
