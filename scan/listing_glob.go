package scan

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A glob is a pattern for paths below a folder.
type glob struct {
	pattern  string
	segments []string
	fixed    int // how many leading segments stand for one name each
}

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[{") }

// splitGlob returns the folder in which a pattern's search starts, and the rest.
func splitGlob(ctx context.Context, store Store, whole string) (root string, _ *glob, err error) {
	root, pattern := doublestar.SplitPattern(strings.TrimRight(whole, "/"))
	if strings.HasSuffix(root, ":/") {
		return "", nil, errors.New("the name of a bucket or a host cannot be a pattern")
	}
	// A folder may have a name such as "sales [2020]".
	for name, rest, ok := strings.Cut(pattern, "/"); ok && name != ""; name, rest, ok = strings.Cut(pattern, "/") {
		if entry, err := store.Stat(ctx, join(root, name)); err != nil || !entry.IsFolder {
			break
		}
		root, pattern = join(root, name), rest
	}
	if !doublestar.ValidatePattern(pattern) {
		return "", nil, errors.New("no such file, and as a glob it has a bracket or a brace that is not closed")
	}
	g := &glob{segments: strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' })}
	g.pattern = strings.Join(g.segments, "/")
	for _, segment := range g.segments {
		if strings.Contains(segment, "**") || !doublestar.ValidatePattern(segment) { // as in {a/b,c}
			break
		}
		g.fixed++
	}
	return root, g, nil
}

func (g *glob) matches(path string) bool { return doublestar.MatchUnvalidated(g.pattern, path) }

// leadsInto reports whether a match may lie in a folder, given that it may in its parent.
func (g *glob) leadsInto(folder string) bool {
	depth, name := strings.Count(folder, "/"), folder[strings.LastIndexByte(folder, '/')+1:]
	if depth >= g.fixed {
		return g.fixed < len(g.segments)
	}
	return depth+1 < len(g.segments) && doublestar.MatchUnvalidated(g.segments[depth], name)
}

// spells reports whether the pattern asks for a hidden name by its dot or underscore.
func (g *glob) spells(name string) bool {
	return g != nil && slices.ContainsFunc(g.segments, func(segment string) bool {
		return (segment[0] == '.' || segment[0] == '_') && doublestar.MatchUnvalidated(segment, name)
	})
}
