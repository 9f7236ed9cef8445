package bridge_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/vector"
)

func TestRowsAreCommittedWhileTheSourceIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		onePart bool
		next    int // the rows after the pause
		limit   int64
		want    []int
	}{
		"between parts":  {false, 30, 0, []int{100, 30}},
		"within a part":  {true, 30, 0, []int{100, 30}},
		"before the end": {true, 0, 0, []int{100, 0}},
		"at the limit":   {true, 30, 100, []int{100}},
	} {
		synctest.Test(t, func(t *testing.T) {
			rows := fixture.Counting(100, 30)
			rows.Parts[1][0].Len = c.next
			if c.onePart {
				rows.Parts = [][]*vector.Batch{slices.Concat(rows.Parts...)}
			}
			rows.Before = func(_ context.Context, part, batch int) error {
				time.Sleep(time.Duration(part+batch) * time.Minute)
				return nil
			}
			var first time.Duration
			s := newSink(2, taking(0))
			r := fixture.Must(load(t.Context(), rows, s, bridge.Destination{Name: "job", Limit: c.limit, Progress: func(r bridge.Report) {
				if first == 0 && r.RowsLoaded == 100 {
					first = r.Elapsed
				}
			}}))
			if first == 0 || first > 2*time.Second || !slices.Equal(s.commits, c.want) || r.Complete != (c.limit == 0) {
				t.Errorf("%s: committed %v, the first rows after %v: %+v", name, s.commits, first, r)
			}
		})
	}
}
