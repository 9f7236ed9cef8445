package store

import (
	"fmt"

	"github.com/sluice/sluice/internal/inventory"
)

// Summary is what a state folder remembers.
type Summary struct {
	Query, Table   string
	Runs           int64
	Files, Pending []inventory.File // of the finished runs, and of one that is not
}

// Peek reads a folder without its lock, since each record changes by a rename.
func Peek(path string) (Summary, error) {
	f := &Folder{path: path}
	if err := f.recall(); err != nil {
		return Summary{}, err
	}
	s := Summary{Query: f.base.Job.Query, Table: f.base.Table, Runs: f.base.Runs, Files: f.base.files}
	if f.pending != nil {
		s.Query, s.Pending = f.pending.Job.Query, f.pending.files
	} else if s.Runs == 0 {
		return s, fmt.Errorf("%s holds no state", path)
	}
	return s, nil
}
