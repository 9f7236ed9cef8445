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
	"sync"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/scan"
)

// A Lookout remembers what a statement's sources had when it last looked, and when they were last read.
type Lookout struct {
	statement query.Statement
	settings  query.Settings

	files    files
	feeds    []scan.Span // for each source
	listings *sync.Map   // of the last look
	named    []string    // the files that were found by their own paths, and not in those
	rest     rest
	due      time.Time
	isBehind bool // whether a feed has moved since the last round that has succeeded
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
	s.File.Notify = hourly(s.File.Notify)
	l := &Lookout{statement: statement, settings: s, feeds: make([]scan.Span, len(statement.Syntax.Sources()))}
	l.files = files{interval: interval, byPath: make(map[string]*file)}
	return l, nil
}

// hourly passes on each notice once an hour, since many would come in every round.
func hourly(notify func(string)) func(string) {
	if notify == nil {
		return nil
	}
	var mu sync.Mutex
	told, since := make(map[string]bool), time.Now()
	return func(notice string) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(since) > time.Hour {
			told, since = make(map[string]bool), time.Now()
		}
		if !told[notice] {
			told[notice] = true
			notify(notice)
		}
	}
}

// Round calls take if the sources have changed since its last success, and reports whether it did. If a file that
// the query cannot do without is being written, awaited has its path. take has to open the query with [Lookout.Adjust].
func (l *Lookout) Round(ctx context.Context, take func() error) (tried bool, awaited string, _ error) {
	start := time.Now()
	if l.rest.goesOn(start) {
		l.due = start.Add(l.files.interval)
		return false, "", nil
	}
	l.files.begin(start)
	err := l.look(ctx)
	end := time.Now()
	l.files.end(end, err == nil)
	l.due = end.Add(l.files.interval)
	if err == nil {
		var hasNews bool
		if hasNews, awaited = l.files.survey(); awaited != "" {
			return false, awaited, nil
		} else if hasNews || l.isBehind {
			tried, err = true, take()
		}
	}
	if errors.Is(err, scan.ErrEmpty) {
		return false, "", nil
	} else if err == nil {
		l.isBehind = false
		l.restIf(l.files.markTaken())
	}
	return tried, "", err
}

// restIf lets the next rounds rest, unless a source is other than files on a disk.
func (l *Lookout) restIf(isSettled bool) {
	if !isSettled || l.settings.Table.Stores[""] != nil || slices.ContainsFunc(l.feeds, func(s scan.Span) bool { return s.Feed != "" }) {
		return
	}
	paths := slices.Clone(l.named)
	for folder := range l.listings.Range {
		paths = append(paths, folder.(string))
	}
	if !slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "://") }) {
		l.rest.begin(l.files.began, paths, len(l.files.byPath))
	}
}

// Adjust has a query see the files of the last look, without those that are still being written.
func (l *Lookout) Adjust(s *query.Settings) {
	s.Watched, s.File.Notify = true, l.settings.File.Notify
	s.Table.Withholds, s.Table.Listings = l.files.withholds, l.listings
}

// Due returns when the next round should begin.
func (l *Lookout) Due() time.Time { return l.due }

func (l *Lookout) look(ctx context.Context) error {
	l.listings, l.named = new(sync.Map), nil
	s := l.settings
	s.Table.Listings = l.listings
	for i, source := range l.statement.Syntax.Sources() {
		listed, err := query.List(ctx, source, s, scan.Contents{Span: l.feeds[i]})
		if err != nil {
			return err
		}
		l.isBehind = l.isBehind || listed.Span != l.feeds[i]
		l.feeds[i] = listed.Span
		for _, file := range listed.Files {
			if file.Size < 0 {
				return query.Refusal("--watch cannot read the pipe %s again; without --watch, a load reads a pipe until it ends", file.Path)
			}
			isNamed := slices.ContainsFunc(source.Paths, func(path string) bool { return strings.TrimPrefix(path, "file://") == file.Path })
			if isNamed {
				l.named = append(l.named, file.Path)
			}
			l.files.see(file, isNamed)
		}
	}
	return nil
}

// Passes reports whether a later round may succeed where one has failed, with nobody's help. to may be nil.
// Until one has worked, a server that does not answer is taken to have another address.
func Passes(err error, to *bridge.Destination, hasWorked bool) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isSource := errors.AsType[*scan.Error](err)
	switch {
	case errors.Is(err, scan.ErrChanged):
		return true
	case !hasWorked:
		return false
	case isNetwork, errors.As(err, new(*net.DNSError)), errors.Is(err, context.DeadlineExceeded):
		return true
	case errors.As(err, new(interface{ MayPass() })): // as a store or a feed says of a server that is down
		return true
	case isSource:
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF)
	case to == nil || to.Target == nil || errors.Is(err, bridge.ErrInDoubt):
		return false
	default:
		transient := to.Target.Promise().Transient
		return transient != nil && transient(err)
	}
}
