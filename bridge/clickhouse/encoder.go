package clickhouse

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// NewEncoder returns an encoder of batches with the given schema. The Body of each packet
// is an [io.WriterTo] that writes one block, for INSERT … FORMAT Native.
//
// columns has the table's column for each of the schema's, with its type as
// system.columns has it, such as "LowCardinality(String)". Nil stands for the columns
// that --create makes. A DateTime that names no zone is taken to be in UTC.
func NewEncoder(schema *arrow.Schema, columns []bridge.Column) (bridge.Encoder, error) {
	fields := slices.Clone(value.InVectors(schema).Fields())
	for i, field := range schema.Fields() {
		if field.Type.ID() == arrow.NULL { // which any column takes
			fields[i] = field
		}
	}
	schema = arrow.NewSchema(fields, nil)
	if columns == nil {
		columns = ownColumns(schema, func(string) bool { return true })
	}
	return newEncoder(schema, columns, "UTC")
}

func ownColumns(schema *arrow.Schema, has func(typeName string) bool) (columns []bridge.Column) {
	for _, field := range schema.Fields() {
		columns = append(columns, bridge.Column{Name: field.Name, Type: ownType(field, has)})
	}
	return columns
}

// An encoder never changes, since all that it fills is in the packet.
type encoder struct {
	fields  []arrow.Field
	columns []bridge.Column
	zone    string // the server's
}

func newEncoder(schema *arrow.Schema, columns []bridge.Column, zone string) (bridge.Encoder, error) {
	if len(columns) != schema.NumFields() || len(columns) == 0 {
		return nil, fmt.Errorf("cannot encode %d columns for %d", schema.NumFields(), len(columns))
	}
	e := &encoder{schema.Fields(), columns, zone}
	var refusals []string
	for i, write := range e.newBlock().writers {
		if write == nil {
			refusals = append(refusals, refusal(e.fields[i], columns[i].Type))
		}
	}
	if refusals != nil {
		return nil, errors.New(strings.Join(refusals, ". Also, "))
	}
	return e, nil
}

func refusal(from arrow.Field, to string) string {
	advice := "; cast it in the query, or leave it out with * EXCLUDE"
	if value.IsNumeric(from.Type) && strings.HasPrefix(parseType(to).values().name, "Date") {
		advice = "; convert it in the query, as to_timestamp(x) does Unix seconds, and strptime(x::text, '%Y%m%d')::date 20240102"
	}
	return value.Inconvertible(from, format.Printable(to)).Error() + advice
}

func (e *encoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	b, ok := p.Body.(*block)
	if !ok || b.encoder != e {
		b = e.newBlock()
		p.Body = b
	}
	if p.Rows == 0 {
		b.reset()
	}
	for i, v := range batch.Columns {
		if bad := b.writers[i](v); bad != nil {
			b.undo()
			return bridge.NewRowError(e.fields[i].Name, v, bad.row, bad.cause)
		}
	}
	for _, d := range b.dictionaries {
		if err := d.commit(); err != nil {
			return err
		}
	}
	p.Rows += batch.Len
	p.BodyBytes = b.commit(p.Rows)
	return nil
}

// A block is the body of a packet. Native has each column in one piece, so a block is a
// row of streams that all grow with each batch, and are sent one after another. With
// the rows (7, ['a']) and (NULL, ['bc', 'd']) they are:
//
//	head                     2 columns, 2 rows
//	n Nullable(Int8)         its name and type
//	  which are NULL         0 1
//	  values                 7 0
//	tags Array(String)       its name and type
//	  where each ends        1 3, in 64 bits
//	  items                  1 a 2 b c 1 d
type block struct {
	*encoder
	streams      []*stream // the first is the head
	writers      []writer  // for each column; nil if it cannot be converted
	dictionaries []*dictionary
}

type stream struct {
	data    []byte
	initial int // the bytes that a block without rows has
	kept    int // the bytes of the batches that had no bad row
}

// A writer appends a vector to the streams of a column, or of a part of one.
type writer func(v *vector.Vector) *fault

// A fault is a row that cannot be written.
type fault struct {
	row   int
	cause error
}

func (e *encoder) newBlock() *block {
	b := &block{encoder: e}
	b.newStream()
	for i, column := range e.columns {
		title, before := b.newStream(), len(b.dictionaries)
		b.writers = append(b.writers, b.writer(format.TypeOf(e.fields[i]), parseType(column.Type)))
		title.data = appendString(appendString(nil, []byte(column.Name)), []byte(column.Type))
		for range b.dictionaries[before:] { // however deep they lie
			title.data = binary.LittleEndian.AppendUint64(title.data, dictionaryVersion)
		}
		title.initial = len(title.data)
	}
	return b
}

func (b *block) newStream() *stream {
	s := new(stream)
	b.streams = append(b.streams, s)
	return s
}

func (b *block) reset() {
	for _, s := range b.streams {
		s.kept = s.initial
	}
	b.undo()
	for _, d := range b.dictionaries {
		d.reset()
	}
}

// undo drops what was written of a batch.
func (b *block) undo() {
	for _, s := range b.streams {
		s.data = s.data[:s.kept]
	}
}

func (b *block) commit(rows int) (size int) {
	head := b.streams[0]
	head.data = binary.AppendUvarint(binary.AppendUvarint(head.data[:0], uint64(len(b.columns))), uint64(rows))
	for _, s := range b.streams {
		s.kept = len(s.data)
		size += s.kept
	}
	return size
}

func (b *block) pieces() (pieces net.Buffers) {
	for _, s := range b.streams {
		pieces = append(pieces, s.data)
	}
	return pieces
}

func (b *block) WriteTo(w io.Writer) (int64, error) {
	pieces := b.pieces()
	return pieces.WriteTo(w)
}
