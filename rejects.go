package sluice

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/rejects"
)

// Rejects lets [Rows], [Result.Records], [Result.Write] and [Result.WriteFile] go on past
// up to most bad rows, which they add to the file at path as JSON Lines. The rules are those
// of a load, which takes them from its [Destination] instead. The cursors of [Result.Stream]
// give each such row as a *vector.BadRow.
func Rejects(most int64, path string) Option {
	return func(s *settings) { s.rejects = rejectSettings{most, path} }
}

type rejectSettings struct {
	most int64
	path string
}

func (s rejectSettings) check() error {
	switch {
	case s.most < 0:
		return errors.New("--max-rejects cannot be negative")
	case s.most > 0 && s.path == "":
		return errors.New("--max-rejects needs --rejects, a file for the bad rows")
	}
	return nil
}

// Rejected counts the bad rows that the latest run has put aside so far, under [Rejects].
func (r *Result) Rejected() int64 {
	if lenient, ok := r.plan().Result.(rejects.Stream); ok {
		return lenient.Count.Load()
	}
	return 0
}

// newRun plans a run that is no load.
func (r *Result) newRun() (*plan.Plan, error) {
	options := r.options
	options.MaxBadRows = r.rejects.most
	p, err := plan.New(r.query, r.table, options)
	if err != nil || r.rejects.path == "" {
		return p, err
	}
	// A run replaces the lines of an earlier one on the same files. Nothing tells that of a pipe.
	job := rejects.Job{Path: r.rejects.path, Label: rand.Text()}
	if files := identify(r.table.Files()); files != nil {
		job.Label = hashOf(fmt.Appendf(nil, "%q %q %q", recipeOf(r.text, r.params), describeReading(r.file), files))
	}
	job.Label = job.Label[:16]
	inputs := r.listedFiles()
	if r.state != nil {
		inputs = r.state.listed
	}
	for _, file := range inputs {
		job.Inputs = append(job.Inputs, file.Path)
	}
	p.Result = rejects.Stream{Stream: p.Result, Job: job, Most: r.rejects.most, Count: new(atomic.Int64)}
	return p, nil
}
