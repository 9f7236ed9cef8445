package batches

import (
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

// Size returns about the bytes that a flat copy of the rows [from, to) takes.
func Size(columns []*vector.Vector, from, to int) (bytes int) {
	for _, v := range columns {
		if v != nil {
			bytes += sizeOf(v, from, to)
		}
	}
	return bytes
}

func sizeOf(v *vector.Vector, from, to int) (bytes int) {
	switch {
	case v.Dict != nil && v.Kind == vector.Bytes && v.Valid == nil:
		starts, ends := v.Dict.Values.Starts, v.Dict.Values.Ends
		for _, code := range v.Codes[from:to] {
			bytes += 4 + int(ends[code]-starts[code])
		}
	case v.Dict != nil && v.Kind.Width() == 0:
		for row := from; row < to; row++ {
			if code := int(v.Codes[row]); !v.IsNull(row) {
				bytes += sizeOf(&v.Dict.Values, code, code+1)
			}
		}
	case v.Kind == vector.Bytes && to-from > 64:
		_, ends := kernel.Sum(v.Ends[from:to])
		_, starts := kernel.Sum(v.Starts[from:to])
		bytes = 4*(to-from) + int(ends-starts)
	case v.Kind == vector.Bytes:
		for i, end := range v.Ends[from:to] {
			bytes += 4 + int(end-v.Starts[from+i])
		}
	case v.Kind == vector.List:
		starts, ends := v.Starts[from:to], v.Ends[from:to]
		for first, last := 0, 0; last < len(starts); last++ {
			if last+1 == len(starts) || starts[last+1] != ends[last] { // lists that follow each other are measured at once
				bytes, first = bytes+Size(v.Children, int(starts[first]), int(ends[last])), last+1
			}
		}
		bytes += 4 * len(starts)
	default:
		bytes = (to-from)*max(v.Kind.Width(), 1) + Size(v.Children, from, to)
	}
	return bytes
}

// CheckRows refuses rows so long that an operator cannot hold its copies of them. It
// looks only at short batches, since a scan gives long rows a few at a time.
func CheckRows(account *memory.Account, what string, batch *vector.Batch, copies int) error {
	const few = 8
	if batch.Len > few {
		return nil
	}
	return account.Check(what, int64(copies*Size(batch.Columns, 0, batch.Len)))
}
