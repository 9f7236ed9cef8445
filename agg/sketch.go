package agg

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// A sketch summarizes one group's values, in a way that does not depend on their order.
type sketch interface {
	merge(encoded []byte) error
	encode(dst []byte) []byte
}

// sketches are an accumulator but for Update. Their state is the bytes of each.
type sketches[S sketch] struct {
	create func() S
	// The libraries do not tell sizes, so each value counts for some bytes, up to a limit.
	emptySize, valueSize, fullSize int

	groups []S
	sizes  []int // 0 for a group that has no sketch yet
	size   int
	text   []byte
	view   vector.Buffer
}

func (s *sketches[S]) Resize(n int) {
	if n == 0 {
		clear(s.groups)
		s.size = 0
	}
	s.groups = append(s.groups[:min(n, len(s.groups))], make([]S, max(n-len(s.groups), 0))...)
	s.sizes = resized(s.sizes, n)
}

func (s *sketches[S]) Size() int { return s.size + 16*len(s.groups) }

// grow returns the sketch of a group that is about to take so many values.
func (s *sketches[S]) grow(id uint32, values int) S {
	if before := s.sizes[id]; before < s.fullSize {
		if before == 0 {
			s.groups[id] = s.create()
		}
		s.sizes[id] = min(max(before, s.emptySize)+values*s.valueSize, s.fullSize)
		s.size += s.sizes[id] - before
	}
	return s.groups[id]
}

func (s *sketches[S]) Merge(ids []uint32, other State) error {
	for row, id := range ids {
		encoded := other[0].Bytes(row)
		if err := s.grow(id, len(encoded)/2).merge(encoded); err != nil {
			return fmt.Errorf("a stored sketch is damaged: %w", err)
		}
	}
	return nil
}

func (s *sketches[S]) State() State {
	out, offsets := s.view.Offsets(arrow.BinaryTypes.Binary, len(s.groups), nil)
	s.text, offsets[0] = s.text[:0], 0
	for id, group := range s.groups {
		if s.sizes[id] > 0 {
			s.text = group.encode(s.text)
		}
		offsets[id+1] = uint32(len(s.text))
	}
	out.Data = s.text
	return State{out}
}
