package inventory

import (
	"context"
	"time"
)

// Recall returns what the table of a bridge.Destination remembers, and changes nothing.
// With DryRun it needs no right to write, and does not wait for a commit that is under way.
// Package bridge sets it, which spares that package an export.
var Recall func(ctx context.Context, destination any) (Remembered, error)

// Remembered is what a table's history says.
type Remembered struct {
	Jobs    []Job
	Emptied bool // whether the table has no rows
}

// Job is what a table has had from one query.
type Job struct {
	ID, Name string
	// Matches reports whether its last attempt had an [Origin]'s Hint, and a name.
	Matches func(hint, name string) bool

	// These are of its last attempt.
	Began      time.Time
	Mode, Path string
	Outline    []byte

	// These are of the attempts that have finished.
	Files  []File
	Loaded int64

	Unfinished []Attempt
}

// Attempt is one pass of a job over some files.
type Attempt struct {
	Files            []File
	Loaded, Rejected int64
}
