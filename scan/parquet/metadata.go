package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of the footer that sluice uses. They stand in for the full
// structures of package format, which take longer to decode and cannot tell an
// absent null count from zero.

type footer struct {
	Schema       thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	RowGroups    thrift.Slice[rowGroup]             `thrift:"4,required"`
	KeyValues    thrift.Slice[format.KeyValue]      `thrift:"5,optional"`
	CreatedBy    string                             `thrift:"6,optional"`
	ColumnOrders thrift.Slice[format.ColumnOrder]   `thrift:"7,optional"`
}

type rowGroup struct {
	Chunks thrift.Slice[columnChunk] `thrift:"1,required"`
	Rows   int64                     `thrift:"3,required"`
}

type columnChunk struct {
	FilePath          string                      `thrift:"1,optional"`
	Meta              chunkMeta                   `thrift:"3,required"`
	OffsetIndexOffset int64                       `thrift:"4,optional"`
	OffsetIndexLength int32                       `thrift:"5,optional"`
	ColumnIndexOffset int64                       `thrift:"6,optional"`
	ColumnIndexLength int32                       `thrift:"7,optional"`
	Crypto            format.ColumnCryptoMetaData `thrift:"8,optional"`
}

type chunkMeta struct {
	Physical         format.Type                            `thrift:"1,required"`
	Codec            format.CompressionCodec                `thrift:"4,required"`
	Values           int64                                  `thrift:"5,required"`
	PlainSize        int64                                  `thrift:"6,optional"`
	Size             int64                                  `thrift:"7,optional"`
	DataOffset       int64                                  `thrift:"9,required"`
	DictionaryOffset int64                                  `thrift:"11,optional"`
	Statistics       statistics                             `thrift:"12,optional"`
	PageCounts       thrift.Slice[format.PageEncodingStats] `thrift:"13,optional"`
	BloomOffset      int64                                  `thrift:"14,optional"`
	BloomLength      int32                                  `thrift:"15,optional"`
}

type statistics struct {
	SignedMax []byte             `thrift:"1,optional"`
	SignedMin []byte             `thrift:"2,optional"`
	Nulls     thrift.Null[int64] `thrift:"3,optional"`
	Max       []byte             `thrift:"5,optional"`
	Min       []byte             `thrift:"6,optional"`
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
	var coded, all float64
	for _, count := range m.PageCounts {
		if count.PageType != format.DictionaryPage && count.Count > 0 {
			all += float64(count.Count)
			if isCoded(count.Encoding) {
				coded += float64(count.Count)
			}
		}
	}
	if all == 0 {
		return int(m.Values)
	}
	return int(float64(m.Values) * coded / all)
}

func isCoded(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // old files use it
}
