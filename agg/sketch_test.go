package agg

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/mem"
)

func TestHashWordIsXXH3(t *testing.T) {
	for _, word := range []uint64{0, 1, 0x0123456789abcdef, math.MaxUint64} {
		text, low := mem.Cast[byte]([]uint64{word}), word&math.MaxUint32
		if hashWord(word, 8) != xxh3.Hash(text) || hashWord(low<<32|low, 4) != xxh3.Hash(text[:4]) {
			t.Errorf("the hashes of %#x differ", word)
		}
	}
}

func TestHyperLogLogAgreesWithALibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{exactHashes + 1, 10_000, 50_000, 300_000} {
		var halves [2]hyperLogLog
		theirs := hyperloglog.NewNoSparse()
		for i := range n {
			hash := random.Uint64()
			halves[i%2].add(hash)
			theirs.InsertHash(hash)
		}
		halves[0].merge(&halves[1])
		if want, _ := theirs.MarshalBinary(); allRegisters[1:]+string(halves[0][:]) != string(want) {
			t.Errorf("the registers of %d hashes differ", n)
		}
		if got, want := halves[0].estimate(), theirs.Estimate(); math.Abs(float64(got)/float64(want)-1) > 0.003 {
			t.Errorf("%d hashes are estimated as %d, want about %d", n, got, want)
		}
	}
}
