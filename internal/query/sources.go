package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
)

// Named is a source that a query can read by its name.
type Named struct {
	Path string
}

// resolveSources gives each source that has a name its path.
func (s *Settings) resolveSources(syntax *sql.Query) error {
	for _, source := range syntax.Sources() {
		if named, ok := s.Sources[strings.ToLower(source.Name)]; ok && source.Name != "" {
			source.Paths = []string{named.Path}
		} else if source.Paths == nil {
			return source.At.Errorf("unknown table %q: %s, or a name from WITH or --source%s",
				lex.Shorten(source.Name), sql.PathHint, sql.Suggest(source.Name, slices.Sorted(maps.Keys(s.Sources)), false))
		}
		if len(source.Paths) > 1 || source.Options != nil {
			return source.At.Errorf("lists of paths and options are not supported")
		}
	}
	return nil
}
