package scan

import (
	"slices"
	"strings"
)

// take adds files without listing anything. They lie below f.top.
func (f *finder) take(files []Entry) (err error) {
	for _, file := range files {
		var folders []string
		for folder := parentOf(file.Path); len(folder) > len(strings.TrimRight(f.top, "/")); folder = parentOf(folder) {
			folders = append(folders, folder)
		}
		var labels []label
		for _, folder := range slices.Backward(folders) {
			if labels, err = f.partitions.label(labels, folder); err != nil {
				return err
			}
		}
		f.add(file, labels)
	}
	return nil
}

// choose keeps the files that choose wants. A file that only lends its schema is
// not offered, and stays only if nothing else has one.
func (f *finder) choose(choose func([]Entry, []string) ([]bool, error), hasOutline bool) error {
	var files []Entry
	ruledOut := f.withheld
	lends := len(f.sources) > 0 && f.sources[0].ruledOut
	for _, s := range f.sources {
		if !lends {
			files = append(files, s.entry)
		}
	}
	for _, folder := range f.pruned {
		ruledOut = append(ruledOut, folder.path)
	}
	wanted, err := choose(files, ruledOut)
	if err != nil || lends && !hasOutline {
		return err
	}
	listed := f.sources
	f.sources = nil
	for i := range files {
		if wanted[i] {
			f.sources = append(f.sources, listed[i])
		}
	}
	return nil
}
