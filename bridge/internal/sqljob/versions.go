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

// storedLengths starts from a version that the table has. That of a dry run may not exist.
func (c *Changes) storedLengths(ctx context.Context, column string, dryRun bool) (*versionLengths, error) {
	j, v := c.job, c.job.Edits.Version
	l := &versionLengths{column: column, ordersTimes: c.columns[v].Order != ""}
	if dryRun {
		return l, nil
	}
	stored, err := j.Query(ctx, fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[1]s <> '' LIMIT 1", c.Names[v], j.Table.Quoted))
	if len(stored) > 0 {
		l.first.Store(&stored[0][0])
	}
	return l, err
}

// check fails the load, since it cannot tell which of two rows is the bad one.
func (l *versionLengths) check(versions *vector.Vector) error {
	for row := range versions.Len {
		version := versions.Bytes(row)
		if l.first.Load() == nil {
			l.first.CompareAndSwap(nil, new(string(version)))
		}
		if first := *l.first.Load(); len(version) != len(first) && !l.isTime(version) {
			return wording.Errorf("--newest-by: column %q holds text, which has a sure order only at one length, but there are the versions "+
				"%.40q and %.40q; cast them to numbers or timestamps in the query, or pad them with lpad", l.column, first, version)
		}
	}
	return nil
}

func (l *versionLengths) isTime(version []byte) bool {
	_, ok := parse.ReadMoment(version)
	return ok && l.ordersTimes
}
