package sqljob

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Sent returns the schema and the columns of a packet, given those that are loaded.
func (j *Job) Sent(schema *arrow.Schema, columns []bridge.Column) (*arrow.Schema, []bridge.Column) {
	if !j.Edits.HasChanges() {
		return schema, columns
	}
	fields, columns := slices.Clone(schema.Fields()), slices.Clone(columns)
	for _, name := range []string{RowColumn, deletesColumn} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
		columns = append(columns, bridge.Column{Name: name, Type: "bigint"})
	}
	return arrow.NewSchema(fields, nil), columns
}

// Encoders returns a maker of encoders for the loader's rows, given one for those of [Job.Sent].
func (j *Job) Encoders(request bridge.Request, newEncoder func() bridge.Encoder) func() bridge.Encoder {
	if j.Edits.Part != nil {
		return func() bridge.Encoder {
			return &partEncoder{Encoder: newEncoder(), part: j.part, schema: request.Schema}
		}
	} else if !j.Edits.HasChanges() {
		return newEncoder
	}
	edits := j.Edits
	return func() bridge.Encoder {
		masked := make([]vector.Vector, request.Schema.NumFields())
		return &changeEncoder{Encoder: newEncoder(), request: request, edits: edits, lengths: j.lengths, masked: masked}
	}
}

// Deletes reports whether a row of a batch of changes, as [Job.Sent] describes it, deletes its key.
func Deletes(batch *vector.Batch, row int) bool {
	return vector.Values[int64](batch.Columns[len(batch.Columns)-1])[row] == 1
}

var errNoVersion = wording.New("cannot be a version for --newest-by")

// A changeEncoder numbers the rows. Of a deletion it keeps only the key and the version,
// so that no other value can make it a bad row.
type changeEncoder struct {
	bridge.Encoder
	request bridge.Request
	edits   edit.Request
	lengths *versionLengths

	flags, numbers, deletes vector.Buffer
	masked                  []vector.Vector
	valid                   vector.Bitmap
}

func (e *changeEncoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	if version := e.edits.Version; e.edits.HasVersion && batch.Columns[version].Nulls() > 0 {
		v, row := batch.Columns[version], 0
		for !v.IsNull(row) {
			row++
		}
		return bridge.NewRowError(e.request.Schema.Field(version).Name, v, row, errNoVersion)
	}
	if e.lengths != nil {
		if err := e.lengths.check(e.flags.Flatten(batch.Columns[e.edits.Version])); err != nil {
			return err
		}
	}
	numbers, deletes := e.numbers.Flat(arrow.PrimitiveTypes.Int64, batch.Len), e.deletes.Flat(arrow.PrimitiveTypes.Int64, batch.Len)
	for row := range batch.Len {
		vector.Values[int64](numbers)[row] = int64(p.Rows + row)
	}
	clear(vector.Values[int64](deletes))
	columns := slices.Clone(batch.Columns[:len(e.masked)])
	if e.edits.Deletes {
		e.mask(columns, e.flags.Flatten(batch.Columns[len(e.masked)]), vector.Values[int64](deletes))
	}
	return e.Encoder.Encode(p, &vector.Batch{Len: batch.Len, Columns: append(columns, numbers, deletes)})
}

// mask marks the rows whose flag is true as deletions, and puts NULLs in place of their values.
func (e *changeEncoder) mask(columns []*vector.Vector, flags *vector.Vector, deletes []int64) {
	if flags.Nulls() == flags.Len {
		return
	}
	words := len(flags.Bits())
	e.valid = slices.Grow(e.valid[:0], (1+len(columns))*words)[:(1+len(columns))*words]
	deleting := e.valid[len(columns)*words:]
	copy(deleting, flags.Bits())
	if flags.Valid != nil {
		deleting.And(deleting, flags.Valid)
	}
	for row := range deleting.Ones() {
		deletes[row] = 1
	}
	for i, v := range columns {
		if e.edits.HasVersion && i == e.edits.Version || slices.Contains(e.request.Key, i) {
			continue
		}
		valid := e.valid[i*words:][:words]
		valid.Not(deleting, v.Len)
		if v.Valid != nil {
			valid.And(valid, v.Valid)
		}
		if valid.Count() < v.Len {
			e.masked[i] = *v
			e.masked[i].Valid, columns[i] = valid, &e.masked[i]
		}
	}
}
