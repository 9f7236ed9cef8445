package sluice

import "github.com/sluice/sluice/internal/query"

// Rejects lets [Rows], [Result.Records], [Result.Write] and [Result.WriteFile] go on past
// up to most bad rows, which they add to the file at path as JSON Lines. The rules are those
// of a load, which takes them from its [Destination] instead. The cursors of [Result.Stream]
// give each such row as a *vector.BadRow.
func Rejects(most int64, path string) Option {
	return func(s *settings) { s.Rejects = query.Rejects{Most: most, Path: path} }
}

// Rejected counts the bad rows that the latest run has put aside so far, under [Rejects].
func (r *Result) Rejected() int64 { return r.query.Rejected() }
