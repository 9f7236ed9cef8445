package kernel

import "github.com/sluice/sluice/internal/mem"

// LaneGroups is the most groups that [Lanes] have room for.
const LaneGroups = 256

// Lanes add up the values of few groups, where each addition would wait for the last one
// to the same group. They give every group eight sums, which rows take in turn.
type Lanes[S int64 | float64] struct {
	// The odd length keeps a group's sums out of each other's cache sets. They are all zero
	// between calls.
	sums *[8][LaneGroups + 8]S
}

// Totals sets totals[id] to the sum of that id's values, in any order. Nothing checks for
// overflow, or that each id is below len(totals). S and T are both floats, or neither is.
func Totals[S int64 | float64, T int32 | int64 | float64](l *Lanes[S], totals []S, ids []uint32, values []T) {
	values = fit(values, len(ids))
	i := l.begin(totals, ids, bytesOf(values), shapeOf[T]())
	sums := l.sums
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
	l.end(totals)
}

// Counts is Totals for values that are all 1.
func Counts(l *Lanes[int64], totals []int64, ids []uint32) {
	const ones = 'u' << 8 // the shape of values that take no memory
	i := l.begin(totals, ids, nil, ones)
	sums := l.sums
	for ; i+4 <= len(ids); i += 4 {
		id := (*[4]uint32)(ids[i : i+4])
		sums[0][uint8(id[0])]++
		sums[1][uint8(id[1])]++
		sums[2][uint8(id[2])]++
		sums[3][uint8(id[3])]++
	}
	for _, id := range ids[i:] {
		sums[0][id]++
	}
	l.end(totals)
}

// begin returns the rows that it has added, in registers, if the groups are very few.
func (l *Lanes[S]) begin(totals []S, ids []uint32, values []byte, shape int) (done int) {
	const registerGroups = 6
	if l.sums == nil {
		l.sums = new([8][LaneGroups + 8]S)
	}
	if !useAVX512 || len(totals) > registerGroups {
		return 0
	}
	var lanes [8 * registerGroups]uint64
	done = totalsAVX512(&lanes, len(totals), ids, values, shape)
	for i, sum := range mem.Cast[S](lanes[:8*len(totals)]) {
		l.sums[i%8][i/8] = sum
	}
	return done
}

func (l *Lanes[S]) end(totals []S) {
	sums := l.sums
	for id := range totals {
		totals[id] = sums[0][id] + sums[1][id] + sums[2][id] + sums[3][id] +
			(sums[4][id] + sums[5][id] + sums[6][id] + sums[7][id])
	}
	for lane := range sums {
		clear(sums[lane][:len(totals)])
	}
}
