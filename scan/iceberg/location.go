package iceberg

import (
	"errors"
	"strings"

	"github.com/sluice/sluice/scan"
)

// A place is a path as a table records it, taken apart. Writers spell one place in
// several ways: file:/a, file:///a and /a, or s3://b/a and s3a://b/a.
type place struct{ scheme, host, path string }

func placeOf(recorded string) place {
	scheme, rest, _ := strings.Cut(recorded, ":")
	switch {
	case len(scheme) < 2 || strings.Contains(scheme, "/") || !strings.HasPrefix(rest, "/"): // a drive has one letter
		return place{path: strings.TrimPrefix(recorded, "./")}
	case !strings.HasPrefix(rest, "//"):
		return place{scheme, "", rest}
	default:
		host, _, _ := strings.Cut(rest[2:], "/")
		return place{scheme, host, rest[2+len(host):]}
	}
}

// below returns the way from a folder to a place, if that lies in it.
func (p place) below(folder place) (string, bool) {
	if p.host != folder.host && p.host != "" && folder.host != "" {
		return "", false
	}
	return strings.CutPrefix(p.path+"/", strings.TrimSuffix(folder.path, "/")+"/")
}

// A mover finds the files of a table that may have been copied or moved. Those in its
// recorded location are looked for in its folder instead, and others are where they were.
type mover struct {
	location place
	folder   string // "" if the location holds
}

func newMover(m *metadata, folder string) mover {
	location := placeOf(m.Location)
	if _, isInside := placeOf(m.Properties.MetadataPath).below(location); m.Properties.MetadataPath != "" && !isInside {
		folder = "" // which then has only the metadata
	}
	return mover{location, folder}
}

func (m mover) find(recorded string) string {
	p := placeOf(recorded)
	if way, ok := p.below(m.location); ok && m.folder != "" {
		return join(m.folder, strings.TrimSuffix(way, "/"))
	}
	switch {
	case p.scheme == "" && m.location.scheme == "hdfs": // Hadoop leaves out its default file system
		return "hdfs://" + m.location.host + p.path
	case p.scheme == "":
		return recorded
	default:
		return p.scheme + "://" + p.host + p.path
	}
}

// storesBeside keeps a table in a remote store from naming this machine's files.
func storesBeside(table place, storeOf func(string) (scan.Store, string, error)) func(string) (scan.Store, string, error) {
	if table.scheme == "" || table.scheme == "file" {
		return storeOf
	}
	return func(path string) (scan.Store, string, error) {
		switch p := placeOf(path); strings.ToLower(p.scheme) {
		case "file":
			return nil, "", &scan.Error{Path: path, Err: errors.New("a table in another store must not name a file of this machine")}
		case "":
			return storeOf(table.scheme + "://" + table.host + "/" + strings.TrimPrefix(p.path, "/"))
		default:
			return storeOf(path)
		}
	}
}

// join is path.Join without the cleaning, which would spoil a scheme.
func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
