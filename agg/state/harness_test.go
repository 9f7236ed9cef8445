package state_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	handle   = state.Handle[int]
	operator = state.Operator[string, int, string]
)

var (
	plain       = state.Spec{Keys: []string{"key"}}
	watermarked = state.Spec{Keys: []string{"key"}, EventTime: "at", Delay: time.Second}
	byEvents    = state.Spec{Keys: []string{"key"}, EventTime: "at", Delay: time.Second, Timeouts: state.EventTime}
	errBroken   = errors.New("broken")
)

// byClock has processing-time timeouts, and a clock that reads *millis.
func byClock(millis *int64) state.Spec {
	return state.Spec{Keys: []string{"key"}, Timeouts: state.ProcessingTime, Now: func() time.Time { return ms(*millis) }}
}

func ms(n int64) time.Time { return time.UnixMilli(n).UTC() }

// column parses values, of which "null" is NULL.
func column(t arrow.DataType, values ...string) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	for _, value := range values {
		if value == "null" {
			b.AppendNull()
		} else if err := b.AppendValueFromString(value); err != nil {
			panic(err)
		}
	}
	return b.NewArray()
}

// streamOf cuts columns named key, at and more into records of the given size.
func streamOf(size int64, columns ...arrow.Array) vector.Stream {
	var fields []arrow.Field
	for i, c := range columns {
		fields = append(fields, arrow.Field{Name: []string{"key", "at", "more"}[i], Type: c.DataType(), Nullable: true})
	}
	whole := array.NewRecord(arrow.NewSchema(fields, nil), columns, -1)
	var records []arrow.Record
	for from := int64(0); from < whole.NumRows(); from += size {
		records = append(records, whole.NewSlice(from, min(from+size, whole.NumRows())))
	}
	reader, err := array.NewRecordReader(whole.Schema(), records)
	if err != nil {
		panic(err)
	}
	return vector.FromReader(reader)
}

// events parses rows such as "a b@1500": a key, and perhaps a time in milliseconds.
func events(rows string) vector.Stream {
	var keys, times []string
	for _, row := range strings.Fields(rows) {
		key, at, timed := strings.Cut(row, "@")
		millis := int64(0)
		if _, err := fmt.Sscan(at, &millis); timed && err == nil {
			at = ms(millis).Format(time.RFC3339Nano)
		} else {
			at = "null"
		}
		keys, times = append(keys, key), append(times, at)
	}
	size := 2 + int64(len(keys))/16 // so that there are several parts
	return streamOf(size, column(arrow.BinaryTypes.String, keys...), column(arrow.FixedWidthTypes.Timestamp_ms, times...))
}

// input gives an empty trigger for "".
func input(rows string) state.Input {
	if rows == "" {
		return state.Input{}
	}
	return state.Input{Rows: events(rows)}
}

// A step is the part of a function that differs between tests.
type step func(key string, rows *vector.Batch, h *handle) error

// traced makes an operator that describes each call as it starts: "a+2=5" has two rows
// and the state 5, and "a!" is a timeout without a state.
func traced(t *testing.T, spec state.Spec, do step) *operator {
	t.Helper()
	return mapped(t, spec, func(key string, rows *vector.Batch, h *handle) (string, error) {
		call := key
		if rows.Len > 0 {
			call += fmt.Sprint("+", rows.Len)
		}
		if h.TimedOut() {
			call += "!"
		}
		if value, ok := h.Get(); ok {
			call += fmt.Sprint("=", value)
		}
		return call, do(key, rows, h)
	})
}

func mapped[K comparable, S, O any](t *testing.T, spec state.Spec, f func(K, *vector.Batch, *state.Handle[S]) (O, error)) *state.Operator[K, S, O] {
	t.Helper()
	op, err := state.Map(spec, f)
	must(t, err)
	t.Cleanup(func() { must(t, op.Close()) })
	return op
}

func count(_ string, rows *vector.Batch, h *handle) error {
	n, _ := h.Get()
	h.Update(n + rows.Len)
	return nil
}

// countUntil counts, and has each data call set a deadline of its own.
func countUntil(deadlines map[string]int64) step {
	return func(key string, rows *vector.Batch, h *handle) error {
		if deadline, ok := deadlines[key]; ok && !h.TimedOut() {
			return errors.Join(count(key, rows, h), h.TimeoutAt(ms(deadline)))
		}
		return count(key, rows, h)
	}
}

// countFor counts, and has each data call set the same duration.
func countFor(d time.Duration) step {
	return func(key string, rows *vector.Batch, h *handle) error {
		if h.TimedOut() {
			return nil
		}
		return errors.Join(count(key, rows, h), h.TimeoutAfter(d))
	}
}

func fire[K comparable, S, O any](ctx context.Context, op *state.Operator[K, S, O], in state.Input) (last state.Output[O], err error) {
	err = op.Trigger(ctx, in, func(out state.Output[O]) error {
		last = out
		return nil
	})
	return last, err
}

func outputs[K comparable, S, O any](t *testing.T, op *state.Operator[K, S, O], rows vector.Stream) []O {
	t.Helper()
	out, err := fire(t.Context(), op, state.Input{Rows: rows})
	must(t, err)
	return out.Rows
}

// expect runs a trigger, and compares its outputs in any order.
func expect[K comparable, S any](t *testing.T, op *state.Operator[K, S, string], rows, want string) {
	t.Helper()
	out, err := fire(t.Context(), op, input(rows))
	must(t, err)
	same(t, sorted(out.Rows), want)
}

func sorted(outputs []string) string { return strings.Join(slices.Sorted(slices.Values(outputs)), " ") }

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// within runs do as the only call of a new operator.
func within(t *testing.T, spec state.Spec, do func(h *handle)) {
	t.Helper()
	expect(t, traced(t, spec, func(_ string, _ *vector.Batch, h *handle) error { do(h); return nil }), "a", "a+1")
}
