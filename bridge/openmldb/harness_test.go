package openmldb

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Fatalf("got %v, want a text with %q", got, part)
		}
	}
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.300s, want %.300s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func sameRows(t testing.TB, got, want []string) {
	t.Helper()
	same(t, "rows", strings.Join(got, "\n"), strings.Join(slices.Sorted(slices.Values(want)), "\n"))
}

func typeNamed(name string) Type {
	for t := range Type(len(types)) {
		if t.String() == name {
			return t
		}
	}
	return 0
}

func describe(t standin.Table) Table {
	table := Table{ID: uint32(t.ID), Partitions: t.Partitions, Segments: t.Segments}
	for _, c := range t.Columns {
		table.Columns = append(table.Columns, Column{c.Name, typeNamed(c.Type), c.NotNull, c.Default})
	}
	for _, index := range t.Indexes {
		table.Indexes = append(table.Indexes, Index{index.Key, index.Time, index.Deleted})
	}
	return table
}

func newClient(t testing.TB) *client {
	c := &client{timeout: time.Minute, idle: map[string][]*connection{}}
	t.Cleanup(c.hangUp)
	return c
}

// deliver sends an encoder's parts, and requires that none is over a limit.
func deliver(t testing.TB, e *Encoder, cluster *standin.Cluster, limit int) {
	t.Helper()
	c := newClient(t)
	must(t, e.Finish(t.Context(), func(p *Part) error {
		if size := len(p.Message) + len(p.Attachment); size > limit {
			return fmt.Errorf("a part has %d bytes, over the limit of %d", size, limit)
		}
		_, err := c.call(t.Context(), cluster.Tablets[p.Partition%2], bulkLoad, p.Message, p.Attachment)
		return err
	}))
	must(t, cluster.Check(int(e.table.ID)))
}

func recordOf(t testing.TB, fields []arrow.Field, rows string) arrow.Record {
	t.Helper()
	builder, decoder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), json.NewDecoder(strings.NewReader(rows))
	var objects []map[string]json.RawMessage
	must(t, decoder.Decode(&objects))
	for _, object := range objects {
		for i, field := range fields {
			text := cmp.Or(string(object[field.Name]), "null")
			if text == "null" {
				builder.Field(i).AppendNull()
			} else if ticks, ok := builder.Field(i).(*array.TimestampBuilder); ok {
				n, err := strconv.ParseInt(text, 10, 64)
				must(t, err)
				ticks.Append(arrow.Timestamp(n))
			} else {
				must(t, builder.Field(i).AppendValueFromString(strings.Trim(text, `"`)))
			}
		}
	}
	return builder.NewRecord()
}

func batchOf(t testing.TB, record arrow.Record) *vector.Batch {
	t.Helper()
	batch, err := vector.FromRecord(record)
	must(t, err)
	return batch
}

// cards is a table with two indexes, so that many rows go to two partitions.
func cards() standin.Table {
	return standin.Table{
		Database: "shop", Name: "cards", ID: 5, Partitions: 4,
		Columns: []standin.Column{{Name: "card", Type: "string"}, {Name: "n", Type: "int"}, {Name: "at", Type: "timestamp"}},
		Indexes: []standin.Index{{Key: []string{"card"}, Time: "at"}, {Key: []string{"n", "card"}}},
	}
}

// cardRows returns rows for that table, and how the stand-in prints them.
func cardRows(n int) (arrow.Record, []string) {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "card", Type: arrow.BinaryTypes.String}, {Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "at", Type: arrow.PrimitiveTypes.Int64},
	}, nil))
	var printed []string
	for i := range n {
		card, at := fmt.Sprint("c", i%23), int64(i*7919%101)
		b.Field(0).(*array.StringBuilder).Append(card)
		b.Field(1).(*array.Int64Builder).Append(int64(i))
		b.Field(2).(*array.Int64Builder).Append(at)
		printed = append(printed, fmt.Sprint(card, "|", i, "|", at))
	}
	return b.NewRecord(), printed
}

// A job is a load that can run again.
type job struct {
	*standin.Cluster
	bridge.Destination
	t      testing.TB
	record arrow.Record
	want   []string
	limits bridge.Limits
}

func newJob(t testing.TB, parameters string, rows int, tables ...standin.Table) *job {
	j := &job{Cluster: standin.Start(t, standin.Options{}, tables...), t: t}
	j.Destination = bridge.Destination{Table: "cards", Name: "job", ProgressDir: t.TempDir()}
	j.record, j.want = cardRows(rows)
	j.aim("openmldb://" + j.NameServer + "/shop?" + parameters)
	return j
}

func (j *job) aim(url string) {
	var err error
	j.Target, err = New(url)
	must(j.t, err)
}

func (j *job) source() bridge.Source {
	reader, err := array.NewRecordReader(j.record.Schema(), []arrow.Record{j.record})
	must(j.t, err)
	return bridge.FromStream(vector.FromReader(reader), j.limits)
}

func (j *job) run() (bridge.Report, error) {
	return bridge.Load(j.t.Context(), j.source(), j.Destination)
}

// finish runs the job, and requires every live index of a table to list the wanted rows.
func (j *job) finish(table standin.Table) bridge.Report {
	j.t.Helper()
	report, err := j.run()
	must(j.t, err)
	must(j.t, j.Check(table))
	for number, index := range table.Indexes {
		if !index.Deleted {
			sameRows(j.t, j.Rows(table.ID, number), j.want)
		}
	}
	return report
}

func (j *job) Check(table standin.Table) error { return j.Cluster.Check(table.ID) }

// failOnce injects a fault into the nth call that a test picks.
func (j *job) failOnce(nth int, picks func(standin.Call) bool, fault standin.Fault) {
	j.Inject(func(call standin.Call) standin.Fault {
		if picks(call) {
			nth--
			if nth == 0 {
				return fault
			}
		}
		return standin.Fault{}
	})
}
