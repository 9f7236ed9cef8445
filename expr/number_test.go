package expr

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestRemainderAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), 0.1, -7, 5e-324, 1e-310, math.MaxFloat64, math.Inf(-1), math.NaN()}
	draw := func() float64 {
		if random.IntN(4) == 0 {
			return special[random.IntN(len(special))]
		}
		return math.Ldexp(random.NormFloat64(), random.IntN(64)-32)
	}
	for range 20_000 {
		y := draw()
		multiple := y * math.Trunc(draw()) // where a rounded quotient is likeliest to be wrong
		for _, x := range []float64{draw(), multiple, math.Nextafter(multiple, 0)} {
			if got, want := remainder(x, y), math.Mod(x, y); math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%v %% %v is %v, not %v", x, y, want, got)
			}
		}
	}
}
