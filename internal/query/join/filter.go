package join

import (
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// Filter is a runtime filter: what a join tells the scans below its probe side of the keys
// that can match. It knows them from when its table is made until the probe side has been
// read. Before and after that, and if the join spills, it rules nothing out.
type Filter struct{ table atomic.Pointer[table] }

// Values returns values of one key, as [vector.Vector.Scalar] gives them. If isList is set,
// no others can match. Otherwise they are none, or the least and the greatest that can.
func (f *Filter) Values(key int) (values []any, isList bool) {
	const fewRows = 16
	t := f.table.Load()
	if t == nil || t.index.isEmpty {
		return nil, false
	}
	v := t.rows.Columns[t.Build.Keys[key]]
	if v.Len <= fewRows {
		for row := range v.Len {
			if !v.IsNull(row) {
				values = append(values, v.Scalar(row))
			}
		}
		return values, true
	}
	if v.Kind < vector.Int8 || v.Kind > vector.Int64 {
		return nil, false
	}
	least, greatest := extremes(v)
	return []any{least, greatest}, false
}

// AllKeys is for [Filter.NewTest].
const AllKeys = -1

// NewTest returns a function for one goroutine, which takes one key or all keys of some rows. It
// returns those that may match, or nil for all.
func (f *Filter) NewTest(key int) func(keys []*vector.Vector) vector.Bitmap {
	if t := f.table.Load(); t != nil {
		if x := t.indexOf(key); x != nil {
			return (&sieve{finder: x.newFinder(t.NullsEqual)}).test
		}
	}
	return func([]*vector.Vector) vector.Bitmap { return nil }
}

// A keyIndex is the direct index of one of several keys, which is made when a filter first asks.
type keyIndex struct {
	making sync.Once
	*index // nil if the key does not allow one
}

func (t *table) indexOf(key int) *index {
	if key == AllKeys || t.index.isEmpty {
		return t.index
	}
	k := &t.byKey[key]
	k.making.Do(func() {
		v := t.rows.Columns[t.Build.Keys[key]]
		if d := newDense(v, v.Valid, t.Workspace.Account.Limit()); d != nil {
			k.index = &index{keys: 1, dense: d}
		}
	})
	return k.index
}

// A sieve tests rows for as long as that drops enough of them. Each that it keeps is looked up twice.
type sieve struct {
	finder
	kept vector.Bitmap

	tested, passed int // rows, lately
	rest           int // rows to let through untested
	isSelective    bool
}

func (s *sieve) test(keys []*vector.Vector) vector.Bitmap {
	const sample, restPerSample = 2 * vector.BatchRows, 32
	n := keys[0].Len
	if s.rest > 0 {
		s.rest -= n
		return nil
	}
	s.kept = s.kept.Resize(n)
	switch {
	case s.isEmpty || s.knowsEntries(keys) || s.dense == nil && !s.isSelective: // a Bloom filter may not be worth making
		s.kept = presence(s.kept, s.find(keys, n))
	case s.dense != nil:
		kernel.Members(s.kept, s.dense.set, batches.Widen(&s.integers, s.flat.Flatten(keys[0])), s.dense.base)
	default:
		s.prober.Sift(s.kept, keys)
	}
	s.tested, s.passed = s.tested+n, s.passed+s.kept.Count()
	if s.tested >= sample {
		s.isSelective = 2*s.passed < s.tested
		if !s.isSelective {
			s.rest = restPerSample * s.tested
		}
		s.tested, s.passed = 0, 0
	}
	return s.kept
}
