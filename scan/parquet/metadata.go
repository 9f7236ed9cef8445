package parquet

import (
	"strings"
	"sync"
	"weak"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/mem"
)

// These are the parts of the footer that sluice uses. The numbers of their fields are
// those of the format's Thrift definition.

type footer struct {
	Schema       []format.SchemaElement
	RowGroups    []rowGroup
	KeyValues    []format.KeyValue
	CreatedBy    string
	ColumnOrders []format.ColumnOrder
}

func (f *footer) read(r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 2:
			f.Schema = listOf(r, readElement)
		case 4:
			f.RowGroups = listOf(r, (*rowGroup).read)
		case 5:
			f.KeyValues = listOf(r, readKeyValue)
		case 6:
			f.CreatedBy = string(r.bytes())
		case 7:
			f.ColumnOrders = listOf(r, readOrder)
		}
	}, 2, 4)
}

func readKeyValue(pair *format.KeyValue, r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 1:
			pair.Key = string(r.bytes())
		case 2:
			pair.Value = mem.String(r.bytes()) // which may be long
		}
	}, 1)
}

// readOrder leaves an order nil if it is unknown. The others agree with the type's.
func readOrder(order *format.ColumnOrder, r *thriftReader) {
	const lastKnown = 3
	r.fields(func(number int) {
		if 1 <= number && number <= lastKnown {
			order.Value = &format.TypeDefinedOrder{}
		}
	})
}

func readElement(e *format.SchemaElement, r *thriftReader) {
	e.FieldID = -1
	r.fields(func(number int) {
		switch number {
		case 1:
			e.Type = optional[format.Type](r)
		case 2:
			e.TypeLength = optional[int32](r)
		case 3:
			e.RepetitionType = optional[format.FieldRepetitionType](r)
		case 4:
			e.Name = string(r.bytes())
		case 5:
			e.NumChildren = optional[int32](r)
		case 6:
			e.ConvertedType = optional[deprecated.ConvertedType](r)
		case 7:
			e.Scale = optional[int32](r)
		case 8:
			e.Precision = optional[int32](r)
		case 9:
			if id, ok := optional[int32](r).Get(); ok {
				e.FieldID = id
			}
		case 10:
			readAnnotation(&e.LogicalType, r)
		}
	}, 4)
}

func optional[T ~int32](r *thriftReader) (value thrift.Null[T]) {
	if r.kind == thrift.I32 {
		return thrift.New(T(r.int32()))
	}
	return value
}

// readAnnotation tells an unknown annotation from none, which the library does not.
func readAnnotation(t *format.LogicalType, r *thriftReader) {
	const text = "\x1c\x00\x00" // by far the most common, and worth sparing the library's reflection
	if r.kind != thrift.STRUCT {
		return
	}
	start := r.at
	if strings.HasPrefix(mem.String(r.data[start:]), text) {
		t.Value = &format.StringType{}
		return
	}
	r.decode(t)
	if t.Value == nil && r.at > start+1 {
		t.Value = &unknownType{}
	}
}

type rowGroup struct {
	Chunks []columnChunk
	Rows   int64
}

func (g *rowGroup) read(r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 1:
			g.Chunks = listOf(r, (*columnChunk).read)
		case 3:
			g.Rows = r.int64()
		}
	}, 1, 3)
}

type columnChunk struct {
	FilePath                             string
	Meta                                 chunkMeta
	OffsetIndexOffset, ColumnIndexOffset int64
	OffsetIndexLength, ColumnIndexLength int32
	Encrypted                            bool

	counted weak.Pointer[sync.Map] // see [file.countedPages]
}

func (c *columnChunk) read(r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 1:
			c.FilePath = string(r.bytes())
		case 3:
			c.Meta.read(r)
		case 4:
			c.OffsetIndexOffset = r.int64()
		case 5:
			c.OffsetIndexLength = r.int32()
		case 6:
			c.ColumnIndexOffset = r.int64()
		case 7:
			c.ColumnIndexLength = r.int32()
		case 8:
			c.Encrypted = r.kind == thrift.STRUCT
		}
	}, 3)
}

type chunkMeta struct {
	Physical                     format.Type
	Codec                        format.CompressionCodec
	Values, PlainSize, Size      int64
	DataOffset, DictionaryOffset int64
	Statistics                   statistics
	DataPages, CodedPages        int64 // both 0 if the writer does not say
	BloomOffset                  int64
	BloomLength                  int32
}

func (m *chunkMeta) read(r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 1:
			m.Physical = format.Type(r.int32())
		case 4:
			m.Codec = format.CompressionCodec(r.int32())
		case 5:
			m.Values = r.int64()
		case 6:
			m.PlainSize = r.int64()
		case 7:
			m.Size = r.int64()
		case 9:
			m.DataOffset = r.int64()
		case 11:
			m.DictionaryOffset = r.int64()
		case 12:
			m.Statistics.read(r)
		case 13:
			listOf(r, func(*struct{}, *thriftReader) { m.countPages(r) })
		case 14:
			m.BloomOffset = r.int64()
		case 15:
			m.BloomLength = r.int32()
		}
	}, 1, 4, 5, 9)
}

func (m *chunkMeta) countPages(r *thriftReader) {
	var kind, encoding, count int32
	r.fields(func(number int) {
		switch number {
		case 1:
			kind = r.int32()
		case 2:
			encoding = r.int32()
		case 3:
			count = max(r.int32(), 0)
		}
	})
	if format.PageType(kind) != format.DictionaryPage {
		m.DataPages += int64(count)
		if isCoded(format.Encoding(encoding)) {
			m.CodedPages += int64(count)
		}
	}
}

type statistics struct {
	SignedMax, SignedMin []byte
	Nulls                thrift.Null[int64]
	Max, Min             []byte
	ExactMax, ExactMin   bool
}

func (s *statistics) read(r *thriftReader) {
	r.fields(func(number int) {
		switch number {
		case 1:
			s.SignedMax = r.bytes()
		case 2:
			s.SignedMin = r.bytes()
		case 3:
			if r.kind == thrift.I64 {
				s.Nulls = thrift.New(r.int64())
			}
		case 5:
			s.Max = r.bytes()
		case 6:
			s.Min = r.bytes()
		case 7:
			s.ExactMax = r.kind == thrift.TRUE
		case 8:
			s.ExactMin = r.kind == thrift.TRUE
		}
	})
}

// lookup returns the value that the writer stored under key.
func (f *footer) lookup(key string) (value string, ok bool) {
	for _, pair := range f.KeyValues {
		if pair.Key == key {
			return pair.Value, true
		}
	}
	return "", false
}

// start returns the offset of the chunk's first page. Some writers give 0 as the
// offset of a page that does not exist.
func (m *chunkMeta) start() int64 {
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

// codedRows estimates how many of the chunk's rows lie in dictionary-encoded
// pages. Writers turn to plain pages once the dictionary is full.
func (m *chunkMeta) codedRows() int {
	if m.DataPages == 0 {
		return int(m.Values)
	}
	return int(float64(m.Values) * float64(m.CodedPages) / float64(m.DataPages))
}

func isCoded(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // old files use it
}
