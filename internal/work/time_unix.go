//go:build unix

package work

import (
	"syscall"
	"time"
)

// processorTime returns what all threads of the process have used.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // which fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
