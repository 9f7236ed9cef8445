package scan

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wording"
)

// cutScheme splits "s3://bucket/key" into "s3" and "bucket/key".
func cutScheme(path string) (scheme, rest string) {
	scheme, rest, found := strings.Cut(path, "://")
	if !found || strings.Contains(scheme, "/") {
		return "", path
	}
	return strings.ToLower(scheme), rest
}

// storeOf returns the store that holds a path, and the path as that store takes it.
func storeOf(path string, stores map[string]Store) (Store, string, error) {
	scheme, rest := cutScheme(path)
	if scheme == "file" && stores[scheme] == nil {
		scheme, path = "", rest
	}
	if err := refusePassword(path); err != nil {
		return nil, "", err
	}
	if store := stores[scheme]; store != nil {
		return store, path, nil
	}
	if scheme == "" {
		return Local(), path, nil
	}
	known := "a local file"
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		if name != "" {
			known += " or " + name + "://"
		}
	}
	known += wording.Either("", ", unless sluice.Store or sluice.Feeds adds the scheme")
	// The rest of a URL may hold a password.
	return nil, "", &Error{Path: scheme + "://", Err: fmt.Errorf("no store has this scheme; a path must be %s", known)}
}

// refusePassword is needed since errors and plans repeat the path.
func refusePassword(path string) error {
	if scheme, rest := cutScheme(path); scheme != "" && scheme != "file" && hasPassword(rest) {
		return &Error{Path: scheme + "://", Err: errors.New("a path must not hold credentials; set them in the environment")}
	}
	return nil
}

// hasPassword reports whether what follows a scheme starts like user:password@.
// A password may have slashes, and a port is digits alone.
func hasPassword(rest string) bool {
	authority, _, _ := strings.Cut(rest, "/")
	colon := strings.IndexByte(authority, ':')
	return colon > 0 && authority[0] != '[' && strings.Contains(rest, "@") && strings.Trim(authority[colon+1:], "0123456789") != ""
}

// join is path.Join without the cleaning, which would spoil a scheme.
func join(folder, name string) string {
	switch {
	case folder == ".":
		return name
	case strings.HasSuffix(folder, "/"):
		return folder + name
	default:
		return folder + "/" + name
	}
}

// parentOf returns the folder that holds a path, or "" if the path does not tell.
func parentOf(whole string) string {
	folder, name := path.Split(strings.TrimRight(whole, "/"))
	switch {
	case strings.HasSuffix(folder, "://"), name == "", name == ".", name == "..":
		return ""
	case folder == "":
		return "."
	case folder == "/":
		return folder
	default:
		return folder[:len(folder)-1]
	}
}
