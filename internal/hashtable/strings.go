package hashtable

import (
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Strings numbers distinct strings, or integers, from 0. The zero Strings is ready for use.
type Strings struct {
	expected int
	table    Table
	encoder  Encoder
	keys     Keys
	decoder  Decoder
}

// Reset forgets the strings and their type, and keeps the memory.
func (s *Strings) Reset() { s.table.layout, s.table.index.Keys = nil, s.table.index.Keys[:0] }

// Expect makes room for that many strings, if it is called before the first, which spares rehashing.
func (s *Strings) Expect(n int) { s.expected = n }

// Len counts the strings.
func (s *Strings) Len() int { return s.table.Len() }

// Size returns about the bytes that they take.
func (s *Strings) Size() int { return s.table.Size() }

// Intern sets ids to the numbers of v's strings. A NULL counts as what lies under it.
func (s *Strings) Intern(ids []uint32, v *vector.Vector) error {
	if s.table.layout == nil {
		s.table.Reset(fixedLayout([]arrow.DataType{v.Type}, []bool{false}), v.Len+s.expected)
	}
	values := *v
	values.Valid = nil
	return s.table.Intern(ids, s.encoder.Encode(s.table.layout, []*vector.Vector{&values}))
}

// Values returns the strings, of which there is at least one, by number. They are valid
// until the next call of any method.
func (s *Strings) Values() *vector.Vector {
	s.table.Slice(&s.keys, 0, s.Len())
	return s.decoder.Decode(&s.keys)[0]
}
