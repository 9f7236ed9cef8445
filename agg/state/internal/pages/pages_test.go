package pages_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tidwall/btree"

	"github.com/sluice/sluice/agg/state/internal/pages"
)

type store struct{ btree.Map[string, []byte] }

func (s *store) Seek(key []byte) ([]byte, error) {
	if at := s.Iter(); at.Seek(string(key)) {
		return at.Value(), nil
	}
	return nil, nil
}

// Few hashes make ranks collide, and large values make many levels.
func TestChangesAgreeWithAModel(t *testing.T) {
	var (
		s     store
		p     pages.Partition
		root  pages.Root
		model = btree.NewBTreeG(func(a, b pages.Entry) bool { return pages.Compare(&a, &b) < 0 })
	)
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		var changes []pages.Entry
		for range []int{1, 20, 3000}[round%3] {
			rank := pages.Rank{Time: r.Uint64N(3), Hash: math.MaxUint64 - r.Uint64N(1000)}
			value := bytes.Repeat([]byte{byte(round)}, []int{0, 5, 300, 2500}[r.IntN(4)])
			changes = append(changes, pages.Entry{Rank: rank, Key: []byte{byte(r.IntN(2))}, Value: value})
		}
		if round%10 == 9 { // empties a long run of pages
			changes = model.Items()[r.IntN(2)*model.Len()/4:]
			for i := range changes {
				changes[i].Value = nil
			}
		}
		slices.SortFunc(changes, func(a, b pages.Entry) int { return pages.Compare(&a, &b) })
		changes = slices.CompactFunc(changes, func(a, b pages.Entry) bool { return pages.Compare(&a, &b) == 0 })

		p.Reset(&s, 7, root)
		for _, change := range changes {
			found := change
			if want, _ := model.Get(change); p.Find(&found) != nil || !bytes.Equal(found.Value, want.Value) {
				t.Fatalf("round %d: found %v", round, found)
			}
			model.Set(change)
			if len(change.Value) == 0 {
				model.Delete(change)
			}
		}
		writes, next, err := p.Apply(changes)
		for _, w := range writes {
			s.Set(string(w.Key), w.Value)
			if w.Value == nil {
				s.Delete(string(w.Key))
			}
		}

		root = next
		p.Reset(&s, 7, root)
		var all []pages.Entry
		err = errors.Join(err, p.Scan(pages.Rank{}, pages.Rank{Time: 3}, func(e *pages.Entry) { all = append(all, *e) }))
		equal := func(a, b pages.Entry) bool { return pages.Compare(&a, &b) == 0 && bytes.Equal(a.Value, b.Value) }
		if err != nil || !slices.EqualFunc(all, model.Items(), equal) {
			t.Fatalf("round %d: %d entries, want %d: %v", round, len(all), model.Len(), err)
		}
	}
	if root.Levels < 3 {
		t.Errorf("only %d levels", root.Levels)
	}
}
