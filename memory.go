package sluice

// Memory bounds the bytes that a run of the query holds, across all its workers.
// Past it, grouping and sorting spill to disk. The default, 0, is half of the
// memory of the machine or its cgroup. A small budget has room for fewer workers,
// and one that cannot hold a page and the dictionary of each column read is an error.
//
// Memory that Go has yet to collect comes on top. To bound the whole process, also
// call [runtime/debug.SetMemoryLimit].
func Memory(bytes int64) Option { return func(s *settings) { s.Memory = bytes } }

// TempDir sets the folder to spill to. The default is the system's temporary one.
func TempDir(folder string) Option { return func(s *settings) { s.TempDir = folder } }
