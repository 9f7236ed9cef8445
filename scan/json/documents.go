package json

import (
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
)

func init() { jsontype.NewDocuments = func() jsontype.Documents { return new(documents) } }

type documents struct{ chunk }

func (d *documents) split(text []byte, ends []int) {
	d.rows = d.rows[:0]
	start := 0
	for _, end := range ends {
		d.rows = append(d.rows, rowAt(text, start, end))
		start = end
	}
}

func (d *documents) Sample(text []byte, ends []int) (*arrow.StructType, error) {
	s := newSampler()
	d.split(text, ends)
	s.take(text, d.rows)
	switch {
	case s.root.evidence.overflows:
		return arrow.StructOf(), errManyFields
	case s.good == 0 && len(d.rows) > 0:
		_, fault := s.explain(text, d.rows[0])
		return arrow.StructOf(), ofDocument(fault)
	default:
		return s.root.evidence.structShape(), nil
	}
}

func (d *documents) Start(text []byte, ends []int, fault func(document int, cause error) error) {
	d.Rows = text
	d.split(text, ends)
	d.progress = progress{isWanted: d.request != nil, isRead: true}
	d.blame = func(row int, cause error) error { return fault(row, ofDocument(cause)) }
}

// ofDocument restates the faults that speak of files.
func ofDocument(fault error) error {
	switch {
	case errors.Is(fault, errCut):
		return errors.New("the JSON ends before its object does")
	case errors.Is(fault, textfile.ErrEncoding):
		return errors.New("the text is not UTF-8")
	default:
		return fault
	}
}
