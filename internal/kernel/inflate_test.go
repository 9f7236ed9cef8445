package kernel

import "testing"

// randomCode has a size of up to 15 bits, and leads to a table within the first 1,024 codes.
func randomCode(c *trial) Code {
	size := c.Uint64N(16)
	return size | c.Uint64N(size+1)<<8 | IsLiteral<<c.IntN(3) | c.Uint64N(300)<<16 | c.Uint64N(10)<<32 | c.Uint64N(512)<<48
}

func TestReadCodes(t *testing.T) {
	tables, got, want := new(CodeTables), new([CodeLanes]Codes), new([CodeLanes]Codes)
	forLengths(t, func(c *trial) {
		for i := range 1024 {
			tables[i] = randomCode(c)
		}
		n := min(3*c.n, MostCodes)
		src, places := noise[byte](c, n*MostCodeBits/8+20), [CodeLanes]int{0, 7, 33, 64, 95}
		wantPlaces := places
		ReadCodes(got, &places, n, tables, tables[0], src)
		portably(func() { ReadCodes(want, &wantPlaces, n, tables, tables[0], src) })
		same(c, places[:], wantPlaces[:])
		for k := range got {
			same(c, got[k].Codes[:n], want[k].Codes[:n])
			for i, code := range got[k].Codes[:n] {
				if (got[k].Bits[i]^want[k].Bits[i])&(1<<uint8(code)-1) != 0 {
					c.Fatalf("lane %d has other bits at %d", k, i)
				}
			}
		}
		panics(c, func() { ReadCodes(got, &[CodeLanes]int{4: 96}, n, tables, tables[0], src) })
	})
}

func TestSortCodes(t *testing.T) {
	got, want := new(Sequences), new(Sequences)
	forLengths(t, func(c *trial) {
		n := min(c.n, MostCodes)
		codes, bits := noise[uint32](c, n), noise[uint32](c, n)
		for i := range codes {
			codes[i] = uint32(randomCode(c))
		}
		if n%3 == 1 {
			codes[c.IntN(n)] = IsStop
		}
		*got, *want = Sequences{}, Sequences{}
		var counts, wantCounts [3]int
		counts[0], counts[1], counts[2] = got.Sort(codes, bits)
		portably(func() { wantCounts[0], wantCounts[1], wantCounts[2] = want.Sort(codes, bits) })
		same(c, counts[:], wantCounts[:])
		same(c, got.Literals[:counts[1]], want.Literals[:counts[1]])
		same(c, got.Distances[:counts[2]], want.Distances[:counts[2]])
		for i := 0; want.Lengths[i] != 0; i++ {
			same(c, got.Lengths[i:i+1], want.Lengths[i:i+1])
		}
	})
}

func TestWriteSequences(t *testing.T) {
	s := new(Sequences)
	forLengths(t, func(c *trial) {
		copy(s.Literals[:], noise[byte](c, MostCodes))
		want, literals, matches := []byte{1}, 0, min(c.n, MostCodes)
		for m := range matches {
			run := min(c.IntN(1<<c.IntN(7)), MostCodes-literals)
			want, literals = append(want, s.Literals[literals:][:run]...), literals+run
			length, distance := 3+c.IntN(1<<c.IntN(9)), 1+c.IntN(min(len(want), 1<<c.IntN(10)))
			s.Lengths[m], s.Distances[m] = uint32(literals<<16|length), uint32(distance)
			for range length {
				want = append(want, want[len(want)-distance])
			}
		}
		got := noise[byte](c, len(want))
		got[0] = 1
		if end, ok := s.Write(got, 1, literals, matches); !ok || end != len(want) {
			c.Fatalf("%d matches: got %d bytes and %v, want %d", matches, end, ok, len(want))
		}
		same(c, got, want)
		if matches > 0 {
			_, fits := s.Write(got[1:], 1, literals, matches)
			s.Distances[0] = 2 + s.Lengths[0]>>16
			if _, starts := s.Write(got, 1, literals, matches); fits || starts {
				c.Fatalf("%d matches: too little room gave %v, and a match before the start %v", matches, fits, starts)
			}
		}
	})
}
