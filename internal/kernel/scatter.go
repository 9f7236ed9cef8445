package kernel

import "math"

// lastIndex returns the greatest index of n elements, for the assembly to check
// against. That stops short of an index past it, for the twin to meet.
func lastIndex(n int) uint64 { return min(uint64(n-1), math.MaxUint32) }

// AddAt adds each of values to the element of sums that its index names, and stops
// after the first sum that wraps. That rare case is the caller's, so that the loop
// calls nothing.
func AddAt[T int32 | int64](sums []int64, indexes []uint32, values []T) (added int, wrapped bool) {
	values = fit(values, len(indexes))
	if useAVX2 && len(sums) > 0 {
		var wraps int
		added, wraps = addAtAVX2(sums, indexes, bytesOf(values), lastIndex(len(sums)), shapeOf[T]())
		if wraps > 0 {
			return added, true
		}
	}
	for i := added; uint(i) < uint(len(indexes)); i++ {
		at, value := &sums[indexes[i]], int64(values[i])
		old := *at
		*at = old + value
		if (*at^old)&(*at^value) < 0 {
			return i + 1, true
		}
	}
	return len(indexes), false
}

// AddFloatsAt adds each of values, in order, to the element of sums that its index names.
func AddFloatsAt(sums []float64, indexes []uint32, values []float64) {
	values = fit(values, len(indexes))
	if useAVX2 && len(sums) > 0 {
		done := addFloatsAtAVX2(sums, indexes, values, lastIndex(len(sums)))
		indexes, values = indexes[done:], values[done:]
	}
	for i, index := range indexes {
		sums[index] += values[i]
	}
}

// CountAt adds 1 to the element of counts that each index names.
func CountAt(counts []int64, indexes []uint32) {
	if useAVX2 && len(counts) > 0 {
		indexes = indexes[countAtAVX2(counts, indexes, lastIndex(len(counts))):]
	}
	for _, index := range indexes {
		counts[index]++
	}
}

// MarkAt sets the element of marks that each index names to 1.
func MarkAt(marks []uint8, indexes []uint32) {
	if useAVX2 && len(marks) > 0 {
		indexes = indexes[markAtAVX2(marks, indexes, lastIndex(len(marks))):]
	}
	for _, index := range indexes {
		marks[index] = 1
	}
}

// MinAt lowers the element of best that each index names to that index's value, as
// Go's min does.
func MinAt[T Number](best []T, indexes []uint32, values []T) {
	values = fit(values, len(indexes))
	if useAVX2 && len(best) > 0 {
		done := minAtAVX2(bytesOf(best), indexes, bytesOf(values), lastIndex(len(best)), shapeOf[T]())
		indexes, values = indexes[done:], values[done:]
	}
	for i, index := range indexes {
		best[index] = min(best[index], values[i])
	}
}

// MaxAt is MinAt for Go's max.
func MaxAt[T Number](best []T, indexes []uint32, values []T) {
	values = fit(values, len(indexes))
	if useAVX2 && len(best) > 0 {
		done := maxAtAVX2(bytesOf(best), indexes, bytesOf(values), lastIndex(len(best)), shapeOf[T]())
		indexes, values = indexes[done:], values[done:]
	}
	for i, index := range indexes {
		best[index] = max(best[index], values[i])
	}
}
