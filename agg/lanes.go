package agg

import "github.com/sluice/sluice/internal/kernel"

const laneGroups = 256

// With few groups, each addition waits for the last one to the same group. Lanes
// give every group eight sums, which rows take in turn. The odd length keeps a
// group's sums out of each other's cache sets.
type lanes[S int64 | float64] struct {
	sums   *[8][laneGroups + 8]S // made on first use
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

// sumInLanes returns each group's total of values, valid until the next call.
// Nothing checks for overflow.
func sumInLanes[S int64 | float64, T kernel.Number](l *lanes[S], groups int, ids []uint32, values []T) []S {
	if l.sums == nil {
		l.sums, l.totals = new([8][laneGroups + 8]S), make([]S, laneGroups)
	}
	sums, values, i := l.sums, values[:len(ids)], 0
	for ; i+8 <= len(ids); i += 8 {
		id, v := (*[8]uint32)(ids[i:i+8]), (*[8]T)(values[i:i+8])
		sums[0][uint8(id[0])] += S(v[0])
		sums[1][uint8(id[1])] += S(v[1])
		sums[2][uint8(id[2])] += S(v[2])
		sums[3][uint8(id[3])] += S(v[3])
		sums[4][uint8(id[4])] += S(v[4])
		sums[5][uint8(id[5])] += S(v[5])
		sums[6][uint8(id[6])] += S(v[6])
		sums[7][uint8(id[7])] += S(v[7])
	}
	for ; i < len(ids); i++ {
		sums[0][ids[i]] += S(values[i])
	}
	totals := l.totals[:groups]
	for id := range totals {
		totals[id] = sums[0][id] + sums[1][id] + sums[2][id] + sums[3][id] +
			(sums[4][id] + sums[5][id] + sums[6][id] + sums[7][id])
	}
	for lane := range sums {
		clear(sums[lane][:groups])
	}
	return totals
}
