package watch

import (
	"strings"
	"time"

	"github.com/sluice/sluice/scan"
)

// files follow the listed files from look to look, and tell which have settled. With an interval of 10 s:
//
//	look   in/a.csv            the round
//	0 s    is new              withholds it
//	10 s   has grown           withholds it
//	20 s   is the same         takes it
//	30 s   is now in/b.csv     takes that at once, since it is the same file
//	40 s   has grown           waits, since the query has had it
type files struct {
	interval time.Duration
	byPath   map[string]*file

	looks   int
	began   time.Time          // the last look
	changed []*file            // those that it has seen anew
	left    map[sighting]*file // what it has not found at its old path, as it was
	hasLost bool               // whether one that was taken has gone since the last success
}

type file struct {
	path    string
	seen    sighting
	since   time.Time // from when it is known to have been so
	look    int       // the last that has listed it
	isNamed bool      // whether the query names it, rather than its folder
	taken   sighting  // by the last round that has succeeded; or zero
}

// A sighting is a file as it was listed.
type sighting struct {
	version    string
	size, time int64
}

func sight(entry scan.Entry) sighting {
	return sighting{entry.Version, entry.Size, entry.Modified.UnixNano()}
}

func (f *file) wasTaken() bool { return f.taken != sighting{} }

func (all *files) begin(now time.Time) {
	all.looks++
	all.began = now
	all.changed, all.left = nil, make(map[sighting]*file)
}

func (all *files) see(entry scan.Entry, isNamed bool) {
	f := all.byPath[entry.Path]
	if f == nil {
		f = &file{path: entry.Path}
		all.byPath[entry.Path] = f
	}
	if seen := sight(entry); seen != f.seen {
		if f.look > 0 {
			all.left[f.seen] = new(*f)
		}
		f.seen = seen
		all.changed = append(all.changed, f)
	}
	f.look = all.looks
	f.isNamed = f.isNamed || isNamed
}

// end dates what the look has found. Only one that is whole shows which files have gone.
func (all *files) end(now time.Time, isWhole bool) {
	for path, f := range all.byPath {
		if isWhole && f.look != all.looks {
			all.left[f.seen] = f
			all.hasLost = all.hasLost || f.wasTaken()
			delete(all.byPath, path)
		}
	}
	for _, f := range all.changed {
		f.since = now
		if modified := time.Unix(0, f.seen.time); all.looks == 1 && f.seen.time > 0 && modified.Before(now) {
			f.since = modified // which is trusted only then, since another machine's clock may have set it
		} else if old := all.left[f.seen]; old != nil && f.seen.time > 0 {
			f.since = old.since
			if successor := all.byPath[old.path]; successor != nil { // as when a log is rotated
				all.hasLost = all.hasLost || old.wasTaken()
				successor.taken = sighting{}
			}
		}
	}
}

func (all *files) isReady(f *file) bool {
	return all.began.Sub(f.since) >= all.interval || !isLocal(f.path)
}

// survey reports whether the settled files are others than were taken, and names one that a round has to wait for.
func (all *files) survey() (hasNews bool, awaited string) {
	for _, f := range all.byPath {
		switch isNeeded := f.wasTaken() || f.isNamed; {
		case f.seen == f.taken:
		case all.isReady(f):
			hasNews = hasNews || isNeeded || f.seen.size > 0
		case isNeeded:
			awaited = max(awaited, f.path)
		}
	}
	return hasNews || all.hasLost, awaited
}

// markTaken reports whether that leaves no file for a later round.
func (all *files) markTaken() (isSettled bool) {
	all.hasLost, isSettled = false, true
	for _, f := range all.byPath {
		switch {
		case f.seen.size == 0 && !f.isNamed: // a query passes over it, and only a listing shows when it is filled
			f.taken, isSettled = sighting{}, isSettled && all.isReady(f)
		case f.taken == f.seen || all.isReady(f):
			f.taken = f.seen
		default:
			isSettled = false
		}
	}
	return isSettled
}

func (all *files) withholds(entry scan.Entry) bool {
	f := all.byPath[entry.Path]
	return isLocal(entry.Path) && (f == nil || f.seen != sight(entry) || !all.isReady(f))
}

// isLocal reports whether a file can be seen before it is whole. An object store shows none such.
func isLocal(path string) bool {
	scheme, _, isURL := strings.Cut(path, "://")
	return !isURL || scheme == "hdfs" || scheme == "file"
}
