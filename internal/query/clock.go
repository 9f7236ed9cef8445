package query

import (
	"strings"
	"time"

	"github.com/sluice/sluice/internal/query/logical"
)

// Clock returns the query's time in Unix microseconds, or 0 if it reads none, and what its filters make of that.
func (q *Query) Clock() (now int64, filters string) {
	use := logical.UseOfClock(q.Tree)
	if !use.Reads {
		return 0, ""
	}
	return q.Settings.Bind.Now.UnixMicro(), strings.Join(use.Rows[q.Tree], " ")
}

// SetTime binds the query again, as of another time. No run may be under way.
func (q *Query) SetTime(now time.Time) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	options := q.Settings.Bind
	options.Now = now
	tree, err := logical.Bind(q.Syntax, q.Opened(), options)
	if err != nil {
		return err
	}
	logical.MarkQuantities(tree)
	q.Tree, q.Settings.Bind, q.started = tree, options, true
	return nil
}
