package vector_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// fakeReader frees each record when it moves on, as readers of files do.
type fakeReader struct {
	array.RecordReader
	schema  *arrow.Schema
	records []arrow.Record
	current arrow.Record
	err     error
}

func readerOf(records ...arrow.Record) *fakeReader {
	return &fakeReader{schema: records[0].Schema(), records: records}
}

func (r *fakeReader) Schema() *arrow.Schema { return r.schema }
func (r *fakeReader) Record() arrow.Record  { return r.current }
func (r *fakeReader) Err() error            { return r.err }

func (r *fakeReader) Next() bool {
	if r.current != nil {
		r.current.Release()
	}
	r.current = nil
	if len(r.records) > 0 {
		r.current, r.records = r.records[0], r.records[1:]
	}
	return r.current != nil
}

// counting returns records of the given lengths that number their rows, and those numbers.
func counting(allocator memory.Allocator, lengths ...int) (records []arrow.Record, numbers []int64) {
	builder := array.NewInt64Builder(allocator)
	defer builder.Release()
	for _, n := range lengths {
		for range n {
			builder.Append(int64(len(numbers)))
			numbers = append(numbers, int64(len(numbers)))
		}
		column := builder.NewArray()
		records = append(records, recordOf(column))
		column.Release()
	}
	return records, numbers
}

func TestWorkersReadEachRowOnceInNumberedParts(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	records, want := counting(allocator, 0, 5, 150_001, 0, vector.BatchRows, 1)
	stream := vector.FromReader(readerOf(records...))
	var mu sync.Mutex
	parts := map[int][]int64{}
	err := work.Run(t.Context(), 3, func(ctx context.Context, _ int) error {
		cursor := stream.Open()
		defer cursor.Close()
		for {
			part, ok, err := cursor.Claim(ctx)
			if !ok || err != nil {
				return err
			}
			if err := vector.DrainPart(ctx, cursor, func(b *vector.Batch) error {
				if b.Len == 0 || b.Len > vector.BatchRows {
					t.Errorf("a batch has %d rows", b.Len)
				}
				mu.Lock()
				defer mu.Unlock()
				parts[part] = append(parts[part], vector.Values[int64](b.Columns[0])...)
				return nil
			}); err != nil {
				return err
			}
		}
	})
	var got []int64
	for part := range len(parts) {
		got = append(got, parts[part]...)
	}
	if err != nil || len(parts) <= 4 || !slices.Equal(got, want) {
		t.Errorf("got %d rows in %d parts and %v, want %d rows, in order", len(got), len(parts), err, len(want))
	}
}

func TestCursorKeepsItsRecordWhileOthersMoveOn(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	records, _ := counting(allocator, 5, 5)
	stream := vector.FromReader(readerOf(records...))
	slow := stream.Open()
	if _, ok, err := slow.Claim(t.Context()); !ok {
		t.Fatal(err)
	}
	if err := vector.Drain(t.Context(), stream, ignore); err != nil || allocator.CurrentAlloc() == 0 {
		t.Errorf("got %v, with %d bytes alive, want no error and some bytes", err, allocator.CurrentAlloc())
	}
	slow.Close()
	allocator.AssertSize(t, 0)
}

func ignore(*vector.Batch) error { return nil }

func TestStreamOfDictionariesHasTheirValueType(t *testing.T) {
	stream := vector.FromReader(readerOf(recordOf(coded(parse(primitive.Int8, "[1,0]"), parse(text, `["a","b"]`)))))
	if got := stream.Schema().Field(0).Type; got != text {
		t.Errorf("the type is %s", got)
	}
	cursor := stream.Open()
	defer cursor.Close()
	if _, ok, err := cursor.Claim(t.Context()); !ok {
		t.Fatal(err)
	}
	holds(t, must(cursor.Next(t.Context())).Columns[0], []string{"b", "a"})
}

func TestRecordsMustMatchTheSchema(t *testing.T) {
	number, word := parse(primitive.Int64, "[1]"), parse(text, `["a"]`)
	for want, second := range map[string]arrow.Record{
		`column "b" is declared as utf8 but holds int64`: recordOf(number, number),
		"the schema has 2 columns but a record has 1":    recordOf(number),
		"the schema has 2 columns but a record has 3":    recordOf(number, word, word),
	} {
		err := vector.Drain(t.Context(), vector.FromReader(readerOf(recordOf(number, word), second)), ignore)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDrainReportsWhatStoppedIt(t *testing.T) {
	broken := errors.New("broken")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	drain := func(ctx context.Context, atEnd, ofVisit error) error {
		reader := readerOf(recordOf(parse(text, `["a"]`)))
		reader.err = atEnd
		return vector.Drain(ctx, vector.FromReader(reader), func(*vector.Batch) error { return ofVisit })
	}
	for name, c := range map[string]struct{ got, want error }{
		"the reader":  {drain(t.Context(), broken, nil), broken},
		"a plain end": {drain(t.Context(), io.EOF, nil), nil},
		"the visitor": {drain(t.Context(), nil, broken), broken},
		"the context": {drain(cancelled, nil, nil), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
