package orc

import (
	"errors"
	"fmt"
	"sync"
	"weak"

	"github.com/sluice/sluice/scan"
)

// Field numbers of a stripe's entry in the footer, of its own footer, and of the
// streams and encodings that that lists.
const (
	stripeOffset     = 1
	stripeIndexSize  = 2
	stripeDataSize   = 3
	stripeFooterSize = 4
	stripeRows       = 5

	layoutStreams   = 1
	layoutEncodings = 2
	layoutZone      = 3

	streamKind   = 1
	streamColumn = 2
	streamSize   = 3

	encodingKind           = 1
	encodingDictionarySize = 2
	encodingBloom          = 3
)

// The kinds of stream.
const (
	presentStream    = 0
	dataStream       = 1
	lengthStream     = 2
	dictionaryStream = 3
	secondaryStream  = 5
	indexStream      = 6
	bloomStream      = 7
	utf8BloomStream  = 8
)

type stripe struct {
	streams, footer extent
	mutex           sync.Mutex
	// The layout lasts while columns use it: those of all the stripes of a wide
	// file would take much memory.
	layout weak.Pointer[layout]
}

// layout is what a stripe's footer says.
type layout struct {
	columns []columnLayout // by node id
	zone    string         // the writer's time zone
}

type columnLayout struct {
	streams        [utf8BloomStream + 1]extent // empty where absent
	encoding       encoding
	dictionarySize uint64
	bloomEncoding  uint64
}

// encoding has a bit for the use of a dictionary and one for the version of runs.
type encoding uint64

const (
	dictionaryEncoded encoding = 1 << iota
	secondRunVersion
)

// parseStripes takes the file's count of rows as total, or 0 if it gives none.
func (f *file) parseStripes(entries [][]byte, body extent, stride, total uint64) error {
	f.stripes, f.groups = make([]stripe, len(entries)), make([]scan.Group, len(entries))
	var p parser
	var sum uint64
	for i, message := range entries {
		entry := p.record(message)
		rest := extent{0, body.end}
		_, hasStart := rest.cutFront(entry[stripeOffset].value)
		index, hasIndex := rest.cutFront(entry[stripeIndexSize].value)
		data, hasData := rest.cutFront(entry[stripeDataSize].value)
		footer, hasFooter := rest.cutFront(entry[stripeFooterSize].value)
		if !hasStart || !hasIndex || !hasData || !hasFooter {
			return fmt.Errorf("stripe %d lies outside the file", i)
		}
		rows := entry[stripeRows].value
		if rows > maxStripeRows {
			return fmt.Errorf("stripe %d has %d rows, over the limit of %d", i, rows, maxStripeRows)
		}
		f.stripes[i].streams, f.stripes[i].footer = extent{index.start, data.end}, footer
		f.groups[i].Rows = int64(rows)
		if index.size() > 0 && stride <= maxStripeRows {
			f.groups[i].Stride = int64(stride)
		}
		sum += rows
		if sum > maxFileRows {
			return fmt.Errorf("the stripes have more than the limit of %d rows", uint64(maxFileRows))
		}
	}
	if p.err == nil && total != 0 && total != sum {
		return fmt.Errorf("the file has %d rows but its stripes have %d", total, sum)
	}
	return p.err
}

// layoutOf reads a stripe's footer, unless it is still in memory.
func (f *file) layoutOf(group int) (*layout, error) {
	s := &f.stripes[group]
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l := s.layout.Value()
	if l != nil {
		return l, nil
	}
	message, err := f.readMessage(s.footer)
	if err == nil {
		l, err = parseLayout(message, s.streams, f.nodes)
	}
	if err != nil {
		return nil, fmt.Errorf("stripe footer: %w", err)
	}
	s.layout = weak.Make(l)
	return l, nil
}

// parseLayout shares out rest among the streams, which follow each other.
func parseLayout(message []byte, rest extent, nodes int) (*layout, error) {
	l := &layout{columns: make([]columnLayout, nodes)}
	var p parser
	encodings := 0
	for f := range p.fields(message) {
		switch f.number {
		case layoutStreams:
			entry := p.record(f.bytes)
			at, ok := rest.cutFront(entry[streamSize].value)
			column, kind := entry[streamColumn].value, entry[streamKind].value
			if !ok || column >= uint64(nodes) {
				return nil, errors.New("a stream lies outside the stripe or belongs to no column")
			}
			if kind <= utf8BloomStream {
				l.columns[column].streams[kind] = at
			}
		case layoutEncodings:
			if entry := p.record(f.bytes); encodings < nodes {
				l.columns[encodings].encoding = encoding(entry[encodingKind].value)
				l.columns[encodings].dictionarySize = entry[encodingDictionarySize].value
				l.columns[encodings].bloomEncoding = entry[encodingBloom].value
			}
			encodings++
		case layoutZone:
			l.zone = string(f.bytes)
		}
	}
	if p.err == nil && encodings < nodes {
		return nil, fmt.Errorf("it gives %d encodings for %d columns", encodings, nodes)
	}
	return l, p.err
}
