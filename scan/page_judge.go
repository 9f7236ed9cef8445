package scan

import (
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// The bounds of scattered values settle nothing. After some pages in vain, only an odd
// batch asks.
const (
	patientPages = 8
	askEvery     = 64
)

// A pageJudge settles a condition about one column by the statistics that its pages bring,
// where those keep all of a page's rows or none.
type pageJudge struct {
	condition condition
	verdict   expr.Verdict
	until     int64 // the row at which the verdict ends
	inVain    int   // the times that a verdict was due, since the last that settled a page
	bits      vector.Bitmap
}

// verdicts returns a bit for each row of the batch, or nil if they have to be tested.
func (j *pageJudge) verdicts(c *cursor, slots []*slot) vector.Bitmap {
	if len(slots) != 1 || len(j.condition.judged) != 1 || !slots[0].isAsStored || c.request.NoPruning {
		return nil
	}
	column, ok := slots[0].column.(BoundedColumn)
	if ok && c.first >= j.until && c.rows.Columns[slots[0].index] == nil {
		j.ask(column, c.first)
	}
	if j.verdict == expr.KeepsSome || c.first+int64(c.n) > j.until {
		return nil
	}
	j.bits = j.bits.Resize(c.rows.Len)
	clear(j.bits)
	if j.verdict == expr.KeepsAll {
		j.bits.SetRange(0, c.rows.Len)
	}
	return j.bits
}

func (j *pageJudge) ask(column BoundedColumn, row int64) {
	j.inVain++
	if j.inVain > patientPages && j.inVain%askEvery != 0 {
		return
	}
	page := column.ZoneAt(row)
	j.verdict, j.until = j.condition.Judge(func(int) expr.Bounds { return page.Bounds }), row+page.Rows
	if j.verdict != expr.KeepsSome {
		j.inVain = 0
	}
}
