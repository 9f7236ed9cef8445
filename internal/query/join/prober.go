package join

import (
	"context"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A tally is what is known of some rows so far: which have a match, and which may have one, as IN has it.
type tally struct{ matched, unknown vector.Bitmap }

func (t *tally) reset(n int) { t.matched, t.unknown = zeros(t.matched, n), zeros(t.unknown, n) }

// A prober joins probe batches with a table, for one goroutine.
type prober struct {
	*table
	output
	matcher                 *matcher
	nullMatcher, allMatcher *matcher // for a correlated IN
	// isLast says that the probe rows meet no later table, so that one without a match has none at all.
	isLast bool

	batch *vector.Batch // nil once all its rows have been given
	tally *tally

	// Where a row may have many matches, those before row are done.
	row    int
	sorted []uint32 // the row's candidates, if the index has them in another order than is wanted
	given  int      // of those
	merged []uint32

	hits, skipped vector.Bitmap
	found         vector.Selection
	buildRows     []uint32
}

const unstarted = -1

func (t *table) newProber(isLast bool) *prober {
	p := &prober{table: t, output: newOutput(t.plan), matcher: t.newMatcher(t.index), isLast: isLast}
	if t.allItems != nil {
		p.nullMatcher, p.allMatcher = t.newMatcher(t.nullItems), t.newMatcher(t.allItems)
	}
	return p
}

// start takes a batch, with what earlier tables have shown of its rows.
func (p *prober) start(batch *vector.Batch, tally *tally) {
	p.batch, p.tally, p.row = batch, tally, unstarted
	p.sorted, p.given = p.sorted[:0], 0
}

// next returns more rows of the result, or nil when the batch has given all.
func (p *prober) next(ctx context.Context) (out *vector.Batch, err error) {
	for out == nil && p.batch != nil && err == nil {
		if p.index.starts == nil || p.Nearest || !p.Pairs && p.Build.Alone == None {
			out, err = p.joinFirst(ctx)
		} else if err = ctx.Err(); err == nil {
			out, err = p.joinAll()
		}
	}
	return out, err
}

// joinFirst is for rows that have one match at most, or of whose matches one suffices.
func (p *prober) joinFirst(ctx context.Context) (*vector.Batch, error) {
	batch, matched := p.batch, p.tally.matched
	p.batch = nil
	var skip vector.Bitmap
	if p.Nearest || !p.Pairs && p.Build.Alone == None {
		skip = matched
	}
	rows, err := p.matcher.first(ctx, batch, skip)
	if err != nil {
		return nil, err
	}
	p.hits = presence(p.hits, rows)
	p.found.Reset(p.hits, batch.Len)
	if p.found.Count < batch.Len && (p.Pairs || p.marks != nil) {
		p.buildRows = mem.Resize(p.buildRows, p.found.Count)
		batches.Pick(p.buildRows, rows, &p.found)
		rows = p.buildRows
	}
	before := matched.Count()
	matched.Or(matched, p.hits)
	if p.Single && p.Probe.Alone != None && matched.Count() < before+p.found.Count {
		return nil, ErrSecondMatch
	}
	if p.marks != nil {
		if err := p.mark(rows); err != nil {
			return nil, err
		}
	}
	if p.Pairs {
		return p.giveFirst(batch, rows), nil
	}
	if err := p.doubt(ctx, batch); err != nil || !p.isLast || p.Probe.Alone == None {
		return nil, err
	}
	return p.alone(FromProbe, batch, p.tally), nil
}

// giveFirst gives the found rows with their build rows, and in an outer join the unmatched ones.
func (p *prober) giveFirst(batch *vector.Batch, buildRows []uint32) *vector.Batch {
	if !p.isOuter() {
		return p.selected(batch, &p.found, p.rows, buildRows, nil)
	}
	p.skipped = p.skipped.Resize(batch.Len)
	p.skipped.Not(p.tally.matched, batch.Len)
	p.skipped.Or(p.skipped, p.hits)
	p.found.Reset(p.skipped, batch.Len)
	return p.selected(batch, &p.found, p.rows, buildRows, p.hits)
}

// isOuter reports whether probe rows without a match come among the pairs.
func (p *prober) isOuter() bool { return p.isLast && p.Pairs && p.Probe.Alone == Unmatched }

// joinAll gives the next pairs of rows that may have many matches.
func (p *prober) joinAll() (*vector.Batch, error) {
	m, batch := p.matcher, p.batch
	if p.row == unstarted {
		m.start(batch, nil)
		m.locate()
		p.row = 0
	}
	from := p.row
	p.listCandidates()
	if p.row == batch.Len {
		p.batch = nil
	}
	if err := m.test(); err != nil {
		return nil, err
	}
	if p.marks != nil {
		if err := p.mark(m.pairs.build); err != nil || !p.Pairs {
			return nil, err
		}
	}
	if p.Probe.Alone != None {
		for _, row := range m.pairs.probe {
			if p.Single && p.tally.matched.Get(int(row)) {
				return nil, ErrSecondMatch
			}
			p.tally.matched.Set(int(row))
		}
	}
	if p.isOuter() {
		return p.giveOuter(batch, from), nil
	}
	return p.taken(batch, m.pairs.probe, p.rows, m.pairs.build, nil), nil
}

// listCandidates pairs the next rows with their candidates, as many as make a batch.
func (p *prober) listCandidates() {
	const fewRows = 256 // in a batch, which may then be long ones
	m, room := p.matcher, p.batchRows
	if p.batch.Len <= fewRows {
		room = min(room, batchRows(p.batch))
	}
	if p.Ordered && m.ranges != nil || m.sieves() {
		p.listSearched(room)
	} else {
		p.listWhole(room)
	}
}

// listWhole is for rows whose candidates are all their places, in that order.
func (p *prober) listWhole(room int) {
	const ahead = 4 // pairs that are written whether or not they count, to spare short lists a branch
	m, row, n := p.matcher, p.row, 0
	probe, build := mem.Resize(m.pairs.probe, room+ahead), mem.Resize(m.pairs.build, room+ahead)
	least := int(kernel.Bit(p.isOuter()))    // that a row takes of the room
	marksKeys := !p.Pairs && m.tester == nil // so that all rows of a key are marked by one prober
	for froms, tos := m.from, m.to[:len(m.from)]; row < len(froms) && room > 0; row++ {
		from, to := froms[row], tos[row]
		if marksKeys && from < to && p.isMarked(m.rows[to-1]) {
			continue
		}
		count := min(int(to-from), room)
		for i := 0; i == 0 || i < count; i += ahead {
			rows, places, at := (*[ahead]uint32)(probe[n+i:]), (*[ahead]uint32)(build[n+i:]), from+uint32(i)
			rows[0], rows[1], rows[2], rows[3] = uint32(row), uint32(row), uint32(row), uint32(row)
			places[0], places[1], places[2], places[3] = at, at+1, at+2, at+3
		}
		n, room = n+count, room-max(count, least)
		if count < int(to-from) {
			froms[row] += uint32(count)
			break
		}
	}
	p.row, m.pairs = row, pairs{probe[:n], build[:n]}
	m.resolve(m.pairs.build)
}

// listSearched is for rows whose candidates have to be picked from their places, or put in order.
func (p *prober) listSearched(room int) {
	m := p.matcher
	m.pairs.reset()
	for ; p.row < p.batch.Len && room > 0; p.row++ {
		before := len(m.pairs.build)
		if p.Ordered {
			m.pairs.build = append(m.pairs.build, p.nextSorted(room)...)
		} else {
			m.pairs.build = m.take(m.pairs.build, p.row, room)
			m.resolve(m.pairs.build[before:])
		}
		m.pairs.extend(p.row)
		room -= max(len(m.pairs.build)-before, 1)
		if m.from[p.row] < m.to[p.row] || p.given < len(p.sorted) {
			return
		}
	}
}

// nextSorted returns up to n more of the row's candidates, in the build side's order.
func (p *prober) nextSorted(n int) []uint32 {
	if p.given == len(p.sorted) {
		p.sorted, p.given = p.matcher.take(p.sorted[:0], p.row, math.MaxInt), 0
		p.matcher.resolve(p.sorted)
		slices.Sort(p.sorted)
	}
	some := p.sorted[p.given:min(p.given+n, len(p.sorted))]
	p.given += len(some)
	return some
}

// giveOuter gives the pairs and, in their places, the rows from from on that have ended without a match.
func (p *prober) giveOuter(batch *vector.Batch, from int) *vector.Batch {
	pairs, rows := &p.matcher.pairs, p.merged[:0]
	p.hits = zeros(p.hits, len(pairs.probe)+p.row-from)
	addUnmatched := func(to int) {
		for ; from < to; from++ {
			if !p.tally.matched.Get(from) {
				rows = append(rows, uint32(from))
			}
		}
	}
	for _, row := range pairs.probe {
		addUnmatched(int(row))
		p.hits.Set(len(rows))
		rows = append(rows, row)
	}
	addUnmatched(p.row)
	p.merged = rows
	return p.taken(batch, rows, p.rows, pairs.build, p.hits.Resize(len(rows)))
}
