package kernel

import (
	"math"
	"math/bits"
	"testing"
)

func TestMembersAndRanks(t *testing.T) {
	const words, missing = 5, 777
	for _, base := range []int64{0, -100, math.MinInt64, math.MaxInt64 - 64*words} {
		forLengths(t, func(c *trial) {
			set, before, values := noise[uint64](c, words+1), noise[uint32](c, words+1), noise[int64](c, c.n)
			set[words], before[0] = 0, 0
			for w := range words {
				before[w+1] = before[w] + uint32(bits.OnesCount64(set[w]))
			}
			ranks := map[int64]uint32{}
			for i := range 64 * words {
				if isSet(set, i) {
					ranks[base+int64(i)] = uint32(len(ranks))
				}
			}
			want := make([]uint32, c.n)
			for i := range values {
				if c.IntN(8) > 0 {
					values[i] = base + int64(c.IntN(64*(words+3))-64)
				}
				want[i] = missing
				if rank, ok := ranks[values[i]]; ok {
					want[i] = rank
				}
			}
			got, found := noise[uint32](c, c.n), noise[uint64](c, Words(c.n))
			Ranks(got, set, before, values, base, missing)
			same(c, got, want)
			Members(found, set, values, base)
			same(c, found, bitmapOf(c, c.n, func(i int) bool { return want[i] != missing }))
			panics(c, func() { Members(found, nil, values, base) })
		})
	}
}

func TestInBloom(t *testing.T) {
	forLengths(t, func(c *trial) {
		filter, hashes, got := noise[uint64](c, 8), noise[uint64](c, c.n), noise[uint64](c, Words(c.n))
		InBloom(got, filter, hashes)
		same(c, got, bitmapOf(c, c.n, func(i int) bool {
			word, hash := filter[hashes[i]%8:], hashes[i]
			return isSet(word, int(hash>>58)) && isSet(word, int(hash>>52%64)) && isSet(word, int(hash>>46%64))
		}))
	})
}
