package inventory

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/wording"
)

// Origin is what package sluice tells the loader of where a query's rows come from.
type Origin struct {
	// Meaning encodes the query without its path, and Family also without the constants of WHERE.
	Meaning, Family string
	// Now is the query's time in Unix microseconds, or 0 if it reads no clock. Meaning lacks it, and
	// Times is what the query's filters make of it. SetNow changes both, and the rows.
	Now    int64
	Times  string
	SetNow func(now int64) error
	// Hint is the query's text without its path. It finds a job before any file is opened.
	Hint string
	Path string // resolved
	// Cut says how the rows are divided among tasks, or what a state had before them.
	Cut string
	// Lookups changes with the content of the tables that are not in the listing. If one of
	// those is a pipe, Unseen is set: it may have changed though Lookups has not.
	Lookups string
	Unseen  bool
	// RowByRow means that the rows of some files are a share of the rows of all.
	RowByRow bool

	Listing *Listing // nil if the rows come from no files
	Outline []byte   // of the files' columns
	// Choose has the reading take only some of the listed files, in that order, and finds out
	// which of them are Empty. Unless Narrows is set, they have to be all, as they are listed.
	Choose  func(ctx context.Context, files []int) error
	Narrows bool
	// FileAt, if not nil, returns which of the chosen files a reading's place lies in.
	FileAt func(place []byte) int

	// Continues has an upsert take only what is new, as an append does, unless Restarts is set.
	Continues, Restarts bool
	// Versions are those of the lookups that are feeds. Pin, if not nil, asks for other ones, and
	// returns [ErrUnopened].
	Versions []File
	Pin      func(versions []File) error
	// Lost, if not nil, is why the versions of an unfinished attempt cannot be read.
	Lost error
	// Earlier is set by the loader to the Outline of the job's last attempt.
	Earlier []byte

	Run *Run // nil without a state
	// Idle asks only for a token, since the run has reached its limit.
	Idle bool

	// Rest is set by the loader if it goes on with an earlier attempt that lacks some listed files.
	Rest bool
}

// Run is a load under a state. Its table keeps a receipt for it.
type Run struct {
	ID    string
	After string // the run on whose rows it builds, or "" if that need not be checked
	First bool   // whether the state has read no file before
	Known []File // that the state has read
	// Receipted is set by the loader if the table will have a receipt once the load is complete.
	Receipted bool
}

// OtherTimeError asks for the same load again, after an [Origin.SetNow]: it is to go on with one that began then.
type OtherTimeError struct{ Now int64 }

func (*OtherTimeError) Error() string { return "the load goes on with one that began at another time" }

var (
	// ErrNoReceipt reports a table that does not have the run that a state's next one builds on.
	ErrNoReceipt = errors.New("the table lacks the rows of the state's last run")
	// ErrUnlike stops a job whose first rows are not those that it has loaded.
	ErrUnlike = wording.New("the rows are not those that the job's earlier run had, so going on could lose or double " +
		"some (as when HAVING, DISTINCT or ORDER BY looks at a sum of floats, or other data comes under one --name); " +
		"--again starts over, before which an append's rows should be deleted")
	// ErrUnopened is from an [Origin.Choose] whose table was opened without a file that is wanted.
	ErrUnopened = errors.New("a file that is wanted was left unopened")
)
