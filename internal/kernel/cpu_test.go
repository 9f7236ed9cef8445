package kernel

import "testing"

func TestANarrowerPathCanBeAskedFor(t *testing.T) {
	t.Setenv("SLUICE_CPU", "avx2")
	if _, avx512 := detect(); avx512 {
		t.Error("AVX-512 is still chosen")
	}
	t.Setenv("SLUICE_CPU", "portable")
	if avx2, avx512 := detect(); avx2 || avx512 {
		t.Error("assembly is still chosen")
	}
}

func TestPathNamesTheKernelsInUse(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		if want := "TestPathNamesTheKernelsInUse/cpu=" + Path(); t.Name() != want {
			t.Errorf("Path() = %q", Path())
		}
	})
}

func TestKernelsAllocateNothing(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		allocations := testing.AllocsPerRun(10, func() {
			var codes [256]uint32
			var a, b [256]uint64
			var floats [256]float64
			var mask, verdicts [4]uint64
			Unpack32(codes[:], bytesOf(a[:]), 3)
			Unpack64(b[:], bytesOf(a[:]), 11)
			Gather(a[:], b[:8], codes[:])
			GatherBits(mask[:], verdicts[:], codes[:])
			Combine(codes[:], codes[:], codes[:], 2)
			Less(mask[:], a[:], b[:])
			Equal(mask[:], a[:], b[:])
			InRange(mask[:], a[:], 0, 1)
			Rows(codes[:], mask[:])
			Compact(a[:], b[:], mask[:])
			Expand(a[:], b[:], mask[:])
			CompactBits(verdicts[:], a[:], mask[:])
			ExpandBits(verdicts[:], a[:], mask[:])
			Hash(a[:], b[:], 1, 1)
			Convert(floats[:], codes[:])
			Fill(b[:], 1)
			Sum(a[:])
			SumFloats(floats[:])
			MinMax(floats[:])
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	})
}
