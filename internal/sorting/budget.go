package sorting

import (
	"math"
	"sync/atomic"

	"github.com/sluice/sluice/vector"
)

// sortBytes is what a row takes while it is being ordered.
const sortBytes = 16

// A budget gives half of a sort's memory to runs, and a quarter to the rows that
// workers have in hand. The rest is for fences and for the slack of buffers.
type budget struct {
	handBytes  int          // the most that one worker orders at once
	blockBytes int          // the usual size of a block
	free       atomic.Int64 // for runs; negative once they go to disk
}

func (b *budget) divide(memory int64, workers int) {
	const (
		leastHand, mostHand = 16 << 10, 256 << 20 // far from the 2 GiB that a vector can hold
		leastBlock          = 1 << 10
		mostBlock           = 128 << 10
	)
	if memory == 0 {
		memory = math.MaxInt64
	}
	b.handBytes = int(min(max(memory/4/int64(workers), leastHand), mostHand))
	b.blockBytes = min(max(b.handBytes/512, leastBlock), mostBlock)
	b.free.Store(memory / 2)
}

// keep reports whether a run of that size may stay in memory.
func (b *budget) keep(bytes int) bool { return b.free.Add(-int64(bytes)) >= 0 }

func (b *budget) spilling() bool { return b.free.Load() < 0 }

// sizeOf returns about the bytes of the rows [from, to) of flat columns.
func sizeOf(columns []*vector.Vector, from, to int) (bytes int) {
	for _, v := range columns {
		switch v.Kind {
		case vector.Bytes:
			for i, end := range v.Ends[from:to] {
				bytes += 4 + int(end-v.Starts[from+i])
			}
		case vector.List:
			for row := from; row < to; row++ {
				bytes += 4 + sizeOf(v.Children, int(v.Starts[row]), int(v.Ends[row]))
			}
		default:
			bytes += (to-from)*max(v.Kind.Width(), 1) + sizeOf(v.Children, from, to)
		}
	}
	return bytes
}
