//go:build !amd64 || purego

package kernel

func detect() (avx2, avx512 bool) { return false, false }

const fastDeposit = false
