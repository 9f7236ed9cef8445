package agg

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

const laneGroups = kernel.LaneGroups

// lanes add up a batch that has few groups. Their totals are valid until the next call.
type lanes[S int64 | float64] struct {
	kernel.Lanes[S]
	totals []S
}

// suitsLanes reports whether the rows repay adding up the lanes afterwards.
func suitsLanes(groups, rows int) bool { return groups <= laneGroups && rows >= 16*groups }

// everyGroup is the ids 0, 1, 2 and so on.
var everyGroup = func() (ids [laneGroups]uint32) {
	for i := range ids {
		ids[i] = uint32(i)
	}
	return ids
}()

// sumInLanes returns each group's total of values. Nothing checks for overflow.
func sumInLanes[S int64 | float64, T int32 | int64 | float64](l *lanes[S], groups int, ids []uint32, values []T) []S {
	l.totals = mem.Resize(l.totals, groups)
	kernel.Totals(&l.Lanes, l.totals, ids, values)
	return l.totals
}

func countInLanes(l *lanes[int64], groups int, ids []uint32) []int64 {
	l.totals = mem.Resize(l.totals, groups)
	kernel.Counts(&l.Lanes, l.totals, ids)
	return l.totals
}
