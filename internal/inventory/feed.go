package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/stable"
)

// A feed, such as a lake table, is remembered as one [File] that stands for all its rows up to a
// version. To compare it, a listing is given the versions that are known. Each then stands
// for the rows since the one before it, and the rules for files apply:
//
//	known     orders@7                             loaded by earlier runs
//	listed    orders@7    orders@9    orders@12    the next attempt takes what came after 7
//	                      ▲
//	                      where an unfinished attempt ends

// AtVersion returns the file that stands for a version of a feed.
func AtVersion(feed, place, version string) File {
	name := fmt.Sprintf("%s@%016x", feed, stable.Sum([]byte(version)))
	return File{Location: name, Place: place, Version: version, Sum: name, IsFeed: true}
}

// Feed returns the ID of the feed that the file is a version of, or "".
func (f File) Feed() string {
	if !f.IsFeed {
		return ""
	}
	return f.Location[:strings.LastIndexByte(f.Location, '@')]
}

// Latest returns the last of the files that is a version of a feed.
func Latest(files []File, feed string) (_ File, ok bool) {
	for _, f := range slices.Backward(files) {
		if f.Feed() == feed {
			return f, true
		}
	}
	return File{}, false
}

// isPassed reports whether a file is a version of a feed that is among some later files.
func (f File) isPassed(later []File) bool {
	return f.IsFeed && slices.ContainsFunc(later, func(other File) bool { return other.Feed() == f.Feed() })
}

// AddFeed lists a feed at its newest version. Feeds come after all plain files.
func (l *Listing) AddFeed(newest File) {
	l.Files = append(l.Files, newest)
	l.newest = append(l.newest, newest)
}

// Feeds returns the newest version of each listed feed.
func (l *Listing) Feeds() []File { return l.newest }

// Divide lists each feed at the versions that earlier gives, and then at its newest.
func (l *Listing) Divide(earlier func(feed string) []File) {
	l.Files = slices.DeleteFunc(l.Files, func(f File) bool { return f.IsFeed })
	for _, newest := range l.newest {
		first := len(l.Files)
		for _, f := range append(earlier(newest.Feed()), newest) {
			if !slices.ContainsFunc(l.Files[first:], func(other File) bool { return other.Sum == f.Sum }) {
				l.Files = append(l.Files, AtVersion(f.Feed(), newest.Place, f.Version))
			}
		}
	}
}

// Between returns the versions between which some listed files lie. ok is false if none is of the feed.
func (l *Listing) Between(feed string, files []int) (from, to string, ok bool) {
	previous := ""
	for i, f := range l.Files {
		if f.Feed() != feed {
			continue
		}
		if slices.Contains(files, i) {
			if !ok {
				from, ok = previous, true
			}
			to = f.Version
		}
		previous = f.Version
	}
	return from, to, ok
}

// askOfFeeds asks about the feeds that lie where something else was read.
func (c *Comparison) askOfFeeds(p Policy, o *Outcome) {
	for _, newest := range c.newest {
		var former []File
		for k, known := range c.Known {
			if known.liesIn(newest) && !known.isPassed(c.newest) && !known.Archived && !known.Empty {
				o.Known[k].Archived = true
				former = append(former, known)
			}
		}
		if len(former) > 0 && !p.Overwritten {
			o.Ask(p.Again && !p.Total, "%s was made anew since it was read; if all of its rows are new, pass --overwritten; "+
				"if it has the old rows too, %s", newest.Place, p.Otherwise)
		}
	}
}

func (f File) liesIn(feed File) bool {
	return f.Place == feed.Place || strings.HasPrefix(f.Place, feed.Place+"/")
}

// isFeedsOwn reports whether a listed feed accounts for a known file, which is then not gone.
func (l *Listing) isFeedsOwn(known File) bool {
	return known.isPassed(l.newest) || slices.ContainsFunc(l.newest, known.liesIn)
}
