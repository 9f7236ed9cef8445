// Package watch decides when a query that keeps running has a round, and which files that may read.
package watch

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/scan"
)

// A Lookout remembers what a statement's sources had when it last looked, and when they were last read.
type Lookout struct {
	statement query.Statement
	settings  query.Settings
	interval  time.Duration

	hasLooked bool
	since     map[sighting]time.Time // of each listed file: when it was first seen as it is now
	feeds     []scan.Contents        // for each source
	ready     map[sighting]bool      // the files that a round may read
	taken     *contents              // by the last round that has succeeded
}

// A sighting is a file as it was listed.
type sighting struct {
	path, version string
	size, time    int64
}

func sight(file scan.Entry) sighting {
	return sighting{file.Path, file.Version, file.Size, file.Modified.UnixNano()}
}

// contents are those of all sources, without the files that are still being written.
type contents struct {
	files []sighting
	feeds []scan.Span
}

// New refuses a query of which each round would give the old rows again.
func New(statement query.Statement, s query.Settings, hasState bool, interval time.Duration) (*Lookout, error) {
	switch to := s.Into; {
	case interval <= 0:
		return nil, query.Refusal("--watch needs an interval above zero, such as 10s")
	case to == nil && !hasState:
		return nil, query.Refusal("--watch needs --state, or a table to load, to remember what it has read")
	case s.Answers.Again || to != nil && to.Again:
		return nil, query.Refusal("--again is an answer for one run; pass it without --watch")
	case to != nil && (to.Limit > 0 || to.Token != "" || to.DryRun || to.NoProgress || to.Arrived != nil):
		return nil, query.Refusal("--limit, --token, --arrived, --dry-run and --no-progress are for one run, and do not go with --watch")
	case statement.Path() == "":
		return nil, query.Refusal("--watch needs a query that reads a folder, a lake table or a topic")
	}
	return &Lookout{statement: statement, settings: s, interval: interval, feeds: make([]scan.Contents, len(statement.Syntax.Sources()))}, nil
}

// Round calls take if the sources have changed since its last success, and reports whether it did.
// The query that take opens has to leave out the files that withholds names.
func (l *Lookout) Round(ctx context.Context, start time.Time, take func(withholds func(scan.Entry) bool) error) (tried bool, _ error) {
	now, err := l.look(ctx, start)
	l.hasLooked = true
	if errors.Is(err, scan.ErrEmpty) || err == nil && (now == nil || now.equal(l.taken)) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = take(func(file scan.Entry) bool { return isLocal(file) && !l.ready[sight(file)] })
	if errors.Is(err, scan.ErrEmpty) {
		return false, nil
	} else if err == nil {
		l.taken = now
	}
	return true, err
}

func (c *contents) equal(other *contents) bool {
	return other != nil && slices.Equal(c.files, other.files) && slices.Equal(c.feeds, other.feeds)
}

// look returns nil if a file that the query cannot do without is being written.
func (l *Lookout) look(ctx context.Context, start time.Time) (*contents, error) {
	now := new(contents)
	since, ready := make(map[sighting]time.Time), make(map[sighting]bool)
	unready := make(map[string]bool)
	waits := false
	for i, source := range l.statement.Syntax.Sources() {
		listed, err := query.List(ctx, source, l.settings, l.feeds[i])
		if err != nil {
			return nil, err
		}
		l.feeds[i].Span = listed.Span
		now.feeds = append(now.feeds, listed.Span)
		for _, file := range listed.Files {
			if file.Size < 0 {
				return nil, query.Refusal("--watch cannot read the pipe %s again; without --watch, a load reads a pipe until it ends", file.Path)
			}
			seen := sight(file)
			since[seen] = l.unchangedSince(file, start)
			if !isLocal(file) || start.Sub(since[seen]) >= l.interval {
				ready[seen] = true
				now.files = append(now.files, seen)
			} else {
				unready[file.Path] = true
				waits = waits || slices.Contains(source.Paths, file.Path)
			}
		}
	}
	l.since, l.ready = since, ready
	if waits || l.taken != nil && slices.ContainsFunc(l.taken.files, func(s sighting) bool { return unready[s.path] }) {
		return nil, nil
	}
	return now, nil
}

// unchangedSince goes by a file's own time only at the first look, since another machine's clock may have set that.
func (l *Lookout) unchangedSince(file scan.Entry, now time.Time) time.Time {
	if first, ok := l.since[sight(file)]; ok {
		return first
	} else if !l.hasLooked && !file.Modified.IsZero() && file.Modified.Before(now) {
		return file.Modified
	}
	return now
}

// isLocal reports whether a file can be seen before it is whole. An object store shows none such.
func isLocal(file scan.Entry) bool {
	scheme, _, isURL := strings.Cut(file.Path, "://")
	return !isURL || scheme == "hdfs" || scheme == "file"
}

// Passes reports whether a later round may succeed where one has failed, with nobody's help. to may be nil.
func Passes(err error, to *bridge.Destination) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isSource := errors.AsType[*scan.Error](err)
	switch {
	case isNetwork, errors.As(err, new(*net.DNSError)), errors.Is(err, context.DeadlineExceeded):
		return true
	case errors.As(err, new(interface{ MayPass() })): // as a feed says of a server that is not ready
		return true
	case isSource:
		return errors.Is(err, scan.ErrChanged) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF)
	case to == nil || to.Target == nil || errors.Is(err, bridge.ErrInDoubt):
		return false
	default:
		transient := to.Target.Promise().Transient
		return transient != nil && transient(err)
	}
}
