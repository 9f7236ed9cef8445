package sqljob

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// versionLengths makes sure that versions which compare as text have one length, or 10 would be older than 9.
type versionLengths struct {
	column      string
	ordersTimes bool // whether the server compares texts that are timestamps as such
	first       atomic.Pointer[string]
}

// recallLength finds a version that the table has, or else one of its deleted keys.
func (c *Changes) recallLength(ctx context.Context) error {
	j := c.job
	const query = "SELECT %[1]s FROM %[2]s WHERE %[1]s <> '' LIMIT 1"
	version := c.Names[j.Edits.Version]
	stored, err := j.Query(ctx, fmt.Sprintf(query, version, j.Table.Quoted))
	if len(stored) == 0 && err == nil {
		var ok bool
		if ok, err = c.hasDeleted(ctx); ok {
			stored, err = j.Query(ctx, fmt.Sprintf(query, version, j.Deleted.Quoted))
		}
	}
	if len(stored) > 0 {
		j.lengths.first.Store(&stored[0][0])
	}
	return err
}

// check fails the load, since it cannot tell which of two rows is the bad one.
func (l *versionLengths) check(versions *vector.Vector) error {
	for row := range versions.Len {
		version := versions.Bytes(row)
		if len(version) == 0 { // which is surely the oldest
			continue
		} else if l.first.Load() == nil {
			l.first.CompareAndSwap(nil, new(string(version)))
		}
		if first := *l.first.Load(); len(version) != len(first) && !l.isTime(version) {
			return wording.Errorf("--newest-by: column %q holds text, which has a sure order only at one length, but there are the versions "+
				"%.40q and %.40q; keep them in a column of numbers or timestamps, or pad them with lpad, in the table too", l.column, first, version)
		}
	}
	return nil
}

func (l *versionLengths) isTime(version []byte) bool {
	_, ok := parse.ReadMoment(version)
	return ok && l.ordersTimes
}
