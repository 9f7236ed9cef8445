package iceberg

import (
	"strings"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// A mover finds the files of a table that may have been copied or moved. Those in its
// recorded location are looked for in its folder instead, and others are where they were.
type mover struct {
	location lake.Place
	folder   string // "" if the location holds
}

func newMover(m *metadata, folder string) mover {
	location := lake.PlaceOf(m.Location)
	if _, isInside := lake.PlaceOf(m.Properties.MetadataPath).Below(location); m.Properties.MetadataPath != "" && !isInside {
		folder = "" // which then has only the metadata
	}
	return mover{location, folder}
}

func (m mover) find(recorded string) string {
	p := lake.PlaceOf(recorded)
	if way, ok := p.Below(m.location); ok && m.folder != "" {
		return join(m.folder, way)
	} else if p.Scheme == "" && m.location.Scheme == "hdfs" { // Hadoop leaves out its default file system
		p.Scheme, p.Host = m.location.Scheme, m.location.Host
	}
	return p.String()
}

// storesBeside finds the stores of the paths that a table names.
func storesBeside(table lake.Place, storeOf func(string) (scan.Store, string, error)) func(string) (scan.Store, string, error) {
	return func(path string) (scan.Store, string, error) {
		whole, err := lake.PlaceOf(path).From(table)
		if err != nil {
			return nil, "", err
		}
		return storeOf(whole)
	}
}

// join is path.Join without the cleaning, which would spoil a scheme.
func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
