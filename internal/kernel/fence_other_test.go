//go:build !unix

package kernel

import "testing"

func newFence(_ testing.TB, size int) []byte { return make([]byte, size) }
