package mem

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// A huge page usually comes in a tenth of this time, and small ones in all of it.
	slowFault = time.Millisecond
	// The pause after a slow one, as a multiple of its time, bounds what trying again costs.
	pauseFactor = 8
)

// pausedUntil is when to ask for huge pages again, in Unix nanoseconds. They are
// far slower than small ones while the kernel has to compact memory for them, or a
// hypervisor has taken the free ones back.
var pausedUntil atomic.Int64

// adviseHugePages takes zeroed memory, and widens the range to whole huge pages so
// that neighbouring allocations share them. The advice may be ignored.
func adviseHugePages(p unsafe.Pointer, size int) {
	start := time.Now()
	if start.UnixNano() < pausedUntil.Load() {
		return
	}
	from := uintptr(p) &^ (hugePage - 1)
	to := (uintptr(p) + uintptr(size) + hugePage - 1) &^ (hugePage - 1)
	advise(from, to, syscall.MADV_HUGEPAGE)
	*(*byte)(unsafe.Add(p, min(size-1, hugePage)&^7)) = 0
	if took := time.Since(start); took > slowFault {
		pausedUntil.Store(start.Add(pauseFactor * took).UnixNano())
		advise(from, to, syscall.MADV_NOHUGEPAGE)
	}
}

// ReadyHeap starts to fault in the rest of the first 4 MB of the heap, which Go has mapped at once.
func ReadyHeap() {
	const page, mapped, populate = 4 << 10, 4 << 20, 23 // the last is MADV_POPULATE_WRITE
	fresh := make([]byte, 9*page)                       // too large for the stack or a size class, so it lies at the heap's end
	go func() {
		from := uintptr(unsafe.Pointer(unsafe.SliceData(fresh))) &^ (page - 1)
		to := (from + mapped) &^ (mapped - 1)
		advise((from+hugePage-1)&^(hugePage-1), to, syscall.MADV_HUGEPAGE)
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, from, to-from, populate)
	}()
}

func advise(from, to, advice uintptr) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, from, to-from, advice)
}
