// Package ipc reads Arrow's IPC stream and file forms; the latter is also called Feather.
//
// It parses the metadata itself, since Arrow's reader trusts the sizes and offsets
// in it, and decodes every column. Here each record is a chunk, whose worker reads,
// decompresses and checks only the buffers of the columns that it is asked for.
package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/vector"
)

// Format is Arrow IPC.
var Format = scan.Format{
	Name: "Arrow",
	Recognize: func(head []byte) bool {
		return bytes.HasPrefix(head, []byte(fileMagic)) || bytes.HasPrefix(head, []byte(continuation))
	},
	OpenSequence: open,
}

const (
	fileMagic    = "ARROW1\x00\x00"
	continuation = "\xff\xff\xff\xff"
)

// The limits.
const (
	maxMetadata  = 64 << 20
	maxBuffer    = math.MaxInt32 // in bytes, once decompressed
	maxRows      = math.MaxInt32 // of an array
	maxUnbacked  = 1 << 24       // rows that take no bytes, as those of the null type do
	maxPipedFile = 256 << 20
	maxDepth     = 64
)

var errDamaged = errors.New("the metadata is damaged")

// The kinds of message.
const (
	schemaMessage = 1 + iota
	dictionaryMessage
	recordMessage
)

type sequence struct {
	input
	*fields
	schema *arrow.Schema
	// dictionaries is replaced rather than changed, since chunks refer to it.
	dictionaries map[int64]arrow.Array
	longestEntry int // the most bytes that a code has stood for
	records      int
	void         []bool                  // by column, once it is asked for
	budget       *budget.Reader          // of what the sequence itself holds
	meters       map[int64]*budget.Meter // of the dictionaries

	isFile  bool
	offsets []int64 // of a file's records that are left
	ended   bool
}

func open(r io.Reader, options scan.FileOptions) (scan.Sequence, error) {
	s := &sequence{dictionaries: map[int64]arrow.Array{}, meters: map[int64]*budget.Meter{}}
	s.budget = budget.Private(options.Memory)
	s.input = newInput(r, s.budget.NewMeter())
	head, err := s.peek(len(fileMagic))
	if err != nil {
		return nil, err
	}
	s.isFile = string(head) == fileMagic
	if s.isFile {
		err = s.readFooter(r, options)
	} else {
		err = s.readSchema(options)
	}
	if err != nil {
		return nil, err
	}
	s.schema = s.list()
	return s, nil
}

func (s *sequence) readSchema(options scan.FileOptions) error {
	m, err := s.message(nil)
	if err != nil {
		return err
	}
	if m.kind != schemaMessage {
		return errors.New("the stream does not start with a schema")
	}
	s.fields, err = parseSchema(m.header, options)
	return err
}

// readFooter does not count on a file holding a valid stream, which those of Polars
// and of Arrow's Go writer do not.
func (s *sequence) readFooter(r io.Reader, options scan.FileOptions) error {
	file, isSeekable := r.(scan.Seekable)
	if !isSeekable {
		data, err := s.readAll()
		if err != nil {
			return err
		}
		file = bytes.NewReader(data)
		s.input = input{file: file, meter: s.meter}
	}
	footer, err := footerOf(file)
	if err != nil {
		return err
	}
	if s.fields, err = parseSchema(footer.Table(1), options); err != nil {
		return err
	}
	dictionaries, records := blockOffsets(footer, 2), blockOffsets(footer, 3)
	if footer.Failed() {
		return errDamaged
	}
	s.offsets = records
	for _, offset := range dictionaries { // which may follow the records
		in := input{file: file, offset: offset}
		m, err := in.message(nil)
		if err == nil && m.kind != dictionaryMessage {
			err = errDamaged
		}
		if err == nil {
			err = s.addDictionary(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAll reads a file from a pipe.
func (s *sequence) readAll() ([]byte, error) {
	const step = 1 << 20
	var data bytes.Buffer
	for data.Len() <= maxPipedFile {
		if err := s.meter.Hold(&data, 2*data.Len(), "an Arrow file that is piped, and not in the stream form,"); err != nil {
			return nil, err
		}
		if _, err := io.CopyN(&data, s.stream, step); errors.Is(err, io.EOF) {
			return data.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("an Arrow file of over %d MiB cannot be piped, since its footer comes last; "+
		"name the file, or pipe the stream form", maxPipedFile>>20)
}

// ChunkSize implements [budget.Sized]. Damage is left for the reading to report.
func (s *sequence) ChunkSize() (most int64) {
	const few = 4
	if s.file == nil {
		return 0
	}
	in := input{file: s.file, offset: s.offset}
	for i := range few {
		if s.isFile && i < len(s.offsets) {
			in.offset = s.offsets[i]
		}
		m, err := in.message(nil)
		if err != nil || m.kind != recordMessage && m.kind != dictionaryMessage {
			break
		}
		var r record
		if m.kind == recordMessage && r.parse(m, m.header, s.columns) == nil {
			most = max(most, r.size(true))
		}
	}
	return most
}

func (s *sequence) Schema() *arrow.Schema { return s.schema }

func (*sequence) Close() {}

func (s *sequence) Next(used scan.Chunk) (scan.Chunk, error) {
	c, ok := used.(*chunk)
	if !ok {
		c = new(chunk)
	}
	m, err := s.nextRecord(c.message.memory)
	if err == nil && m.kind == recordMessage {
		err = c.reset(s, m)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("record %d: %w", s.records, err)
	case m.kind != recordMessage:
		return nil, nil
	}
	s.records++
	return c, nil
}

// nextRecord returns a message of no kind at the end.
func (s *sequence) nextRecord(memory []byte) (m message, err error) {
	if s.isFile {
		if len(s.offsets) == 0 {
			return message{}, nil
		}
		if err = s.skipTo(s.offsets[0]); err == nil {
			m, err = s.message(memory)
		}
		s.offsets = s.offsets[1:]
		if err == nil && m.kind != recordMessage {
			err = errDamaged
		}
		return m, err
	}
	for !s.ended && err == nil {
		switch m, err = s.message(memory); {
		case err != nil || m.kind == recordMessage:
			return m, err
		case m.kind == dictionaryMessage:
			err, memory = s.addDictionary(m), nil
		case !m.header.Exists():
			s.ended, err = true, s.checkEnd()
		default:
			err = errors.New("a message is neither a record nor a dictionary")
		}
	}
	return message{}, err
}

func (s *sequence) addDictionary(m message) (err error) {
	defer contain(&err)
	id, isDelta := m.header.Int(0, 8), m.header.Int(2, 1) != 0
	values := s.encoded[id]
	if values == nil {
		return fmt.Errorf("no column has dictionary %d", id)
	}
	if checkReadable(values.listedType()) != nil { // which is an error only if the column is read
		return nil
	}
	r := record{dictionaries: s.dictionaries, meter: s.dictionaryMeter(id, isDelta)}
	if err := r.parse(m, m.header.Table(1), []*field{values}); err != nil {
		return err
	}
	entries, err := r.column(0)
	if err == nil {
		err = s.measure(entries)
	}
	if old := s.dictionaries[id]; err == nil && isDelta && old != nil {
		entries, err = array.Concatenate([]arrow.Array{old, entries}, memory.NewGoAllocator())
	}
	if err != nil {
		return fmt.Errorf("dictionary %d: %w", id, err)
	}
	s.dictionaries = maps.Clone(s.dictionaries)
	s.dictionaries[id] = entries
	return nil
}

// measure notes the longest of a dictionary's entries, and checks what Concatenate would trust.
func (s *sequence) measure(entries arrow.Array) error {
	v, err := vector.FromArrow(entries)
	if err != nil || v.Kind.Width() > 0 {
		return err
	}
	columns := []*vector.Vector{v}
	for row := range v.Len {
		s.longestEntry = max(s.longestEntry, batches.Size(columns, row, row+1))
	}
	return nil
}

// dictionaryMeter returns the meter of a dictionary, which a new one starts afresh.
func (s *sequence) dictionaryMeter(id int64, isDelta bool) *budget.Meter {
	meter := s.meters[id]
	if meter == nil {
		meter = s.budget.NewMeter()
		s.meters[id] = meter
	}
	if !isDelta {
		meter.Reset()
	}
	return meter
}

// contain turns a panic, which is how Arrow's constructors refuse, into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the data is not valid Arrow: %v", cause)
	}
}
