package lake

import (
	"errors"
	"path/filepath"
	"strings"
)

// Place is a path as a table records it, taken apart. Writers spell one place in
// several ways: file:/a, file:///a and /a, or s3://b/a and s3a://b/a.
type Place struct{ Scheme, Host, Path string }

// PlaceOf decodes nothing.
func PlaceOf(recorded string) Place {
	scheme, rest, _ := strings.Cut(recorded, ":")
	switch {
	case len(scheme) < 2 || strings.ContainsAny(scheme, "/=") || !strings.HasPrefix(rest, "/"): // a drive has one letter
		return Place{Path: strings.TrimPrefix(recorded, "./")}
	case !strings.HasPrefix(rest, "//"):
		return Place{scheme, "", rest}
	default:
		host, _, _ := strings.Cut(rest[2:], "/")
		return Place{scheme, host, rest[2+len(host):]}
	}
}

func (p Place) String() string {
	if p.Scheme == "" {
		return p.Path
	}
	return p.Scheme + "://" + p.Host + p.Path
}

func (p Place) isLocal() bool { return p.Scheme == "" || strings.EqualFold(p.Scheme, "file") }

// From returns the whole path of a place that a table names. One without a scheme is in the table's store.
func (p Place) From(table Place) (string, error) {
	switch {
	case !p.isLocal() || p.Scheme == "" && table.isLocal():
		return p.String(), nil
	case p.Scheme == "":
		return Place{table.Scheme, table.Host, "/" + strings.TrimPrefix(p.Path, "/")}.String(), nil
	case !table.isLocal():
		return "", Blame(p.String(), errors.New("a table in another store must not name a file of this machine"))
	case p.Host != "" && p.Host != "localhost": // the first folder of a relative path
		return p.Host + p.Path, nil
	}
	if onDrive := strings.TrimPrefix(p.Path, "/"); filepath.VolumeName(onDrive) != "" {
		return onDrive, nil
	}
	return p.Path, nil
}

// Below returns the way from a folder to the place, if that lies in it.
func (p Place) Below(folder Place) (way string, ok bool) {
	if p.Host != folder.Host && p.Host != "" && folder.Host != "" {
		return "", false
	}
	way, ok = strings.CutPrefix(p.Path+"/", strings.TrimSuffix(folder.Path, "/")+"/")
	return strings.TrimSuffix(way, "/"), ok
}
