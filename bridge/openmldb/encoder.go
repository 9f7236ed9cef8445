package openmldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

const (
	defaultPartBytes = 32 << 20
	minPartBytes     = 256
	// maxPartBytes leaves room for a frame's meta within the 64 MiB that brpc takes.
	maxPartBytes = 63 << 20
	// minLaneBytes is the least memory for which another partition is worked on.
	minLaneBytes = 4 << 20
)

// Options adjust an [Encoder]. The zero value suits most.
type Options struct {
	// PartBytes limits a part's message and attachment together; 0 means 32 MiB.
	PartBytes int
	// Memory is the bytes for rows, index entries and parts; 0 means no limit. Under a
	// limit, parts are smaller, and what does not fit waits in TempDir.
	Memory  int64
	TempDir string // "" means the system's
	// Workers is how many partitions Finish works on at once; 0 means one for each core.
	Workers int
	// Time gives the time of loading for each batch, which is also its rows' time in an
	// index without a ts column. Under a limit, rows may get that of a later batch. Nil
	// means the clock.
	Time func() time.Time
}

// Part is one BulkLoad request.
type Part struct {
	Partition int
	ID        int  // the part_id, which counts from 0 in each partition
	Rows      int  // in a data part
	Entries   int  // in an index part
	EOF       bool // whether this is the partition's last part, which holds nothing
	// Message is the BulkLoadRequest, and Attachment goes after it in the frame.
	Message, Attachment []byte
}

// Encoder turns batches into BulkLoad's parts, for a program that sends them itself.
// It keeps all rows until Finish, so that a bad one is found before any is sent.
//
// The program must see to it that the table is an empty and idle one in memory, without
// compression, clustered indexes or pre-aggregation. One goroutine uses it at a time.
type Encoder struct {
	*plan
	options Options
	schema  *arrow.Schema
	hold    hold
	ended   bool

	divider bridge.Encoder
	packet  bridge.Packet
	slicer  batches.Mover
}

var errEnded = errors.New("the encoder is finished or closed, or has failed")

// NewEncoder returns an encoder of batches with a schema whose names are exactly some of
// the table's. It refuses a table whose indexes would crash the tablet.
func NewEncoder(table Table, schema *arrow.Schema, options Options) (*Encoder, error) {
	schema = value.InVectors(schema)
	var names []string
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	partBytes := cmp.Or(options.PartBytes, defaultPartBytes)
	if partBytes < minPartBytes || partBytes > maxPartBytes || options.Memory < 0 {
		return nil, fmt.Errorf("a part takes from %d to %d bytes, and memory cannot be negative", minPartBytes, maxPartBytes)
	}
	p, err := newPlan(table, schema, names, partBytes)
	if err == nil {
		err = table.checkInnerIndexes()
	}
	if err != nil {
		return nil, err
	}
	return p.newEncoder(schema, options), nil
}

// newEncoder gives half of the memory to the hold, and leaves half for Finish.
func (p *plan) newEncoder(schema *arrow.Schema, options Options) *Encoder {
	e := &Encoder{plan: p, options: options, schema: schema, divider: p.newDivider()}
	e.hold.init(p.table.Partitions, (options.Memory+1)/2, options.TempDir)
	if options.Time == nil {
		e.options.Time = time.Now
	}
	return e
}

// Add takes the rows of a batch. If one does not fit the table, it returns a
// [*bridge.RowError] and takes none, and the encoder can go on.
func (e *Encoder) Add(batch *vector.Batch) error {
	if err := e.check(batch); err != nil {
		return err
	}
	e.packet.Reset()
	for from := 0; from < batch.Len; from += vector.BatchRows {
		if err := e.divider.Encode(&e.packet, e.slicer.Slice(batch, from, min(batch.Len-from, vector.BatchRows))); err != nil {
			if bad, ok := errors.AsType[*bridge.RowError](err); ok {
				bad.Row += int64(from)
			}
			return err
		}
	}
	return e.keep(&e.packet)
}

func (e *Encoder) check(batch *vector.Batch) error {
	if e.ended {
		return errEnded
	} else if len(batch.Columns) != e.schema.NumFields() {
		return fmt.Errorf("a batch has %d columns, and the schema %d", len(batch.Columns), e.schema.NumFields())
	}
	for i, v := range batch.Columns {
		if field := e.schema.Field(i); !arrow.TypeEqual(v.Type, field.Type) {
			return fmt.Errorf("column %q is of type %s in a batch, and of %s in the schema", field.Name, v.Type, field.Type)
		}
	}
	return nil
}

// keep takes the rows of a divider's packet.
func (e *Encoder) keep(p *bridge.Packet) error {
	if p.Rows == 0 {
		return nil
	}
	shares, now := p.Body.([]share), e.options.Time().UnixMilli()
	if now < 0 {
		return errors.New("the time of loading is before 1970")
	}
	for i := range shares {
		if err := e.hold.keep(i, &shares[i], now); err != nil {
			e.ended = true // other partitions have the rows
			return err
		}
		shares[i].trim()
	}
	return nil
}

// Finish calls send with every part. Calls for different partitions run at once. Each
// partition that has rows gets its data parts, its index parts and then eof, one after
// another. send must not keep a part, and should return once the leader has answered.
// The first error stops all partitions; no part is ever offered twice.
func (e *Encoder) Finish(ctx context.Context, send func(*Part) error) error {
	if e.ended {
		return errEnded
	}
	defer e.Close()
	if err := e.hold.sealAll(); err != nil {
		return err
	}
	lanes, memory := min(work.Threads(e.options.Workers), e.table.Partitions), e.options.Memory/2
	if e.options.Memory > 0 {
		lanes = int(max(min(int64(lanes), memory/minLaneBytes), 1))
		memory = max(memory/int64(lanes), 2)
	}
	var claimed atomic.Int64
	return work.Run(ctx, lanes, func(ctx context.Context, _ int) error {
		l := newLane(e, memory, send)
		for {
			partition := int(claimed.Add(1)) - 1
			if partition >= e.table.Partitions {
				return nil
			}
			if err := l.run(ctx, partition); err != nil {
				return err
			}
		}
	})
}

// Close drops the rows that wait, and their temporary file. Finish does so too.
func (e *Encoder) Close() {
	e.ended, e.hold.partitions = true, nil
	e.hold.file.Close()
}
