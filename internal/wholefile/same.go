package wholefile

import (
	"os"
	"path/filepath"
)

// Leads returns a test of whether a path leads to the regular file at target, or to the
// one that would be made there.
func Leads(target string) func(path string) bool {
	info, err := os.Stat(target)
	if err == nil {
		return func(path string) bool {
			other, _ := os.Stat(path)
			return info.Mode().IsRegular() && os.SameFile(info, other)
		}
	}
	folder, _ := os.Stat(filepath.Dir(target))
	return func(path string) bool {
		if target == "" || filepath.Base(path) != filepath.Base(target) {
			return false
		}
		other, _ := os.Stat(filepath.Dir(path))
		return os.SameFile(folder, other)
	}
}

// OfDatabase returns the files of a database whose address is an absolute path, as SQLite's is.
func OfDatabase(address string) []string {
	if !filepath.IsAbs(address) {
		return nil
	}
	return []string{address, address + "-wal", address + "-shm", address + "-journal"}
}
