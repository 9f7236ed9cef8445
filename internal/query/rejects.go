package query

import (
	"crypto/rand"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/internal/wording"
)

// Rejects says where the bad rows of a run go that is no load.
type Rejects struct {
	Most int64
	Path string
}

// Check reports settings that are wrong whatever the rows.
func (r Rejects) Check() error {
	switch {
	case r.Most < 0:
		return Refusal("%s cannot be negative", wording.Either("--max-rejects", "the limit of sluice.Rejects"))
	case r.Most > 0 && r.Path == "":
		return Refusal("%s, a file for the bad rows", wording.Either("--max-rejects needs --rejects", "sluice.Rejects needs a path"))
	}
	return nil
}

// startRejecting numbers its rows as a load would.
func (q *Query) startRejecting(rewrite Rewrite) (*physical.Run, error) {
	most := q.Settings.Rejects.Most
	run, err := q.Build(rewrite, func(tree logical.Node) logical.Node {
		if most == 0 {
			return tree
		}
		ordered, _ := Repeatable(tree)
		return &logical.Project{Input: tolerate(ordered, most), Items: logical.Keep(tree.Columns()...)}
	})
	if err != nil {
		return nil, err
	}
	// A run replaces the lines of an earlier one on the same files. Nothing tells that of a pipe.
	job := rejects.Job{Path: q.Settings.Rejects.Path, Label: rand.Text()[:16]}
	if files := Spell(q.openedFiles()); files != nil {
		job.Label = Hash(fmt.Appendf(nil, "%q %q %q", q.Recipe(), DescribeReading(q.Settings.File), files))
	}
	for _, file := range q.ListedFiles() {
		job.Inputs = append(job.Inputs, file.Path)
	}
	run.Result = rejects.Stream{Stream: run.Result, Job: job, Most: most, Count: new(atomic.Int64)}
	q.setLatest(run)
	return run, nil
}

// Rejected counts the bad rows that the latest run has put aside so far.
func (q *Query) Rejected() int64 {
	if rejecting, ok := q.Latest().Result.(rejects.Stream); ok {
		return rejecting.Count.Load()
	}
	return 0
}
