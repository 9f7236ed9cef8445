package query

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/scan"
)

// CheckOutput refuses a file that a path of the query names, even if a filter rules it out, and
// a SQLite database. If the query is to run again on what is new, the file need not exist yet.
func (q *Query) CheckOutput(ctx context.Context, path string, runsAgain bool) error {
	info, _ := os.Stat(path)
	switch {
	case q.isListed(ctx, path) || q.isStdin(info) || (info != nil || runsAgain) && q.wouldList(ctx, path):
		return Refusal("the output, %s, is a file that the query reads; name another", path)
	case info != nil && info.Mode().IsRegular() && isSQLite(path):
		return Refusal("the output, %s, is a SQLite database; name another", path)
	default:
		return nil
	}
}

func (q *Query) isListed(ctx context.Context, path string) bool {
	isOutput, local := wholefile.Leads(path), q.Settings.Table.Stores[""]
	return slices.ContainsFunc(q.ListedFiles(), func(file scan.Entry) bool {
		if local == nil {
			return isOutput(file.Path)
		}
		return isOutput(resolve(ctx, local, file.Path))
	})
}

// resolve returns "" if the store cannot.
func resolve(ctx context.Context, store scan.Store, path string) (resolved string) {
	if resolver, ok := store.(scan.Resolver); ok {
		resolved, _ = resolver.Resolve(ctx, path)
	}
	return resolved
}

func (q *Query) isStdin(output os.FileInfo) bool {
	stdin, isFile := q.Settings.Table.Stdin.(*os.File)
	if q.Settings.Table.Stdin == nil {
		stdin, isFile = os.Stdin, true
	}
	if !slices.Contains(q.paths(), "-") || !isFile {
		return false
	}
	input, _ := stdin.Stat()
	return os.SameFile(input, output)
}

// wouldList reports whether a file lies in a folder of the query or matches a glob, with no hidden name on the way.
func (q *Query) wouldList(ctx context.Context, path string) bool {
	return q.Settings.Table.Stores[""] == nil &&
		slices.ContainsFunc(q.paths(), func(input string) bool { return input != "-" && liesIn(ctx, path, input) })
}

func (q *Query) paths() (paths []string) {
	for _, t := range q.Tables {
		paths = append(paths, t.Source.Paths...)
	}
	return paths
}

func liesIn(ctx context.Context, path, input string) bool {
	pattern := resolve(ctx, scan.Local(), strings.TrimPrefix(input, "file://"))
	for place := resolve(ctx, scan.Local(), path); place != filepath.ToSlash(filepath.Dir(place)); place = filepath.ToSlash(filepath.Dir(place)) {
		name := filepath.Base(place)
		if place == pattern {
			return true
		} else if name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") {
			return false
		} else if matches, _ := doublestar.Match(pattern, place); matches {
			return true
		}
	}
	return false
}

func isSQLite(path string) bool {
	const magic = "SQLite format 3\x00"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return bytes.Equal(head, []byte(magic))
}
