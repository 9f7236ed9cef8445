package json

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/textfile"
)

const probes = 32

var errManyFields = fmt.Errorf("the sample has more than the limit of %d fields", maxFields)

// A sampler grows a tree of evidence from rows. Bad ones have no say, and are met again when they are read.
type sampler struct {
	walker
	root    *node
	good    int
	meter   *budget.Meter
	failure error // to fit in memory
}

func newSampler() *sampler { return &sampler{root: &node{evidence: &evidence{fields: new(int)}}} }

// sample returns the shape of the rows in the head, and of some further on in a local file of lines.
func sample(in *textfile.Input, form form, start, probeSize int, memory int64) (*arrow.StructType, error) {
	s := newSampler()
	s.meter = budget.Private(memory).NewMeter()
	text := in.Head[start:]
	var rows []span
	var at int
	var fault error
	switch {
	case form != lines:
		rows, at, fault = (&splitter{isArray: form == array}).split(nil, text, in.Whole)
	case in.Whole:
		rows = appendLines(nil, text)
	default:
		rows = appendLines(nil, wholeLines(text))
	}
	if len(rows) == 0 && fault == nil && !in.Whole && len(text) > textfile.MaxRowBytes {
		fault = fmt.Errorf("the row is longer than the limit of %d MiB", textfile.MaxRowBytes>>20)
	}
	s.take(text, rows)
	if form == lines && in.File != nil && !in.Whole {
		if err := s.probe(in.File, int64(start+len(wholeLines(text))), probeSize); err != nil {
			return nil, err
		}
	}
	if s.failure != nil {
		return nil, s.failure
	} else if s.good == 0 && len(rows) > 0 {
		at, fault = s.explain(text, rows[0])
	}
	switch e := s.root.evidence; {
	case e.overflows:
		return nil, errManyFields
	case fault != nil && len(e.members) == 0:
		return nil, fmt.Errorf("line %d: %w", 1+textfile.CountBreaks(in.Head[:start+at]), fault)
	default:
		return e.structShape(), nil
	}
}

// explain tells why a row is bad, and where. Its start may still name the columns.
func (s *sampler) explain(text []byte, row span) (at int, _ error) {
	s.index(text[:row.end], int(row.start))
	s.row(s.root, 0, row, 0)
	return s.walker.explain(row)
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

func (s *sampler) take(text []byte, rows []span) {
	for _, row := range rows {
		if err := s.reserve(s.meter, text[row.start:row.end]); err != nil {
			s.failure = err
			return
		}
		s.index(text[:row.end], int(row.start))
		if _, ok := s.row(nil, 0, row, 0); ok {
			s.row(s.root, 0, row, 0)
			s.good++
		}
	}
}

// probe takes lines evenly from a line's start up to the file's end, or all of them if that is no more.
func (s *sampler) probe(file scan.Seekable, from int64, size int) error {
	count, rest := int64(probes), file.Size()-from
	if rest <= int64(probes*size) {
		count, size = 1, int(rest)
	}
	buffer := make([]byte, size)
	for i := int64(1); i <= count && size > 0; i++ {
		if err := scan.ReadAt(file, buffer, from+(rest-int64(size))*i/count); err != nil {
			return err
		}
		text := buffer
		if count > 1 {
			_, text, _ = bytes.Cut(text, []byte{'\n'})
		}
		s.take(text, appendLines(nil, text)) // of which a cut one is bad
	}
	return nil
}
