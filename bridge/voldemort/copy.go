package voldemort

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/vector"
)

// A rowCopy keeps all of a job's rows in a temporary file, for as long as the run lasts.
type rowCopy struct {
	file   spill.File
	types  []arrow.DataType
	pieces []piece
}

// A piece is a batch in the file, or else a row that the source could not make.
type piece struct {
	before int64 // the rows of the earlier pieces
	rows   spill.Block
	marks  spill.Block // set before the loader gets the rows; zero if all marks are
	bad    *vector.BadRow
}

func (c *rowCopy) keepMarks(w *spill.Writer, p *piece, marks []int64) (err error) {
	if slices.ContainsFunc(marks, func(mark int64) bool { return mark != 0 }) {
		p.marks, err = w.Write(&c.file, &vector.Batch{Len: len(marks), Columns: []*vector.Vector{vectorOf(marks)}})
	}
	return err
}

// A copyReader reads pieces for one goroutine.
type copyReader struct {
	*rowCopy
	rowReader, markReader spill.Reader
	marks                 []int64
}

// read returns a piece's rows and marks, which are the caller's until the next call.
func (r *copyReader) read(p *piece) (*vector.Batch, []int64, error) {
	batch, err := r.rowReader.Read(&r.file, p.rows, r.types)
	if err != nil {
		return nil, nil, err
	}
	r.marks = mem.Resize(r.marks, batch.Len)
	clear(r.marks)
	if p.marks != (spill.Block{}) {
		kept, err := r.markReader.Read(&r.file, p.marks, []arrow.DataType{markField.Type})
		if err != nil {
			return nil, nil, err
		}
		copy(r.marks, vector.Values[int64](kept.Columns[0]))
	}
	return batch, r.marks, nil
}
