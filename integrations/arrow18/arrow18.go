// Package arrow18 converts records between Arrow v14, which sluice uses, and arrow-go
// v18, without copying their data. It is a module of its own, so that only those who
// need v18 download it.
//
// A converted record shares the buffers of the original and keeps them alive, so the
// two are released independently. Types that v14 lacks, which are string and binary
// views and decimals of 32 and 64 bits, are an error. An extension type that the other
// version has not registered becomes its storage type, with its name in the field's
// metadata.
package arrow18

import (
	"bytes"
	"fmt"

	arrow18 "github.com/apache/arrow-go/v18/arrow"
	array18 "github.com/apache/arrow-go/v18/arrow/array"
	ipc18 "github.com/apache/arrow-go/v18/arrow/ipc"
	arrow14 "github.com/apache/arrow/go/v14/arrow"
	array14 "github.com/apache/arrow/go/v14/arrow/array"
	ipc14 "github.com/apache/arrow/go/v14/arrow/ipc"
)

// To14 converts a record for sluice. The caller releases the result.
func To14(record arrow18.RecordBatch) (arrow14.Record, error) {
	schema, err := schemaTo14(record.Schema())
	if err != nil {
		return nil, err
	}
	return recordTo14(schema, record), nil
}

// To18 converts a record from sluice. The caller releases the result.
func To18(record arrow14.Record) (arrow18.RecordBatch, error) {
	schema, err := schemaTo18(record.Schema())
	if err != nil {
		return nil, err
	}
	return recordTo18(schema, record), nil
}

// ReaderTo14 converts each record of r, as for vector.FromReader. The caller releases
// both readers.
func ReaderTo14(r array18.RecordReader) (array14.RecordReader, error) {
	schema, err := schemaTo14(r.Schema())
	if err != nil {
		return nil, err
	}
	return newReader(r, schema, func() arrow14.Record { return recordTo14(schema, r.RecordBatch()) }), nil
}

// ReaderTo18 converts each record of r, such as Result.Records gives. The caller
// releases both readers.
func ReaderTo18(r array14.RecordReader) (array18.RecordReader, error) {
	schema, err := schemaTo18(r.Schema())
	if err != nil {
		return nil, err
	}
	return newReader(r, schema, func() arrow18.RecordBatch { return recordTo18(schema, r.Record()) }), nil
}

// Schemas cross as IPC streams without records, which both versions speak.

func schemaTo14(schema *arrow18.Schema) (*arrow14.Schema, error) {
	converted, err := throughIPC(schema)
	if err == nil {
		return converted, nil
	}
	for _, field := range schema.Fields() {
		if _, err := throughIPC(arrow18.NewSchema([]arrow18.Field{field}, nil)); err != nil {
			return nil, fmt.Errorf("column %q: Arrow v14 lacks the type %s: %w", field.Name, field.Type, err)
		}
	}
	return nil, err
}

func throughIPC(schema *arrow18.Schema) (*arrow14.Schema, error) {
	var stream bytes.Buffer
	if err := ipc18.NewWriter(&stream, ipc18.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	r, err := ipc14.NewReader(&stream)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema(), nil
}

func schemaTo18(schema *arrow14.Schema) (*arrow18.Schema, error) {
	var stream bytes.Buffer
	if err := ipc14.NewWriter(&stream, ipc14.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	r, err := ipc18.NewReader(&stream)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	return r.Schema(), nil
}
