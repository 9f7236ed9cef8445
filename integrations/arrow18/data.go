package arrow18

import (
	arrow18 "github.com/apache/arrow-go/v18/arrow"
	array18 "github.com/apache/arrow-go/v18/arrow/array"
	arrow14 "github.com/apache/arrow/go/v14/arrow"
	array14 "github.com/apache/arrow/go/v14/arrow/array"
)

// The two directions mirror each other, since the versions share no type.

func recordTo14(schema *arrow14.Schema, record arrow18.RecordBatch) arrow14.Record {
	columns := make([]arrow14.Array, schema.NumFields())
	defer release(columns)
	for i, column := range record.Columns() {
		data := dataTo14(schema.Field(i).Type, column.Data())
		columns[i] = array14.MakeFromData(data)
		data.Release()
	}
	return array14.NewRecord(schema, columns, record.NumRows())
}

func dataTo14(t arrow14.DataType, from arrow18.ArrayData) *array14.Data {
	stored := t
	if extension, ok := t.(arrow14.ExtensionType); ok {
		stored = extension.StorageType()
	}
	buffers := borrow(from.Buffers(), buffer14)
	defer release(buffers)
	children := make([]arrow14.ArrayData, len(from.Children()))
	defer release(children)
	for i, child := range from.Children() {
		children[i] = dataTo14(stored.(arrow14.NestedType).Fields()[i].Type, child)
	}
	data := array14.NewData(t, from.Len(), buffers, children, from.NullN(), from.Offset())
	if coded, ok := stored.(*arrow14.DictionaryType); ok {
		entries := dataTo14(coded.ValueType, from.Dictionary())
		defer entries.Release()
		data.SetDictionary(entries)
	}
	return data
}

func recordTo18(schema *arrow18.Schema, record arrow14.Record) arrow18.RecordBatch {
	columns := make([]arrow18.Array, schema.NumFields())
	defer release(columns)
	for i, column := range record.Columns() {
		data := dataTo18(schema.Field(i).Type, column.Data())
		columns[i] = array18.MakeFromData(data)
		data.Release()
	}
	return array18.NewRecordBatch(schema, columns, record.NumRows())
}

func dataTo18(t arrow18.DataType, from arrow14.ArrayData) *array18.Data {
	stored := t
	if extension, ok := t.(arrow18.ExtensionType); ok {
		stored = extension.StorageType()
	}
	buffers := borrow(from.Buffers(), buffer18)
	defer release(buffers)
	children := make([]arrow18.ArrayData, len(from.Children()))
	defer release(children)
	for i, child := range from.Children() {
		children[i] = dataTo18(stored.(arrow18.NestedType).Fields()[i].Type, child)
	}
	data := array18.NewData(t, from.Len(), buffers, children, from.NullN(), from.Offset())
	if coded, ok := stored.(*arrow18.DictionaryType); ok {
		entries := dataTo18(coded.ValueType, from.Dictionary())
		defer entries.Release()
		data.SetDictionary(entries)
	}
	return data
}
