package sluice_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"go.uber.org/goleak"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

func init() {
	expr.Register("explode", expr.Scalar{
		Args: []arrow.DataType{arrow.PrimitiveTypes.Int32}, Result: arrow.PrimitiveTypes.Int32,
		Compute: func(*expr.Step, []*vector.Vector) *vector.Vector { panic(errOwn) },
	})
}

// A trappedFile panics once it is armed.
type trappedFile struct {
	io.ReaderAt
	armed atomic.Bool
}

func (f *trappedFile) ReadAt(b []byte, offset int64) (int, error) {
	if f.armed.Load() {
		panic(errOwn)
	}
	return f.ReaderAt.ReadAt(b, offset)
}

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	from, path := writeSales(t, 100)
	content := must(os.ReadFile(path))
	for name, read := range readers {
		check := func(where string, result *sluice.Result) {
			defer result.Close()
			if err := read(t.Context(), result); !errors.Is(err, errOwn) || !strings.Contains(err.Error(), "panics_test.go") {
				t.Errorf("%s, %s: got %v, want the panic's value and place", name, where, err)
			}
		}
		for _, query := range []string{
			"SELECT explode(qty) " + from, "SELECT qty " + from + " WHERE explode(qty) > 0",
			"SELECT sum(explode(qty)) " + from, "SELECT qty " + from + " ORDER BY explode(qty)",
		} {
			check(query, must(sluice.Query(t.Context(), query)))
		}
		file := &trappedFile{ReaderAt: bytes.NewReader(content)}
		result := must(sluice.Query(t.Context(), "SELECT qty FROM 'sales'", sluice.ReaderAt(file, int64(len(content)))))
		file.armed.Store(true)
		check("a file", result)
		check("a pipe", must(sluice.Query(t.Context(), "SELECT n FROM '-'", endlessCSV(func() { panic(errOwn) }))))
	}
}

// A trap is the name of the one step that panics.
type trap string

func (t trap) pass(step trap) {
	if t == step {
		panic(errOwn)
	}
}

type trappedAccumulator struct {
	bitOr
	trap
}

func (a *trappedAccumulator) Update(groups []uint32, args []*vector.Vector) error {
	a.pass("update")
	return a.bitOr.Update(groups, args)
}

func (a *trappedAccumulator) Merge(groups []uint32, other agg.State) error {
	a.pass("merge")
	return a.bitOr.Merge(groups, other)
}

var aggregateSteps = []trap{"update", "merge", "finish"}

func init() {
	for _, step := range aggregateSteps {
		agg.Register("explode_in_"+string(step), func(args []arrow.DataType) (agg.Recipe, error) {
			create := func() agg.Accumulator { return &trappedAccumulator{bitOr{agg.Array[int32]{Type: args[0]}}, step} }
			finish := func(_ *vector.Buffer, parts []agg.State) (*vector.Vector, error) {
				step.pass("finish")
				return parts[0][0], nil
			}
			return agg.Recipe{Result: args[0], Parts: []agg.Part{{New: create}}, Finish: finish}, nil
		})
	}
}

func TestAPanicInAnAggregateIsAnError(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	from, _ := writeSales(t, 100)
	for _, step := range aggregateSteps {
		for _, rest := range []string{"", " LIMIT 2", " ORDER BY 2"} {
			// A state's groups are always merged.
			query := "SELECT region, explode_in_" + string(step) + "(qty) " + from + " GROUP BY region" + rest
			result := must(sluice.Query(t.Context(), query, sluice.Threads(3), sluice.State(t.TempDir()), sluice.EmitAll()))
			if _, err := answer(t.Context(), result); !errors.Is(err, errOwn) || result.Close() != nil {
				t.Errorf("%s: got %v, want %v", query, err, errOwn)
			}
		}
	}
}

// A trappedStore has remote files.
type trappedStore struct {
	scan.Store
	armed *atomic.Value // with a trap
}

type trappedObject struct {
	scan.Object
	armed *atomic.Value
}

func (s trappedStore) Open(ctx context.Context, file scan.Entry) (scan.Object, error) {
	s.armed.Load().(trap).pass("open")
	object, err := s.Store.Open(ctx, file)
	return trappedObject{object, s.armed}, err
}

func (o trappedObject) Prefetch([]scan.Range) func() {
	o.armed.Load().(trap).pass("prefetch")
	return func() {}
}

func TestAPanicInAStoreIsAnError(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	from, _ := writeSales(t, 20_000)
	for _, step := range []trap{"open", "prefetch"} {
		store := trappedStore{scan.Local(), new(atomic.Value)}
		store.armed.Store(trap(""))
		result := must(sluice.Query(t.Context(), "SELECT * "+from+" LIMIT 9", sluice.Store("", store), sluice.Threads(3)))
		store.armed.Store(step)
		if _, err := answer(t.Context(), result); !errors.Is(err, errOwn) || result.Close() != nil {
			t.Errorf("%s: got %v, want %v", step, err, errOwn)
		}
	}
}

// A trappedTarget is its own session and encoder. It takes any rows, and keeps none.
type trappedTarget struct {
	bridge.NoTransactions
	trap
	sent func()
	open *atomic.Int64
}

func (trappedTarget) Promise() bridge.Promise { return bridge.Promise{Writers: 2} }

func (s trappedTarget) Connect(context.Context, bridge.Request) (bridge.Session, error) {
	s.open.Add(1)
	return s, nil
}

func (trappedTarget) Columns(context.Context) ([]bridge.Column, error) {
	return []bridge.Column{{Name: "n"}}, nil
}

func (s trappedTarget) Bind(context.Context, []bridge.Column) (func() bridge.Encoder, error) {
	return func() bridge.Encoder { return s }, nil
}

func (s trappedTarget) Encode(p *bridge.Packet, batch *vector.Batch) error {
	s.pass("encode")
	p.Rows += batch.Len
	return nil
}

func (s trappedTarget) Send(_ context.Context, p *bridge.Packet) (int64, error) {
	s.pass("send")
	s.sent()
	return int64(p.Rows), nil
}

func (s trappedTarget) Commit(context.Context) error {
	s.pass("commit")
	return nil
}

func (s trappedTarget) Close() { s.open.Add(-1) }

func TestALoadEndsCleanlyAtAPanicOrWhenCancelled(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	panics := []trap{"encode", "send", "commit"}
	for _, step := range append(panics, "none") {
		ctx, cancel := context.WithCancel(t.Context())
		target, want := trappedTarget{trap: step, sent: cancel, open: new(atomic.Int64)}, context.Canceled
		if slices.Contains(panics, step) {
			target.sent, want = func() {}, errOwn
		}
		to := sluice.Destination{Target: target, Table: "t", PacketBytes: 64 << 10}
		_, err := sluice.Load(ctx, "SELECT n FROM '-'", to, endlessCSV(func() {}), sluice.Threads(3))
		cancel()
		if !errors.Is(err, want) || target.open.Load() != 0 {
			t.Errorf("%s: got %v, with %d sessions open, want %v and none", step, err, target.open.Load(), want)
		}
	}
}
