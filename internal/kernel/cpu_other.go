//go:build !amd64 || purego

package kernel

func detectAVX2() bool { return false }

const fastDeposit = false
