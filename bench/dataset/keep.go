package dataset

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

// FolderFlag defines the flag -data, for a folder to pass to [Keep].
func FolderFlag() *string {
	return flag.String("data", "", "a folder that keeps the benchmarks' tables between runs")
}

// Keep returns the path of a table of that name and size in a folder. It calls write only
// if no earlier run has left the table there.
func Keep(folder, name string, rows int, write func(path string) error) (path string, err error) {
	folder = filepath.Join(folder, fmt.Sprint(rows))
	path, unfinished := filepath.Join(folder, name), filepath.Join(folder, "unfinished-"+name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	if err := os.RemoveAll(unfinished); err != nil {
		return "", err
	}
	if err := write(unfinished); err != nil {
		return "", err
	}
	return path, os.Rename(unfinished, path)
}
