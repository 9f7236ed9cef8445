package query

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice/sluice/internal/publish"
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

// CheckPlace is [Query.CheckOutput] for a folder, or a file in a store. sample is a path like
// those of a folder's files, and own has further local paths that the run uses.
func (q *Query) CheckPlace(ctx context.Context, output publish.Place, sample string, runsAgain bool, own ...string) error {
	stores := q.Settings.Table.Stores
	place := spell(ctx, output.Path, nil, stores)
	holds := func(path string) bool {
		return path == place || strings.HasPrefix(path, strings.TrimSuffix(place, "/")+"/")
	}
	for _, path := range own {
		if path != "" && holds(spell(ctx, path, nil, nil)) {
			return Refusal("%s lies in the output, %s; name another place for it", path, output.Path)
		}
	}
	exists, err := output.Exists(ctx)
	if err != nil || !exists && !runsAgain {
		return err
	}
	isRead := func(input string) bool {
		input = spell(ctx, input, stores[""], stores)
		return holds(input) || isUnder(strings.TrimSuffix(place+"/"+sample, "/"), input)
	}
	if slices.ContainsFunc(q.paths(), func(input string) bool { return input != "-" && isRead(input) }) ||
		slices.ContainsFunc(q.ListedFiles(), func(file scan.Entry) bool { return holds(spell(ctx, file.Path, stores[""], stores)) }) {
		return Refusal("the output, %s, has files that the query reads; name another", output.Path)
	}
	return nil
}

// spell returns the one spelling of a path. local, if not nil, is the store of those without a scheme.
func spell(ctx context.Context, path string, local scan.Store, stores map[string]scan.Store) string {
	if scheme := publish.Scheme(path); scheme != "" {
		return strings.TrimRight(cmp.Or(resolve(ctx, stores[scheme], path), path), "/")
	} else if local == nil {
		local = scan.Local()
	}
	return resolve(ctx, local, strings.TrimPrefix(path, "file://"))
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
	return isUnder(spell(ctx, path, nil, nil), spell(ctx, input, nil, nil))
}

// isUnder reports whether the listing of a folder or a glob would find a file. Both are resolved.
func isUnder(place, pattern string) bool {
	for {
		folder, name := path.Split(place)
		if place == pattern {
			return true
		} else if name == "" || name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") {
			return false
		} else if matches, _ := doublestar.Match(pattern, place); matches {
			return true
		}
		place = strings.TrimSuffix(folder, "/")
	}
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
