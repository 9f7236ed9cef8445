package main

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"

	"github.com/dustin/go-humanize"
)

// minMemory is about what the program needs before it holds any rows.
const minMemory = 16e6

// A byteSize is a flag such as 256MB or 2GiB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < minMemory || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size of 16MB or more", text)
	}
	*s = byteSize(size)
	return nil
}

// limitProcess makes the collector keep garbage within the budget too. It leaves some room
// for the program's own code, which the collector does not count.
func (s byteSize) limitProcess() {
	if s > 0 {
		debug.SetMemoryLimit(int64(s - min(s/8, 8<<20)))
	}
}

// postponeCollection lets the heap reach about 64 MB before the first collection,
// which a short query then never needs. After that one, the usual pace applies.
func postponeCollection() {
	usual := debug.SetGCPercent(1600)
	runtime.AddCleanup(new([32]byte), func(int) { debug.SetGCPercent(usual) }, 0)
}
