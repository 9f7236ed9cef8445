//go:build !linux

package spill

func isInMemory(string) bool { return false }

func isWritable(string) bool { return true }
