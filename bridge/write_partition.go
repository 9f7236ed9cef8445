package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/vector"
)

// A partitioning divides a schema into the keys that name folders and the columns that files store.
type partitioning struct {
	keys       []partitionKey
	columns    []int // of stored
	stored     *arrow.Schema
	model      Output // which makes the encoders for all files
	isBounded  bool   // whether packets must keep to their limit
	checksLate bool   // whether bad rows are only found after the sort
}

type partitionKey struct {
	field  arrow.Field
	column int
	prefix []byte // the name, and "="
	text   format.Func
}

func newPartitioning(schema *arrow.Schema, files Files) (_ *partitioning, err error) {
	p := &partitioning{isBounded: files.MaxSize > 0}
	columns, err := hive.Columns(schema, files.PartitionBy)
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		field := schema.Field(column)
		prefix := append(hive.Escape(nil, []byte(field.Name)), '=')
		p.keys = append(p.keys, partitionKey{field, column, prefix, format.For(format.TypeOf(field))})
	}
	var fields []arrow.Field
	for column, field := range schema.Fields() {
		if !slices.Contains(columns, column) {
			p.columns, fields = append(p.columns, column), append(fields, field)
		}
	}
	p.stored = arrow.NewSchema(fields, nil)
	p.model, err = files.Format(io.Discard, p.stored)
	return p, err
}

func (p *partitioning) keyFields() (fields []arrow.Field) {
	for _, key := range p.keys {
		fields = append(fields, key.field)
	}
	return fields
}

// A partitionEncoder takes rows that are sorted by partition, and gives each packet those of one.
type partitionEncoder struct {
	*partitioning
	encoder          Encoder
	flat, slicer     batches.Mover
	values, rest     vector.Batch
	first, name, raw []byte
}

func (p *partitioning) newEncoder() Encoder {
	return &partitionEncoder{partitioning: p, encoder: p.model.NewEncoder()}
}

func (e *partitionEncoder) Seal(p *Packet) { sealPacket(e.encoder, p) }

func (e *partitionEncoder) Encode(p *Packet, batch *vector.Batch) (err error) {
	keys, rest := e.divide(batch)
	if e.first, err = e.appendPath(e.first[:0], keys, 0); err != nil {
		return err
	} else if p.Rows > 0 && p.partition != string(e.first) {
		return nil
	}
	p.partition = string(e.first)
	n := sort.Search(batch.Len, func(row int) bool {
		e.name, err = e.appendPath(e.name[:0], keys, row)
		return err != nil || !bytes.Equal(e.name, e.first)
	})
	for e.isBounded && n > 0 && p.Rows+n > 1 && p.Size()+batches.Size(rest.Columns, 0, n) > p.Limit {
		n /= 2
	}
	if n == 0 {
		return nil
	}
	return e.encoder.Encode(p, e.slicer.Slice(rest, 0, n))
}

// divide returns a batch's keys, flat, and its other columns.
func (e *partitionEncoder) divide(batch *vector.Batch) (keys []*vector.Vector, rest *vector.Batch) {
	e.values.Columns, e.rest.Columns, e.rest.Len = e.values.Columns[:0], e.rest.Columns[:0], batch.Len
	for _, key := range e.keys {
		e.values.Columns = append(e.values.Columns, batch.Columns[key.column])
	}
	for _, column := range e.columns {
		e.rest.Columns = append(e.rest.Columns, batch.Columns[column])
	}
	return e.flat.Flatten(e.values.Columns, batch.Len).Columns, &e.rest
}

// appendPath appends the folders of a row's partition.
func (e *partitionEncoder) appendPath(dst []byte, keys []*vector.Vector, row int) ([]byte, error) {
	for i, key := range e.keys {
		if i > 0 {
			dst = append(dst, '/')
		}
		start := len(dst)
		var err error
		dst, err = e.appendValue(append(dst, key.prefix...), key.text, keys[i], row)
		if size := len(dst) - start; err == nil && size > hive.MaxName {
			err = fmt.Errorf("makes a folder's name of %d bytes, and the limit is %d", size, hive.MaxName)
		}
		if err != nil {
			return dst, NewRowError(key.field.Name, keys[i], row, err)
		}
	}
	return dst, nil
}

func (e *partitionEncoder) appendValue(dst []byte, text format.Func, v *vector.Vector, row int) ([]byte, error) {
	if v.IsNull(row) {
		return append(dst, hive.Null...), nil
	}
	e.raw = text(e.raw[:0], v, row)
	switch raw := string(e.raw); {
	case raw == hive.Null:
		return dst, errors.New("would be read back as NULL from a folder's name")
	case !utf8.ValidString(raw):
		return dst, value.ErrNotText
	case v.Kind != vector.Bytes && (raw == "-0.0" || raw == "-nan"): // which sort among 0 and NaN
		return append(dst, strings.TrimPrefix(raw, "-")...), nil
	default:
		return hive.Escape(dst, e.raw), nil
	}
}
