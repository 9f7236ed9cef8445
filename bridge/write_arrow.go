package bridge

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/nested"
	"github.com/sluice/sluice/vector"
)

// ArrowStream is the [Format] of Arrow's IPC stream.
func ArrowStream(w io.Writer, schema *arrow.Schema) (Output, error) {
	return newArrowOutput(schema, func(options ...ipc.Option) recordWriter { return ipc.NewWriter(w, options...) })
}

// ArrowFile is the [Format] of Arrow's IPC file, also known as Feather. The
// writer need not be able to seek.
func ArrowFile(w io.Writer, schema *arrow.Schema) (Output, error) {
	return newArrowOutput(schema, func(options ...ipc.Option) recordWriter {
		writer, _ := ipc.NewFileWriter(&teller{w: w}, options...) // which only seeks
		return writer
	})
}

func newArrowOutput(schema *arrow.Schema, open func(...ipc.Option) recordWriter) (Output, error) {
	if err := checkDepth(schema); err != nil {
		return nil, err
	}
	schema = withoutUUIDs(schema)
	return &arrowOutput{schema: schema, open: open, writer: open(ipc.WithSchema(schema))}, nil
}

// checkDepth refuses what Arrow's writer cannot take, before any row is read.
func checkDepth(schema *arrow.Schema) error {
	const maxDepth = 63
	for _, field := range schema.Fields() {
		err := nested.CheckArrays(field.Type)
		if depth := nested.Depth(field.Type); err == nil && depth > maxDepth {
			err = fmt.Errorf("it is nested %d deep, and the limit for Arrow is %d", depth, maxDepth)
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return nil
}

// withoutUUIDs unmarks UUIDs, so that every reader of Arrow sees the same type.
func withoutUUIDs(schema *arrow.Schema) *arrow.Schema {
	var unmark func(arrow.Field) arrow.Field
	unmark = func(field arrow.Field) arrow.Field {
		if format.IsUUID(format.TypeOf(field)) {
			field.Metadata = arrow.Metadata{}
		}
		field.Type = nested.MapFields(field.Type, unmark)
		return field
	}
	fields, metadata := slices.Clone(schema.Fields()), schema.Metadata()
	for i, field := range fields {
		fields[i] = unmark(field)
	}
	return arrow.NewSchema(fields, &metadata)
}

// A teller serves Arrow's file writer, which seeks only to learn its position.
type teller struct {
	w  io.Writer
	at int64
}

func (t *teller) Write(b []byte) (int, error) {
	n, err := t.w.Write(b)
	t.at += int64(n)
	return n, err
}

func (t *teller) Seek(int64, int) (int64, error) { return t.at, nil }

type recordWriter interface {
	Write(arrow.Record) error
	Close() error
}

type arrowOutput struct {
	schema  *arrow.Schema
	open    func(...ipc.Option) recordWriter
	writer  recordWriter
	records int
	// pending gathers the packets of parts with few rows into one record.
	pending Packet
}

func (o *arrowOutput) NewEncoder() Encoder { return newCopier(o.schema, true) }

// Compress serves [Compressed].
func (o *arrowOutput) Compress(with Compression) bool {
	if with == Zstd {
		o.writer = o.open(ipc.WithSchema(o.schema), ipc.WithZstd())
	}
	return with == Zstd || with == Uncompressed
}

// Unwritten implements [holder]. The schema is written at each end of a file.
func (o *arrowOutput) Unwritten(next *Packet) int {
	const perField, perRecord = 512, 24
	size := 512 + o.pending.Size() + next.Size() + perRecord*o.records
	var add func(arrow.Field) arrow.Field
	add = func(field arrow.Field) arrow.Field {
		size += perField + 2*len(field.Name)
		nested.MapFields(field.Type, add)
		return field
	}
	for _, field := range o.schema.Fields() {
		add(field)
	}
	return size
}

func (o *arrowOutput) Write(p *Packet) error {
	const small = outputPacketBytes / 16
	if p.Size() >= small || o.pending.Size() >= outputPacketBytes {
		if err := o.write(&o.pending); err != nil {
			return err
		}
		o.pending.Reset()
	}
	if p.Size() >= small {
		return o.write(p)
	}
	return o.gather(p)
}

func (o *arrowOutput) gather(p *Packet) error {
	if o.pending.Body == nil {
		o.pending.Body = make([]vector.Builder, o.schema.NumFields())
	}
	from, to := p.Body.([]vector.Builder), o.pending.Body.([]vector.Builder)
	for i := range from {
		v := from[i].Vector()
		if o.pending.Rows == 0 {
			to[i].Reset(v.Type)
		}
		if err := to[i].Append(v); err != nil {
			return err
		}
	}
	o.pending.Rows += p.Rows
	o.pending.BodyBytes += p.BodyBytes
	return nil
}

func (o *arrowOutput) write(p *Packet) error {
	if p.Rows == 0 {
		return nil
	}
	record, err := batchOf(p, o.schema).ToRecord(o.schema)
	if err != nil {
		return err
	}
	defer record.Release()
	o.records++
	return o.writer.Write(record)
}

func (o *arrowOutput) Finish() error {
	if err := o.write(&o.pending); err != nil {
		return err
	}
	return o.writer.Close()
}
