package spill

import "syscall"

func isInMemory(folder string) bool {
	const tmpfs, ramfs = 0x01021994, 0x858458f6
	var system syscall.Statfs_t
	if syscall.Statfs(folder, &system) != nil {
		return false
	}
	kind := uint32(system.Type)
	return kind == tmpfs || kind == ramfs
}

func isWritable(folder string) bool {
	const writeAndEnter = 2 | 1
	return syscall.Access(folder, writeAndEnter) == nil
}
