// Package parquet writes results as Parquet files.
//
// Each packet of rows becomes one page in the chunk of each leaf column. The chunks
// wait in memory, compressed, until their row group is full.
package parquet

import (
	"context"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A row group ends at whichever comes first.
const (
	groupRows  = 1 << 20
	groupBytes = 32 << 20 // before encoding
)

const magic = "PAR1"

// Format is the [bridge.Format] of Parquet, compressed with Snappy.
func Format(w io.Writer, schema *arrow.Schema) (bridge.Output, error) {
	if err := value.CheckDistinct(schema); err != nil {
		return nil, err
	}
	o := &output{w: w, schema: schema, footer: meta.FileMetaData{Version: 1, CreatedBy: "sluice"}}
	var err error
	if o.footer.Schema, o.columns, err = describe(schema); err != nil {
		return nil, err
	}
	o.pagers = make([]pager, min(work.Threads(0), len(o.columns)))
	return o, o.put([]byte(magic))
}

type output struct {
	w      io.Writer
	offset int64
	schema *arrow.Schema
	footer meta.FileMetaData

	columns     [][]*chunk // the leaves of each
	pagers      []pager
	rows, bytes int // of the open row group
}

func (o *output) NewEncoder() bridge.Encoder {
	return encoder{bridge.NewCopier(o.schema), o.schema.Fields()}
}

// Write shares out the columns, not the rows, so that row groups need not end
// where the stream's parts do.
func (o *output) Write(p *bridge.Packet) error {
	builders := p.Body.([]vector.Builder)
	var claimed atomic.Int64
	err := work.Run(context.Background(), len(o.pagers), func(_ context.Context, worker int) error {
		for i := claimed.Add(1) - 1; i < int64(len(builders)); i = claimed.Add(1) - 1 {
			if err := o.pagers[worker].write(o.columns[i], builders[i].Vector()); err != nil {
				return err
			}
		}
		return nil
	})
	o.rows, o.bytes = o.rows+p.Rows, o.bytes+p.Size()
	if err != nil || o.rows < groupRows && o.bytes < groupBytes {
		return err
	}
	return o.endGroup()
}

func (o *output) endGroup() error {
	if o.rows == 0 {
		return nil
	}
	group := meta.RowGroup{NumRows: int64(o.rows), FileOffset: o.offset, Ordinal: int16(len(o.footer.RowGroups))}
	for _, leaves := range o.columns {
		for _, c := range leaves {
			dictionary, described, err := o.pagers[0].finish(c, o.offset)
			if err == nil {
				err = o.put(dictionary, c.pages)
			}
			if err != nil {
				return err
			}
			group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: described})
			group.TotalByteSize += described.TotalUncompressedSize
			c.reset()
		}
	}
	o.footer.RowGroups, o.footer.NumRows = append(o.footer.RowGroups, group), o.footer.NumRows+group.NumRows
	o.rows, o.bytes = 0, 0
	return nil
}

func (o *output) Finish() error {
	if err := o.endGroup(); err != nil {
		return err
	}
	for _, leaves := range o.columns {
		for range leaves {
			o.footer.ColumnOrders = append(o.footer.ColumnOrders, meta.ColumnOrder{Value: &meta.TypeDefinedOrder{}})
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &o.footer)
	if err != nil {
		return err
	}
	return o.put(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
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
