// Package parquet writes results as Parquet files.
//
// Each packet of rows becomes one page of each leaf column. The worker that has filled
// the packet encodes and compresses its pages. Where values repeat, it only numbers them,
// and the output turns those numbers into the codes of its own dictionary. The pages wait
// in memory, compressed, until their row group is full.
package parquet

import (
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/mem"
)

// A row group ends at whichever comes first.
const (
	groupRows  = 1 << 20
	groupBytes = 32 << 20 // before encoding
)

const magic = "PAR1"

// Format is the [bridge.Format] of Parquet, with statistics and a page index. It is
// compressed with Snappy, unless [bridge.Compressed] chooses otherwise.
func Format(w io.Writer, schema *arrow.Schema) (bridge.Output, error) {
	if err := value.CheckDistinct(schema); err != nil {
		return nil, err
	}
	o := &output{w: w, schema: schema, footer: meta.FileMetaData{Version: 1, CreatedBy: "sluice"}}
	var err error
	if o.footer.Schema, o.leaves, err = describe(schema); err != nil {
		return nil, err
	}
	o.workspace, _ = workspaces.Get().(*workspace)
	if o.workspace == nil {
		o.workspace = new(workspace)
	}
	o.chunks, o.varied = mem.ExtendTo(o.chunks, len(o.leaves))[:len(o.leaves)], make([]atomic.Bool, len(o.leaves))
	limit := newDictionaryLimit()
	for i := range o.leaves {
		o.chunks[i].leaf, o.chunks[i].limit = &o.leaves[i], limit
		o.footer.ColumnOrders = append(o.footer.ColumnOrders, meta.ColumnOrder{Value: &meta.TypeDefinedOrder{}})
	}
	o.Compress(bridge.Snappy)
	return o, o.put([]byte(magic))
}

// A workspace is the memory of an output, which the next file of a folder takes over.
type workspace struct {
	pager  pager
	chunks []chunk // of the open row group
}

var workspaces sync.Pool

type output struct {
	w      io.Writer
	offset int64
	schema *arrow.Schema
	leaves []leaf
	codec  meta.CompressionCodec
	varied []atomic.Bool // for the encoders: the leaves that have outgrown a dictionary

	*workspace
	rows, bytes int // of the open row group

	footer      meta.FileMetaData
	indexes     []pageIndex // of the chunks in the footer
	footerBytes int         // the most that those take
}

// Compress serves [bridge.Compressed].
func (o *output) Compress(with bridge.Compression) bool {
	o.pager.mayDelta = with == bridge.Zstd
	switch with {
	case bridge.Uncompressed:
		o.codec, o.pager.compress = meta.Uncompressed, codec.AppendRaw
	case bridge.Snappy:
		o.codec, o.pager.compress = meta.Snappy, codec.AppendSnappy
	case bridge.Gzip:
		o.codec, o.pager.compress = meta.Gzip, codec.AppendGzip
	case bridge.Zstd:
		o.codec, o.pager.compress = meta.Zstd, codec.AppendZstdPage
	default:
		return false
	}
	return true
}

func (o *output) NewEncoder() bridge.Encoder {
	e := &encoder{copier: bridge.NewCopier(o.schema), fields: o.schema.Fields(), leaves: o.leaves, varied: o.varied}
	e.compress, e.mayDelta, e.limit = o.pager.compress, o.pager.mayDelta, newDictionaryLimit()
	e.found = make([]int, len(o.leaves))
	return e
}

func (o *output) Write(p *bridge.Packet) error {
	b := p.Body.(*body)
	if b.unsealed != nil { // by a caller other than bridge
		o.NewEncoder().(*encoder).Seal(p)
	}
	for i := 0; i < len(o.chunks) && b.err == nil; i++ {
		b.err = o.chunks[i].add(&b.pages[i], int64(o.rows), &o.pager)
	}
	o.rows += p.Rows
	o.bytes += b.rawBytes
	if b.err != nil || o.rows < groupRows && o.bytes < groupBytes {
		return b.err
	}
	return o.endGroup()
}

// Unwritten returns the most that the file grows by, if it ends after one more packet.
func (o *output) Unwritten(next *bridge.Packet) int {
	size := 64 + o.footerBytes
	for i := range o.chunks {
		c := &o.chunks[i]
		size += len(c.pages) + mostCompressed(len(c.entries)) + c.footerBytes() + next.Body.(*body).pages[i].mostBytes(c)
	}
	for _, element := range o.footer.Schema {
		size += 32 + len(element.Name)
	}
	return size
}

func (o *output) endGroup() error {
	if o.rows == 0 {
		return nil
	}
	group := meta.RowGroup{NumRows: int64(o.rows), FileOffset: o.offset, Ordinal: int16(len(o.footer.RowGroups))}
	for i := range o.chunks {
		c := &o.chunks[i]
		dictionary, described := c.finish(o.offset, &o.pager)
		if err := o.put(dictionary, c.pages); err != nil {
			return err
		}
		described.Codec = o.codec
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: described})
		group.TotalByteSize += described.TotalUncompressedSize
		o.indexes = append(o.indexes, c.index)
		o.footerBytes += c.footerBytes()
		c.reset()
	}
	o.footer.RowGroups = append(o.footer.RowGroups, group)
	o.footer.NumRows += group.NumRows
	o.rows, o.bytes = 0, 0
	return nil
}

func (o *output) Finish() error {
	if err := o.endGroup(); err != nil {
		return err
	} else if err := o.putIndexes(); err != nil {
		return err
	}
	workspaces.Put(o.workspace)
	o.workspace = nil
	_, length, err := o.putThrift(&o.footer)
	if err != nil {
		return err
	}
	return o.put(binary.LittleEndian.AppendUint32(nil, uint32(length)), []byte(magic))
}

func (o *output) putThrift(v any) (offset int64, length int32, _ error) {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
	if err != nil {
		return 0, 0, err
	}
	offset = o.offset
	return offset, int32(len(data)), o.put(data)
}

func (o *output) put(pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := o.w.Write(piece); err != nil {
			return err
		}
		o.offset += int64(len(piece))
	}
	return nil
}
