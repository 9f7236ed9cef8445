//go:build !linux

package mem

import "unsafe"

func adviseHugePages(unsafe.Pointer, int) {}

// ReadyHeap does nothing here.
func ReadyHeap() {}
