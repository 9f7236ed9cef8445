package bridge

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
)

// A job is what a load is to do, in the form of hashes.
type job struct {
	// key names the job's record. All runs of one command share it, whatever their
	// files, and so do all that replace one table.
	key      string
	id       string // of the command and its files
	files    []string
	head     func(ctx context.Context, file, n int) ([]byte, error)
	nameless bool // whether no other run can be of this job

	isDivision bool // whether it is part of another, which makes its record
}

func newJob(source Source, to *Destination, request Request) job {
	j := job{files: source.Files, head: source.Head, nameless: len(source.Files) == 0 && to.Name == ""}
	command := []string{source.Recipe, string(request.Mode), to.Name}
	for _, column := range slices.Sorted(slices.Values(request.Key)) {
		command = append(command, source.Schema.Field(column).Name)
	}
	if j.nameless {
		command = append(command, nonce())
	}
	j.key = hashTexts(command...)
	j.id = hashTexts(append([]string{j.key, source.Settings}, source.Files...)...)
	if request.Mode == Replace {
		j.key = hashTexts(string(Replace))
	}
	return j
}

func nonce() string { return rand.Text()[:12] }

// succeed returns the first progress and the list of files of a job that takes the
// record of another, or of none. It refuses an append that would double rows.
func (j *job) succeed(ctx context.Context, old progress, files []byte, appends, again bool) (_ progress, _ []byte, err error) {
	switch {
	case !appends:
		return progress{Job: j.id, Attempt: nonce()}, nil, nil
	case old.Row == 0 && old.Doubt == nil:
		files = files[:min(old.Earlier*fileHashBytes, len(files))]
	case !old.Done && !again:
		return old, nil, fmt.Errorf("the input files, or the flags for reading them, have changed since this command "+
			"stopped after loading %d rows; put them back to go on, or delete those rows and pass --again", old.Loaded)
	}
	next := progress{Job: j.id, Attempt: nonce(), Earlier: len(files) / fileHashBytes}
	files, known, err := j.addFiles(ctx, files)
	if err == nil && len(known) > 0 && !again {
		return old, nil, j.doubling(known)
	}
	return next, files, err
}
