package scan

import (
	"slices"
	"sync"

	"github.com/sluice/sluice/expr"
)

// Indexes of scattered values rule out nothing, and cost TPC-H's query 6 on ORC a
// twentieth of its time. After so many rows in vain, only some groups try theirs.
const (
	patientRows = 1 << 21
	retryEvery  = 4
)

// A span is the rows [from, to) of a group.
type span struct{ from, to int64 }

// allRows stands, by its address, for the one span of a whole group. That saves memory
// where there are very many files.
var allRows []span

// An index is what a file knows about one column of a group, for judging its rows
// from front to back.
type index struct {
	column int
	zones  []Zone // from the current one on; at first the group is one zone
	end    int64  // of the current zone
	paged  bool   // whether zones are the file's
	kept   bool   // whether a row of the current zone may match
	// mayHold asks the Bloom filter about the rows being judged, and reads it at its first call.
	mayHold func(value any) bool
}

// A pagePruner finds the rows of a group that may match.
type pagePruner struct {
	*scanner
	task    *task
	file    File
	indexes []*index
	rows    span // being judged
	err     error

	pages, pagesPruned int
}

// narrow returns the rows of a group that its page indexes and Bloom filters cannot
// rule out. It reads those once, and only if an open condition could gain.
func (s *scanner) narrow(t *task, file File) ([]span, error) {
	t.narrowing.Lock()
	defer t.narrowing.Unlock()
	if t.spans == &allRows {
		return []span{{0, t.Rows}}, nil
	} else if t.spans != nil {
		return *t.spans, nil
	}
	v := &pagePruner{scanner: s, task: t, file: file, rows: span{0, t.Rows}}
	if _, ok := file.(IndexedFile); ok && (s.inVain.Load() < patientRows || t.order%retryEvery == 0) {
		for _, column := range s.judged(t.source, t.open) {
			v.indexes = append(v.indexes, v.newIndex(column))
		}
	}
	spans := []span{v.rows}
	if len(v.indexes) > 0 {
		spans = v.sift()
		if v.err != nil {
			return nil, v.err
		}
		s.inVain.Add(t.Rows)
		if !slices.Equal(spans, []span{{0, t.Rows}}) {
			s.inVain.Store(0)
		}
		s.count(func(stats *Stats) { v.report(stats, spans) })
	}
	t.spans = &allRows
	if !slices.Equal(spans, []span{{0, t.Rows}}) {
		t.spans = new(spans)
	}
	return spans, nil
}

func (v *pagePruner) newIndex(column int) *index {
	t, c := v.task, v.table.columns[column]
	x := &index{column: column, zones: []Zone{{t.Rows, c.bounds(t.source, v.file, t.index)}}, end: t.Rows}
	if c.converts(t.source.layout.index) { // the filter has hashed other values
		return x
	}
	bloom := sync.OnceValue(func() func(from, to int64, value any) bool {
		test, err := v.file.(IndexedFile).Bloom(t.index, c.number(t.source, v.file))
		v.fail(column, err)
		if test == nil {
			x.mayHold = nil // which spares later zones the listing of values
		}
		return test
	})
	x.mayHold = func(value any) bool { return bloom() == nil || bloom()(v.rows.from, v.rows.to, value) }
	return x
}

func (v *pagePruner) fail(column int, err error) {
	if err != nil && v.err == nil {
		v.err = errorAt(v.task.source.entry.Path, v.locate(v.task, column), err)
	}
}

func (v *pagePruner) readZones(x *index) {
	t, c := v.task, v.table.columns[x.column]
	zones, err := zonesOf(v.file.(IndexedFile), t, c.number(t.source, v.file))
	v.fail(x.column, err)
	if zones == nil {
		return
	}
	x.zones, x.end, x.paged = make([]Zone, len(zones)), zones[0].Rows, true
	for i, zone := range zones {
		x.zones[i] = Zone{zone.Rows, c.convertBounds(t.source.layout.index, zone.Bounds)}
	}
	v.pages += len(zones)
}

// zonesOf returns nil unless the zones make up the task's rows.
func zonesOf(file IndexedFile, t *task, column int) ([]Zone, error) {
	zones, err := file.Zones(t.index, column)
	left := t.Rows
	for _, zone := range zones {
		if zone.Rows < 0 || zone.Rows > left {
			return nil, err
		}
		left -= zone.Rows
	}
	if left > 0 {
		return nil, err
	}
	return zones, err
}

// sift judges the whole group, and then each run of rows that lies in one zone of every column.
func (v *pagePruner) sift() (spans []span) {
	if !v.mayMatch() {
		return nil
	}
	for _, x := range v.indexes {
		v.readZones(x)
	}
	for v.rows.to = 0; v.rows.to < v.task.Rows; {
		v.rows = span{v.rows.to, v.task.Rows}
		for _, x := range v.indexes {
			v.rows.to = min(v.rows.to, x.end)
		}
		matches := v.rows.from < v.rows.to && v.mayMatch()
		if last := len(spans) - 1; matches && last >= 0 && spans[last].to == v.rows.from {
			spans[last].to = v.rows.to
		} else if matches {
			spans = append(spans, v.rows)
		}
		for _, x := range v.indexes {
			x.kept = x.kept || matches
			if x.end == v.rows.to {
				v.leaveZone(x)
			}
		}
	}
	return spans
}

func (v *pagePruner) leaveZone(x *index) {
	if x.paged && !x.kept {
		v.pagesPruned++
	}
	x.zones, x.kept = x.zones[1:], false
	if len(x.zones) > 0 {
		x.end += x.zones[0].Rows
	}
}

func (v *pagePruner) mayMatch() bool {
	for i, condition := range v.conditions {
		if v.task.open[i] && condition.Judge(v.bounds) == expr.KeepsNone {
			return false
		}
	}
	return true
}

func (v *pagePruner) bounds(column int) expr.Bounds {
	i := slices.IndexFunc(v.indexes, func(x *index) bool { return x.column == column })
	if i < 0 {
		return v.table.columns[column].bounds(v.task.source, nil, v.task.index)
	}
	bounds := v.indexes[i].zones[0].Bounds
	bounds.MayHold = v.indexes[i].mayHold
	return bounds
}

func (v *pagePruner) report(stats *Stats, spans []span) {
	stats.Pages, stats.PagesPruned = stats.Pages+v.pages, stats.PagesPruned+v.pagesPruned
	if len(spans) == 0 {
		v.task.ruleOut(stats)
		return
	}
	stats.RowsPruned += v.task.Rows
	for _, s := range spans {
		stats.RowsPruned -= s.to - s.from
	}
}
