package bench

import (
	"context"
	"encoding/binary"
	"flag"
	"runtime"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/vector"
)

var customerRows = flag.Int("customers", 30_000_000, "the number of rows for BenchmarkMaxPhone")

// BenchmarkMaxPhone finds each segment's greatest phone number: end to end, and with the
// aggregate alone. In memory, the row engine has packed rows, and sluice has Arrow records
// whose segments are dictionary codes, as in the file, or plain strings. The engine churn
// is sluice without pruning, and with a detour through rows between its scan and its aggregate.
func BenchmarkMaxPhone(b *testing.B) {
	path := kept(b, "customers", *customerRows, dataset.Customers)
	query, columns := dataset.MaxPhone(path), "SELECT C_MKTSEGMENT, C_PHONE "+dataset.From(path)
	want, err := answer.Rowwise(query, runtime.GOMAXPROCS(0))
	must(b, err)
	aggregate := func(b *testing.B, rows vector.Stream) int {
		grouped, err := agg.Group(rows, agg.Spec{Keys: []int{0}, Calls: []agg.Call{{Function: "max", Args: []int{1}, Name: want.Names[1]}}})
		must(b, err)
		got, err := answer.Records(b.Context(), bridge.Records(b.Context(), grouped, bridge.Limits{}))
		must(b, err)
		must(b, answer.Compare(got, want, answer.Freedom{AnyOrder: true}))
		return len(got.Rows)
	}

	b.Run("from=parquet", func(b *testing.B) {
		compare(b, query)
		everyPage := func(detour func(vector.Stream) vector.Stream) func(*testing.B) int {
			return func(b *testing.B) int {
				result := prepare(b, columns, sluice.NoPruning())
				defer result.Close()
				rows, err := result.Stream()
				must(b, err)
				return aggregate(b, detour(rows))
			}
		}
		timeEngine(b, "sluice"+onCPU+"/pruning=off", len(want.Rows), everyPage(func(s vector.Stream) vector.Stream { return s }))
		timeEngine(b, "churn"+onCPU, len(want.Rows), everyPage(func(s vector.Stream) vector.Stream { return churned{s} }))
	})

	b.Run("from=memory", func(b *testing.B) {
		records := loadRecords(b, columns)
		fromRecords := func(b *testing.B) int {
			reader, err := array.NewRecordReader(records[0].Schema(), records)
			must(b, err)
			defer reader.Release()
			return aggregate(b, vector.FromReader(reader))
		}
		timeEngine(b, "sluice"+onCPU+"/keys=plain", len(want.Rows), fromRecords)
		for i, record := range records {
			records[i] = withCodedKey(b, record)
		}
		timeEngine(b, "sluice"+onCPU+"/keys=coded", len(want.Rows), fromRecords)

		q := prepareRowwise(b, query)
		defer q.Close()
		must(b, q.Load())
		got, err := answer.Run(q, runtime.GOMAXPROCS(0))
		must(b, err)
		must(b, answer.Compare(got, want, answer.Freedom{AnyOrder: true}))
		timeEngine(b, "rowwise", len(want.Rows), func(b *testing.B) int {
			return runRowwise(b, q, func(row []rowwise.Value) rowwise.Value { return row[0] })
		})
	})
}

func loadRecords(b *testing.B, query string) (all []arrow.Record) {
	result := prepare(b, query)
	defer result.Close()
	records, err := result.Records(b.Context())
	must(b, err)
	defer records.Release()
	for records.Next() {
		records.Record().Retain()
		all = append(all, records.Record())
	}
	must(b, records.Err())
	return all
}

func withCodedKey(b *testing.B, record arrow.Record) arrow.Record {
	fields := record.Schema().Fields()
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: fields[0].Type}
	builder := array.NewDictionaryBuilder(memory.DefaultAllocator, coded)
	must(b, builder.AppendArray(record.Column(0)))
	schema := arrow.NewSchema([]arrow.Field{{Name: fields[0].Name, Type: coded}, fields[1]}, nil)
	return array.NewRecord(schema, []arrow.Array{builder.NewArray(), record.Column(1)}, record.NumRows())
}

// churned turns each batch of strings without NULLs into packed rows, and those back into
// columns. It stays in cache and allocates nothing, so it shows the least that this costs.
type churned struct{ vector.Stream }

func (s churned) Open() vector.Cursor {
	return &churnCursor{Cursor: s.Stream.Open(), columns: make([]churnColumn, s.Schema().NumFields())}
}

type churnCursor struct {
	vector.Cursor
	rows    []byte
	columns []churnColumn
	out     vector.Batch
}

type churnColumn struct {
	in      *vector.Vector
	text    []byte
	ends    []uint32
	buffers [2]vector.Buffer
}

func (c *churnCursor) Next(ctx context.Context) (*vector.Batch, error) {
	batch, err := c.Cursor.Next(ctx)
	if batch == nil || err != nil {
		return nil, err
	}
	for i := range c.columns {
		column := &c.columns[i]
		column.in, column.text, column.ends = column.buffers[0].Flatten(batch.Columns[i]), column.text[:0], append(column.ends[:0], 0)
	}
	c.rows = c.rows[:0]
	for row := range batch.Len {
		for i := range c.columns {
			text := c.columns[i].in.Bytes(row)
			c.rows = append(binary.LittleEndian.AppendUint32(c.rows, uint32(len(text))), text...)
		}
	}
	for rest := c.rows; len(rest) > 0; {
		for i := range c.columns {
			column, end := &c.columns[i], 4+binary.LittleEndian.Uint32(rest)
			column.text, rest = append(column.text, rest[4:end]...), rest[end:]
			column.ends = append(column.ends, uint32(len(column.text)))
		}
	}
	c.out.Len, c.out.Columns = batch.Len, c.out.Columns[:0]
	for i := range c.columns {
		column := &c.columns[i]
		v, offsets := column.buffers[1].Offsets(column.in.Type, batch.Len, column.text)
		copy(offsets, column.ends)
		c.out.Columns = append(c.out.Columns, v)
	}
	return &c.out, nil
}
