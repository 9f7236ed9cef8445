package sorting

import (
	"math/bits"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

const (
	// digitBits keeps a pass's counters and the lines that it writes in cache.
	digitBits = 11
	// fewRows are ordered faster by insertion than by radix.
	fewRows = 20
)

// A sorter orders rows, stably. An item has a row's number in its low half. Its high
// half gets the first bits of the keys that differ among the rows, of however many
// words. After sorting by those, each group of ties starts again from there.
type sorter struct {
	*keyColumns
	items, scratch []uint64
	counts         [1 << digitBits]uint32
}

// order lists the first keep of n rows in order, until the next call.
func (s *sorter) order(keys *keyColumns, n, keep int) []uint32 {
	s.keyColumns, s.items, s.scratch = keys, mem.Resize(s.items, n), mem.Resize(s.scratch, n)
	items := s.items
	for row := range items {
		items[row] = uint64(row)
	}
	s.sort(items, s.scratch, firstPosition, keep)
	rows := mem.Cast[uint32](s.scratch)[:keep]
	kernel.Convert(rows, items[:keep])
	return rows
}

// sort orders rows that are tied up to a position, as far as the first keep of them.
func (s *sorter) sort(items, scratch []uint64, at keyPosition, keep int) {
	if len(items) <= fewRows {
		s.insert(items, scratch, at)
		return
	}
	width, at, exact := s.pack(items, scratch, at)
	if width == 0 {
		return
	}
	if !slices.IsSorted(items) {
		s.radix(items, scratch, width)
	}
	if exact && s.fork(at) == 0 && s.ended(s.after(at, uint32(items[0]))) {
		return
	}
	for from := 0; from < keep; {
		to := from + 1
		for to < len(items) && (items[to]^items[from])>>32 == 0 {
			to++
		}
		if to-from > 1 {
			next := at
			if exact {
				next = s.after(at, uint32(items[from]))
			}
			s.sort(items[from:to], scratch[from:to], next, min(keep, to)-from)
		}
		from = to
	}
}

// pack fills width bits of the items from the top, with the words from a position on.
// It returns the last word that it took bits of, and whether it took all that differ.
func (s *sorter) pack(items, words []uint64, at keyPosition) (width int, last keyPosition, exact bool) {
	// With twice the bits that it takes to count the rows, few tie by chance.
	room := min(2*bits.Len(uint(len(items))), 32)
	for at = s.skip(at); !s.ended(at); at = s.next(items, at) {
		s.load(words, items, at)
		least, differing, taken := spread(words)
		for taken != 0 && width < room {
			top := bits.Len64(taken)
			n := min(bits.LeadingZeros64(^(taken << (64 - top))), room-width)
			deposit(items, words, least, top, width, n)
			taken &= 1<<(top-n) - 1
			width += n
		}
		last, exact = at, taken == 0
		if !exact || differing&s.fork(at) != 0 || width > room-4 {
			break
		}
	}
	return width, last, exact
}

// next returns the position after one at which some rows are tied.
func (s *sorter) next(items []uint64, at keyPosition) keyPosition {
	at = s.after(at, uint32(items[0]))
	if at.startsStride() {
		return s.skipShared(items, at)
	}
	return s.skip(at)
}

// spread returns the bits that differ among words, and a way to tell the words apart:
// by the taken bits of their distance from least.
func spread(words []uint64) (least, differing, taken uint64) {
	first := words[0]
	for _, word := range words {
		differing |= word ^ first
	}
	if differing == 0 {
		return 0, 0, 0
	}
	least, greatest := kernel.MinMax(words)
	taken = (1<<bits.Len64(greatest-least) - 1) &^ (1<<bits.TrailingZeros64(differing) - 1)
	// Digits and letters differ in only some bits of each byte.
	if stretches := bits.OnesCount64(differing &^ (differing << 1)); stretches <= 8 &&
		bits.OnesCount64(differing)+2*stretches < bits.OnesCount64(taken) {
		return 0, differing, differing
	}
	return least, differing, taken
}

// deposit puts the n bits below top of each word-least after the used bits of its item.
func deposit(items, words []uint64, least uint64, top, used, n int) {
	kept := ^(^uint64(0) >> used) | (1<<32 - 1)
	field := (uint64(1)<<n - 1) << (64 - used - n)
	turn := 64 - used - top
	for i, word := range words[:len(items)] {
		items[i] = items[i]&kept | bits.RotateLeft64(word-least, turn)&field
	}
}

// radix orders items by their top width bits, the least significant digit first.
func (s *sorter) radix(items, scratch []uint64, width int) {
	most := min(bits.Len(uint(len(items))), digitBits)
	passes := (width + most - 1) / most
	from, to := items, scratch
	for ; passes > 0; passes-- {
		digit := width / passes
		s.pass(to, from, uint(64-width), 1<<digit-1)
		from, to, width = to, from, width-digit
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
}

func (s *sorter) pass(to, from []uint64, shift uint, mask uint64) {
	counts := &s.counts
	shift, mask = shift%64, mask%uint64(len(counts))
	clear(counts[:mask+1])
	for _, item := range from {
		counts[item>>shift&mask]++
	}
	var sum uint32
	for digit, count := range counts[:mask+1] {
		counts[digit], sum = sum, sum+count
	}
	for _, item := range from {
		next := &counts[item>>shift&mask]
		to[*next] = item
		*next++
	}
}

// insert is sort for a few rows.
func (s *sorter) insert(items, words []uint64, at keyPosition) {
	for at = s.skip(at); !s.ended(at) && len(items) > 1; at = s.next(items, at) {
		s.load(words, items, at)
		for i := 1; i < len(items); i++ {
			item, word, j := items[i], words[i], i
			for ; j > 0 && words[j-1] > word; j-- {
				items[j], words[j] = items[j-1], words[j-1]
			}
			items[j], words[j] = item, word
		}
		// The last group of ties is left to the loop, lest long equal strings recurse.
		from := 0
		for to := 1; to < len(items); to++ {
			if words[to] != words[to-1] {
				if to-from > 1 {
					s.insert(items[from:to], words[from:to], s.after(at, uint32(items[from])))
				}
				from = to
			}
		}
		items, words = items[from:], words[from:]
	}
}
