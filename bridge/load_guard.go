package bridge

import (
	"fmt"
	"os"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wholefile"
)

// checkRejectsPath keeps bad rows out of the files that the load reads or fills.
func (l *loader) checkRejectsPath() error {
	isRejects := wholefile.Leads(l.Rejects)
	switch {
	case l.Rejects == "":
		return nil
	case slices.ContainsFunc(l.job.Listing.Files, func(f inventory.File) bool { return isRejects(f.Location) }):
		return fmt.Errorf("the file for rejects, %s, is one that the query reads; put it elsewhere", l.Rejects)
	case slices.ContainsFunc(wholefile.OfDatabase(l.promise.Address), isRejects):
		return fmt.Errorf("the file for rejects, %s, is the database's; put it elsewhere", l.Rejects)
	case !takesJSONLines(l.Rejects): // which covers the inputs that this run has not listed
		return fmt.Errorf("the file for rejects, %s, is of another kind than JSON Lines; remove it, or name another", l.Rejects)
	default:
		return nil
	}
}

// takesJSONLines is false for a regular file that starts otherwise, unless the process logs to it.
func takesJSONLines(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return true
	}
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if log, _ := standard.Stat(); os.SameFile(info, log) {
			return true
		}
	}
	file, err := os.Open(path)
	if err != nil { // writing will tell
		return true
	}
	defer file.Close()
	first := []byte{'{'} // which an empty file leaves
	_, _ = file.Read(first)
	return first[0] == '{'
}
