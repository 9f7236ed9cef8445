package query

import (
	"fmt"

	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Wanted is the rows of a feed with which a source is to be opened.
type Wanted struct {
	scan.Span
	Newest string // the version that was the newest when the query was first opened
}

// IsFeed reports whether the table is of a source with a log.
func (t Table) IsFeed() bool { return t.Span().Feed != "" }

// Newest returns the version that a feed had when the query was first opened.
func (t Table) Newest() string {
	if wanted := t.Settings.Spans[t.Source]; wanted.Feed == t.Span().Feed && wanted.Newest != "" {
		return wanted.Newest
	}
	return t.Span().To
}

// between returns the [scan.Options.Between] of a source. All sources that name one feed
// see the same version of it, though it may move on between their openings.
func (s *Settings) between(source *sql.Source, opened []Table) func(string) (from, to string) {
	given, wanted := s.Table.Between, s.Spans[source]
	return func(feed string) (from, to string) {
		if wanted.Feed == feed {
			return wanted.From, wanted.To
		} else if given != nil {
			return given(feed)
		}
		for _, t := range opened {
			if t.Span().Feed == feed && versionOf(t.Source) == versionOf(source) {
				return "", t.Span().To
			}
		}
		return "", ""
	}
}

func versionOf(source *sql.Source) string {
	if source.Version == nil {
		return ""
	}
	return fmt.Sprint(*source.Version)
}
