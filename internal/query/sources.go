package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// memoryScheme is that of the paths which stand for a caller's own rows.
const memoryScheme = "memory"

// Named is a source that a query can read by its name: a path, or else a store of one file.
type Named struct {
	Path  string
	Store func() (scan.Store, error)
}

// SetSource gives a source its name, in place of any earlier one.
func (s *Settings) SetSource(name string, source Named) {
	if source.Store != nil {
		source.Path = memoryScheme + "://" + name
	}
	sources := map[string]Named{}
	maps.Copy(sources, s.Sources)
	sources[strings.ToLower(name)] = source
	s.Sources = sources
}

func (s *Settings) named(source *sql.Source) (_ Named, ok bool) {
	named, ok := s.Sources[strings.ToLower(source.Name)]
	return named, ok && source.Name != ""
}

// resolveSources gives each source that has a name its path. The options of a statement's
// only source become those of the settings, so they count wherever the flags do.
func (s *Settings) resolveSources(syntax *sql.Query) error {
	sources := syntax.Sources()
	for _, source := range sources {
		if named, ok := s.named(source); ok {
			source.Paths = []string{named.Path}
		} else if source.Paths == nil {
			return source.At.Errorf("unknown table %q: %s, or a name from WITH or --source%s",
				lex.Shorten(source.Name), sql.PathHint, sql.Suggest(source.Name, slices.Sorted(maps.Keys(s.Sources)), false))
		}
	}
	if len(sources) == 1 {
		return s.applyOptions(sources[0])
	}
	return nil
}

// forSource changes the settings to those with which a source is opened.
func (s *Settings) forSource(source *sql.Source) error {
	s.Table.At = source.Version
	if len(source.Paths) > 1 {
		s.Table.MorePaths = source.Paths[1:]
	}
	if named, ok := s.named(source); ok && named.Store != nil {
		store, err := named.Store()
		if err != nil {
			return &scan.Error{Path: named.Path, Err: err}
		}
		s.SetStore(memoryScheme, store)
	}
	return s.applyOptions(source)
}
