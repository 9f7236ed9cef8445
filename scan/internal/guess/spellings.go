package guess

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
)

// MostScale is the most digits that a code has after its point.
const MostScale = 3

// Longer numbers are no codes. 2024.10 is one still.
const numerals, scales = 250_000, MostScale + 1

// Spellings is the set of short fractions that a column has had, as they were written, in any
// file. 4.10 is the numeral 410 at scale 2, and clashes with the numeral 41 at scale 1.
type Spellings struct {
	seen  [numerals * scales / 32]atomic.Uint32
	clash atomic.Pointer[string]
}

// Add takes what kernel.Numerals gives, and names any two spellings of one fraction that the
// set has by now. Whole numbers, such as 1.0 and 1.00, never clash. It is safe for concurrent use.
func (s *Spellings) Add(values []int64, scaleOf []uint8) (clash *string) {
	scaleOf = scaleOf[:len(values)]
	for i, numeral := range values {
		if scale := scaleOf[i]; uint64(numeral) < numerals && scale < scales && !s.has(uint64(numeral), scale) {
			s.addNew(uint64(numeral), scale)
		}
	}
	return s.clash.Load()
}

func (s *Spellings) has(numeral uint64, scale uint8) bool {
	bit := numeral*scales + uint64(scale)
	return s.seen[bit/32].Load()>>(bit%32)&1 != 0
}

func (s *Spellings) addNew(numeral uint64, scale uint8) {
	bit := numeral*scales + uint64(scale)
	s.seen[bit/32].Or(1 << (bit % 32))
	short, places := numeral, scale
	for places > 0 && short%10 == 0 {
		short, places = short/10, places-1
	}
	for other := short; places > 0 && places < scales && other < numerals; other, places = other*10, places+1 {
		if places != scale && s.has(other, places) {
			few, many, value := int(min(places, scale)), int(max(places, scale)), float64(other)/math.Pow10(int(places))
			s.clash.CompareAndSwap(nil, new(fmt.Sprintf(`"%.*f" and "%.*f"`, few, value, many, value)))
		}
	}
}

// A Book has the spellings of a table's columns. A column's name may differ in case from file to file.
type Book struct{ columns sync.Map }

// Exempt says that a column holds quantities, whose spelling does not matter.
func (b *Book) Exempt(name string) { b.columns.Store(strings.ToLower(name), (*Spellings)(nil)) }

// Of returns the spellings of a column, or nil if it is exempt.
func (b *Book) Of(name string) *Spellings {
	found, ok := b.columns.Load(strings.ToLower(name))
	if !ok {
		found, _ = b.columns.LoadOrStore(strings.ToLower(name), new(Spellings))
	}
	return found.(*Spellings)
}
