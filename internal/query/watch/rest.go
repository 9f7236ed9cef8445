package watch

import (
	"os"
	"slices"
	"time"
)

// restPerFile holds the listing of a quiet folder to less than a hundredth of a core.
const restPerFile = 500 * time.Microsecond

// A rest spares rounds the listing of folders on a disk while those keep their times. A file that is
// written in place does not change its folder's time, so a rest ends after a while all the same.
type rest struct {
	paths []string   // the folders, and the files that the query names
	seen  []sighting // of each, before the last listing
	until time.Time
}

// goesOn has to be asked before each listing.
func (r *rest) goesOn(now time.Time) bool {
	before := r.seen
	r.seen = make([]sighting, len(r.paths))
	for i, path := range r.paths {
		if info, err := os.Stat(path); err == nil {
			r.seen[i] = sighting{size: info.Size(), time: info.ModTime().UnixNano()}
		}
	}
	if !slices.Equal(r.seen, before) || slices.Contains(r.seen, sighting{}) {
		r.until = time.Time{}
	}
	return now.Before(r.until)
}

// begin is for a round that has left nothing to do.
func (r *rest) begin(listed time.Time, paths []string, files int) {
	slices.Sort(paths)
	r.until = listed.Add(time.Duration(files) * restPerFile)
	if !slices.Equal(paths, r.paths) {
		r.paths, r.seen = paths, nil
	}
}
