package sluice

import (
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/physical"
)

// Memory bounds the bytes that a run of the query holds, across all its workers.
// Past it, grouping and sorting spill to disk. The default, 0, is half of the
// memory of the machine or its cgroup. A small budget has room for fewer workers,
// and what must be held whole and cannot fit, such as a page, is an error.
//
// Memory that Go has yet to collect comes on top. To bound the whole process, also
// call [runtime/debug.SetMemoryLimit].
func Memory(bytes int64) Option { return func(s *settings) { s.Memory, s.Pool = bytes, nil } }

// MemoryPool is one budget for several queries. It is safe for concurrent use.
type MemoryPool struct{ pool *memory.Pool }

// NewMemoryPool returns a pool of so many bytes, or for 0 of the default of [Memory].
func NewMemoryPool(bytes int64) *MemoryPool {
	return &MemoryPool{memory.ForBudget(query.Fitted(physical.Env{Memory: bytes}, 0).Memory)}
}

// SharedMemory is [Memory] for queries that may run at once: all that have the same pool
// stay within it together, and each can use what the others do not. None waits or fails
// for another's sake. One that starts when the pool is full spills, and takes the few
// megabytes that it needs for that on top.
func SharedMemory(pool *MemoryPool) Option { return func(s *settings) { s.Pool = pool.pool } }

// TempDir sets the folder to spill to. The default is the system's temporary one, or
// one on disk if that is itself memory.
func TempDir(folder string) Option { return func(s *settings) { s.TempDir = folder } }
