package join

import (
	"context"
	"math"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A matcher finds the matches of a probe batch in one index, for one goroutine. The rows that
// have a row's keys and lie within its bounds are its candidates. The condition decides on those.
type matcher struct {
	finder
	table *table
	batch *vector.Batch

	keyColumns []*vector.Vector
	least      [2][]uint64 // by bound and row: the least word that a candidate has
	scaling    scaleMemory
	hints      []uint32 // by id, as far as they go: where its latest search ended

	pairs  pairs
	spans  []span
	active []uint32
	places []uint32

	tester  *expr.Tester // nil if there is no condition
	tested  []int
	buffers []vector.Buffer
	joined  vector.Batch
}

// pairs are rows of a probe batch, each with a build row.
type pairs struct{ probe, build []uint32 }

func (p *pairs) reset() { p.probe, p.build = p.probe[:0], p.build[:0] }

// A span is the places in an index that are still to give a probe row's candidates.
type span struct{ from, to uint32 }

func (t *table) newMatcher(x *index) *matcher {
	const hints = 1 << 12
	m := &matcher{finder: x.newFinder(t.NullsEqual), table: t}
	if x.ranges != nil {
		m.hints = make([]uint32, hints)
	}
	if t.Condition != nil {
		m.tester, m.tested = t.Condition.NewTester(), t.Condition.Columns()
		m.buffers = make([]vector.Buffer, len(m.tested))
		m.joined.Columns = make([]*vector.Vector, t.probeColumns+len(t.rows.Columns))
	}
	return m
}

// start finds the ids of a batch's rows, but for those to skip.
func (m *matcher) start(batch *vector.Batch, skip vector.Bitmap) {
	m.batch, m.keyColumns = batch, pick(m.keyColumns, batch.Columns, m.table.Probe.Keys[:m.keys])
	m.find(m.keyColumns, batch.Len)
	m.drop(skip)
	m.prefetch()
	if m.ranges == nil {
		return
	}
	for i, bound := range m.table.Bounds {
		v := batch.Columns[bound.Probe]
		m.dropNulls(v)
		m.least[i] = m.ranges.scales[i].words(m.least[i], v, &m.scaling)
		if bound.Strict {
			for row, word := range m.least[i] {
				m.least[i][row]++
				if word == math.MaxUint64 {
					m.ids[row] = absent
				}
			}
		}
	}
}

// prefetch starts to load the rows of the ids, if they are too many for the cache.
func (m *matcher) prefetch() {
	const cachedRows = 1 << 19
	if len(m.rows) <= cachedRows {
		return
	}
	kernel.Prefetch(m.starts, m.ids, 1)
	m.places = mem.Resize(m.places, len(m.ids))
	for row, id := range m.ids {
		m.places[row] = m.starts[min(int(id), len(m.starts)-1)]
	}
	kernel.Prefetch(m.rows, m.places, 1)
}

// spanOf is for a row whose id is not absent.
func (m *matcher) spanOf(row int) span {
	id := m.ids[row]
	if m.starts == nil {
		return span{id, id + 1}
	}
	s := span{m.starts[id], m.starts[id+1]}
	if m.ranges != nil {
		s.from = m.ranges.seek(s.from, s.to, m.least[0][row], &m.hints[id&uint32(len(m.hints)-1)])
	}
	return s
}

// take moves up to n of a row's candidates from s to dst.
func (m *matcher) take(dst []uint32, row int, s *span, n int) []uint32 {
	sieves := m.ranges != nil && len(m.ranges.tree) > 0
	for ; n > 0 && s.from < s.to; n-- {
		if sieves {
			s.from = m.ranges.next(s.from, s.to, m.least[1][row])
			if s.from == s.to {
				break
			}
		}
		if m.starts == nil {
			dst = append(dst, s.from)
		} else {
			dst = append(dst, m.rows[s.from])
		}
		s.from++
	}
	return dst
}

// extend makes the latest build rows of the pairs those of a probe row.
func (p *pairs) extend(row int) {
	for len(p.probe) < len(p.build) {
		p.probe = append(p.probe, uint32(row))
	}
}

// test drops the pairs for which the condition is not TRUE.
func (m *matcher) test() error {
	p := &m.pairs
	if m.tester == nil || len(p.probe) == 0 {
		return nil
	}
	m.joined.Len = len(p.probe)
	for i, column := range m.tested {
		if build := column - m.table.probeColumns; build >= 0 {
			m.joined.Columns[column] = m.buffers[i].Take(m.table.rows.Columns[build], p.build)
		} else {
			m.joined.Columns[column] = m.buffers[i].Take(m.batch.Columns[column], p.probe)
		}
	}
	kept, err := m.tester.Test(&m.joined)
	if err != nil {
		return err
	}
	n := 0
	for i := range kept.Ones() {
		p.probe[n], p.build[n] = p.probe[i], p.build[i]
		n++
	}
	p.probe, p.build = p.probe[:n], p.build[:n]
	return nil
}

// first returns each row's first match, or absent. If the index has no lists of rows because
// nothing needs them, any other number stands for a match.
func (m *matcher) first(ctx context.Context, batch *vector.Batch, skip vector.Bitmap) ([]uint32, error) {
	m.start(batch, skip)
	switch {
	case m.tester != nil:
		return m.ids, m.testInRounds(ctx)
	case m.starts != nil:
		for row, id := range m.ids {
			if id == absent {
				continue
			}
			if s := m.spanOf(row); s.from < s.to {
				m.ids[row] = m.rows[s.from]
			} else {
				m.ids[row] = absent
			}
		}
	}
	return m.ids, nil
}

// testInRounds replaces each id by the row's first match. In a round, every row that has none
// yet offers a few candidates, so that one with many does not have them all tested.
func (m *matcher) testInRounds(ctx context.Context) error {
	m.spans, m.active = mem.Resize(m.spans, len(m.ids)), m.active[:0]
	for row, id := range m.ids {
		if id != absent {
			m.spans[row], m.ids[row] = m.spanOf(row), absent
			m.active = append(m.active, uint32(row))
		}
	}
	for len(m.active) > 0 && ctx.Err() == nil {
		m.pairs.reset()
		quota := max(m.table.batchRows/len(m.active), 1)
		for _, row := range m.active {
			m.pairs.build = m.take(m.pairs.build, int(row), &m.spans[row], quota)
			m.pairs.extend(int(row))
		}
		if err := m.test(); err != nil {
			return err
		}
		for i := len(m.pairs.probe) - 1; i >= 0; i-- {
			m.ids[m.pairs.probe[i]] = m.pairs.build[i]
		}
		left := m.active[:0]
		for _, row := range m.active {
			if s := m.spans[row]; s.from < s.to && m.ids[row] == absent {
				left = append(left, row)
			}
		}
		m.active = left
	}
	return ctx.Err()
}
