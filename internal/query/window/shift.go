package window

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// mostShift bounds the rows that a shift goes, since each takes a pass over the marks.
const mostShift = 64

// shift returns how many rows ahead a call takes its value from, if it is a lag or a lead that needs no frames.
func (c *Call) shift() (rows int, ok bool) {
	switch {
	case c.Function != NthValue || c.IgnoreNulls || max(c.N, -c.N) > mostShift:
		return 0, false
	case c.N < 0:
		return c.N, c.Start.Unit == Unbounded && c.End == Bound[int]{Unit: Rows, Offset: -1}
	default:
		return c.N, c.End.Unit == Unbounded && c.Start == Bound[int]{Unit: Rows, Offset: 1}
	}
}

// shifted gives each row the value that lies some rows ahead, unless a partition starts between the two.
func (f *function) shifted(rows *neighbours, shift int) (*vector.Vector, error) {
	n := rows.batch.Len
	rows.partitions.unbroken(&f.found, &f.crossed, rows.first, n, shift)
	from := min(max(rows.first+shift, 0), rows.rows)
	to := min(max(rows.first+shift+n, 0), rows.rows)
	before := min(max(from-rows.first-shift, 0), n)
	f.values.Reset(f.Type)
	if err := f.pad(before); err != nil {
		return nil, err
	}
	if err := f.pager.copyTo(&f.values, f.Args[0], from, to); err != nil {
		return nil, err
	}
	if err := f.pad(n - f.values.Len()); err != nil {
		return nil, err
	}
	if len(f.Args) == 1 {
		out := f.out.Slice(f.values.Vector(), 0, n)
		if out.Valid != nil {
			f.found.And(f.found, out.Valid)
		}
		out.Valid = f.found
		return out, nil
	}
	f.choices = mem.Resize(f.choices, n)
	for i := range f.choices {
		f.choices[i] = uint32(i + n*int(kernel.Bit(!f.found.Get(i))))
	}
	return f.chooseOrDefault(rows)
}

// pad adds NULLs for rows that lie outside the table.
func (f *function) pad(rows int) error {
	if rows == 0 {
		return nil
	}
	return f.values.Append(f.out.Nulls(f.Type, rows))
}
