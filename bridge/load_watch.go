package bridge

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/wording"
)

// errEmptied stops a load whose table has lost rows under it.
var errEmptied = wording.New("the table was emptied, truncated or rewritten during the load; run the same command again")

// A tableStatus is what a server shows of a table.
type tableStatus struct {
	stamp     string
	empty     bool
	uncounted error // why it is not known whether it is empty
}

func (l *loader) inspect(ctx context.Context, ledger Ledger) (t tableStatus, err error) {
	if t.stamp, err = ledger.Stamp(ctx); err != nil {
		return t, err
	}
	rows, err := ledger.Count(ctx, 1)
	if err != nil && ctx.Err() == nil && !l.transient(err) {
		t.uncounted = fmt.Errorf("cannot be looked at (%w)", err)
		return t, nil
	}
	t.empty = rows == 0
	return t, err
}

// wasRewritten compares two stamps of a table. Their first lines are of the table itself.
// Each other has a part, a tab and its version, and parts may come and go.
func wasRewritten(before, now string) bool {
	table, parts, _ := strings.Cut(before, "\n")
	tableNow, partsNow, _ := strings.Cut(now, "\n")
	if table != tableNow || parts == partsNow {
		return table != tableNow
	}
	versions := make(map[string]string)
	for line := range strings.SplitSeq(partsNow, "\n") {
		part, version, _ := strings.Cut(line, "\t")
		versions[part] = version
	}
	for line := range strings.SplitSeq(parts, "\n") {
		part, version, _ := strings.Cut(line, "\t")
		if current, ok := versions[part]; ok && current != version {
			return true
		}
	}
	return false
}

// A watch notices that the table loses its rows during a load. Each transaction looks for
// a row before it adds any, and compares the stamp before it commits.
type watch struct {
	on      bool
	hadRows bool        // whether the table had any at the start
	visible atomic.Bool // whether a row has been seen, in the table or on its way there
	// slow counts the looks in a row that took long, as they do past millions of deleted rows
	// in PostgreSQL. Only new connections look then, which is enough to notice a crash.
	slow atomic.Int32
}

const (
	slowLook  = 25 * time.Millisecond
	slowLooks = 5
)

func (l *loader) startWatch(t tableStatus) {
	w := &l.watch
	w.on = l.direct == nil && l.request.Mode != Replace && t.uncounted == nil && !l.SkipKnown && !l.edits.Deletes
	w.hadRows = !t.empty
	w.visible.Store(w.hadRows)
}

// checkRows fails if the table is empty, though it has had rows. It starts a transaction
// where it can, so that no truncation comes between it and the packet.
func (l *loader) checkRows(ctx context.Context, conn *connection) error {
	w := &l.watch
	if !w.on || !w.visible.Load() || conn.looked && w.slow.Load() >= slowLooks {
		return nil
	}
	if s, ok := conn.session.(beginner); ok {
		if err := s.Begin(ctx); err != nil {
			return err
		}
	}
	start := time.Now()
	rows, err := conn.session.(Ledger).Count(ctx, 1)
	if err != nil {
		return err
	} else if rows == 0 {
		return permanent{errEmptied}
	}
	conn.looked = true
	if time.Since(start) > slowLook {
		w.slow.Add(1)
	} else {
		w.slow.Store(0)
	}
	return nil
}

// checkStamp fails if the table was truncated since the run began. It also finds out
// whether the rows that next counts can be seen, which a trigger or a policy may prevent.
func (l *loader) checkStamp(ctx context.Context, ledger Ledger, next *checkpoint) error {
	if l.request.Mode == Replace {
		return nil
	}
	if stamp, err := ledger.Stamp(ctx); err != nil {
		return err
	} else if wasRewritten(next.Stamp, stamp) && !l.SkipKnown {
		return permanent{errEmptied}
	}
	if w := &l.watch; w.on && !w.visible.Load() && next.Loaded > 0 {
		rows, err := ledger.Count(ctx, 1)
		next.Hidden = rows == 0
		w.visible.Store(rows > 0)
		return err
	}
	return nil
}
