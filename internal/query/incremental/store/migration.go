package store

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/inventory"
)

// Version 1 knew a file by its path as it was spelled, its size, and its ETag or its time.
// The first run that commits reads each once more, for its content.

// parseSpelled reads texts that are parted by zero bytes, with two after each file.
func parseSpelled(data []byte) (files []inventory.File) {
	for text := range bytes.SplitSeq(data, []byte{0, 0}) {
		path, rest, ok := strings.Cut(string(text), "\x00")
		if !ok {
			continue
		}
		size, version, _ := strings.Cut(rest, "\x00")
		f := inventory.File{Location: path, Place: path, Version: version}
		f.Size, _ = strconv.ParseInt(size, 10, 64)
		files = append(files, f)
	}
	return files
}

// Locate resolves the paths of version 1. versioned says whether their store has ETags.
func (f *Folder) Locate(versioned bool, locate func(path string) (inventory.File, error)) error {
	sets := []*fileSet{&f.base.fileSet}
	if f.before != nil {
		sets = append(sets, &f.before.fileSet)
	}
	if f.pending != nil {
		sets = append(sets, &f.pending.fileSet)
	}
	for _, set := range sets {
		for i := 0; i < len(set.files) && set.Version == 0; i++ {
			old := &set.files[i]
			located, err := locate(old.Place)
			if err != nil {
				return err
			}
			old.Location, old.Place = located.Location, located.Place
			if !versioned {
				old.Time, _ = strconv.ParseInt(old.Version, 10, 64)
				old.Version = ""
			}
		}
		set.Version = version
	}
	return nil
}
