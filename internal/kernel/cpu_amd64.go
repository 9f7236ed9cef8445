//go:build !purego

package kernel

import (
	"os"

	"github.com/klauspost/cpuid/v2"
)

func detectAVX2() bool {
	return os.Getenv("SLUICE_CPU") != "portable" &&
		cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT, cpuid.LZCNT)
}

// fastDeposit is false where PDEP and PEXT are microcode, and slower than Go: on
// AMD's designs before Zen 3.
var fastDeposit = cpuid.CPU.Family >= 0x19 || !cpuid.CPU.IsVendor(cpuid.AMD) && !cpuid.CPU.IsVendor(cpuid.Hygon)
