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
	hints      *hints

	// By row, the places [from, to) of the index that are still to give its candidates.
	from, to []uint32
	pairs    pairs
	active   []uint32

	tester  *expr.Tester // nil if there is no condition
	tested  []int
	buffers []vector.Buffer
	joined  vector.Batch
}

// pairs are rows of a probe batch, each with a build row.
type pairs struct{ probe, build []uint32 }

func (p *pairs) reset() { p.probe, p.build = p.probe[:0], p.build[:0] }

func (t *table) newMatcher(x *index) *matcher {
	m := &matcher{finder: x.newFinder(t.NullsEqual), table: t}
	if x.ranges != nil {
		m.hints = new(hints)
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

// locate finds the places of the rows' candidates, for which it uses up the ids.
func (m *matcher) locate() {
	m.from, m.to = mem.Resize(m.from, len(m.ids)), mem.Resize(m.to, len(m.ids))
	if m.starts == nil {
		for row, id := range m.ids {
			m.from[row], m.to[row] = id, id+uint32(kernel.Bit(id != absent))
		}
		return
	}
	ids, none := m.ids, uint32(len(m.starts)-2)
	for row, id := range ids {
		ids[row] = min(id, none)
	}
	kernel.Gather(m.from, m.starts, ids)
	kernel.Gather(m.to, m.starts[1:], ids)
	if m.ranges != nil {
		m.ranges.seek(m.from, m.to, ids, m.least[0], m.hints)
	}
}

// take appends up to n places of a row's candidates to dst, and moves past them.
func (m *matcher) take(dst []uint32, row, n int) []uint32 {
	from, to := m.from[row], m.to[row]
	for sieves := m.sieves(); n > 0 && from < to; n-- {
		if sieves {
			if from = m.ranges.next(from, to, m.least[1][row]); from == to {
				break
			}
		}
		dst = append(dst, from)
		from++
	}
	m.from[row] = from
	return dst
}

// sieves reports whether a second bound rules out some places between a row's from and to.
func (m *matcher) sieves() bool { return m.ranges != nil && len(m.ranges.tree) > 0 }

// resolve replaces places by their build rows.
func (m *matcher) resolve(places []uint32) {
	if m.starts != nil {
		kernel.Gather(places, m.rows, places)
	}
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
		m.locate()
		ids, rows := m.ids, m.rows
		for row, from := range m.from {
			ids[row] = rows[min(int(from), len(rows)-1)] | -uint32(kernel.Bit(from == m.to[row]))
		}
	}
	return m.ids, nil
}

// testInRounds replaces each id by the row's first match. In a round, every row that has none
// yet offers a few candidates, so that one with many does not have them all tested.
func (m *matcher) testInRounds(ctx context.Context) error {
	m.locate()
	kernel.Fill(m.ids, absent)
	m.active = m.active[:0]
	for row, from := range m.from {
		if from < m.to[row] {
			m.active = append(m.active, uint32(row))
		}
	}
	for len(m.active) > 0 && ctx.Err() == nil {
		m.pairs.reset()
		quota := max(m.table.batchRows/len(m.active), 1)
		for _, row := range m.active {
			m.pairs.build = m.take(m.pairs.build, int(row), quota)
			m.pairs.extend(int(row))
		}
		m.resolve(m.pairs.build)
		if err := m.test(); err != nil {
			return err
		}
		for i := len(m.pairs.probe) - 1; i >= 0; i-- {
			m.ids[m.pairs.probe[i]] = m.pairs.build[i]
		}
		left := m.active[:0]
		for _, row := range m.active {
			if m.from[row] < m.to[row] && m.ids[row] == absent {
				left = append(left, row)
			}
		}
		m.active = left
	}
	return ctx.Err()
}
