package arrow18

import "sync/atomic"

// counted is whatever either version keeps alive by references.
type counted interface {
	Retain()
	Release()
}

type source interface {
	counted
	Next() bool
	Err() error
}

// A reader is a RecordReader of one version over that of the other.
type reader[Schema any, Record counted] struct {
	source
	schema     Schema
	convert    func() Record // the source's current one
	record     Record
	hasRecord  bool
	references atomic.Int64
}

func newReader[Schema any, Record counted](from source, schema Schema, convert func() Record) *reader[Schema, Record] {
	r := &reader[Schema, Record]{source: from, schema: schema, convert: convert}
	from.Retain()
	r.Retain()
	return r
}

func (r *reader[Schema, Record]) Schema() Schema      { return r.schema }
func (r *reader[Schema, Record]) Record() Record      { return r.record }
func (r *reader[Schema, Record]) RecordBatch() Record { return r.record }
func (r *reader[Schema, Record]) Retain()             { r.references.Add(1) }

func (r *reader[Schema, Record]) Release() {
	if r.references.Add(-1) == 0 {
		r.drop()
		r.source.Release()
	}
}

func (r *reader[Schema, Record]) Next() bool {
	r.drop()
	if r.source.Next() {
		r.record, r.hasRecord = r.convert(), true
	}
	return r.hasRecord
}

func (r *reader[Schema, Record]) drop() {
	if r.hasRecord {
		r.record.Release()
	}
	var none Record
	r.record, r.hasRecord = none, false
}
