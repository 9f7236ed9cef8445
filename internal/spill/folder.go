package spill

import "os"

// DefaultFolder returns the system's temporary folder. If that is itself memory, where
// spilling would free none, it returns one on disk if it can write to any.
func DefaultFolder() string {
	cache, _ := os.UserCacheDir()
	return firstOnDisk(os.TempDir(), "/var/tmp", cache)
}

func firstOnDisk(usual string, others ...string) string {
	if !isInMemory(usual) {
		return usual
	}
	for _, folder := range others {
		if isWritable(folder) && !isInMemory(folder) {
			return folder
		}
	}
	return usual
}
