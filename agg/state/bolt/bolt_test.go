package bolt_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"
	"go.etcd.io/bbolt"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/agg/state/bolt"
	"github.com/sluice/sluice/vector"
)

type (
	key   = sql.Null[int64]
	tally struct {
		Count int
		Seen  []time.Time
	}
	counter = state.Operator[key, tally, string]
)

// open returns an operator that counts each id's rows, and times out a minute after them.
func open(path string) (*counter, error) {
	spec := state.Spec{Keys: []string{"id"}, Timeouts: state.EventTime, EventTime: "at", Store: bolt.File(path)}
	return state.Map(spec, func(id key, rows *vector.Batch, h *state.Handle[tally]) (string, error) {
		t, _ := h.Get()
		if h.TimedOut() {
			return fmt.Sprint(id.V, " ended after ", t.Seen[0].Unix()), nil
		}
		at := time.Unix(vector.Values[int64](rows.Columns[1])[0], 0).UTC()
		h.Update(tally{t.Count + rows.Len, []time.Time{at}})
		watermark, err := h.Watermark()
		return fmt.Sprint(id.V, " has ", t.Count+rows.Len, " at ", watermark.Unix(), " ", h.Now().UnixMicro()),
			errors.Join(err, h.TimeoutAt(at.Add(time.Minute)))
	})
}

// input has a row at the given second for each of n ids. The second is its position too.
func input(n, second int) state.Input {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "at", Type: arrow.FixedWidthTypes.Timestamp_s},
	}, nil))
	for id := range n {
		b.Field(0).(*array.Int64Builder).Append(int64(id))
		b.Field(1).(*array.TimestampBuilder).Append(arrow.Timestamp(second))
	}
	reader, err := array.NewRecordReader(b.Schema(), []arrow.Record{b.NewRecord()})
	if err != nil {
		panic(err)
	}
	return state.Input{Rows: vector.FromReader(reader), Position: strconv.Itoa(second)}
}

// once opens the store for some triggers, and returns the last one's outputs in order.
func once(path string, inputs ...state.Input) (rows []string, err error) {
	op, err := open(path)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if err == nil {
			err = op.Trigger(context.Background(), in, func(out state.Output[string]) error {
				rows = slices.Sorted(slices.Values(out.Rows))
				return nil
			})
		}
	}
	return rows, errors.Join(err, op.Close())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestMain, in a child, runs triggers for ever and prints the first output of each.
func TestMain(m *testing.M) {
	path := os.Getenv("CHILD_STORE")
	if path == "" {
		os.Exit(m.Run())
	}
	op, err := open(path)
	for err == nil {
		done, _ := strconv.Atoi(op.Position())
		err = op.Trigger(context.Background(), input(500, done+1), func(out state.Output[string]) error {
			counts := map[string]bool{}
			for _, row := range out.Rows {
				counts[strings.SplitN(row, " ", 2)[1]] = true
			}
			_, err := fmt.Println(out.Trigger, len(out.Rows), len(counts), slices.Min(out.Rows))
			return err
		})
	}
	fmt.Println(err)
}

func TestKillAtAnyMomentLosesAndDoublesNothingAndASecondProcessIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	var lines []string
	for round := range 12 {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "CHILD_STORE="+path)
		pipe, err := child.StdoutPipe()
		must(t, errors.Join(err, child.Start()))
		printed := bufio.NewScanner(pipe)
		for killed := false; printed.Scan(); killed = true {
			lines = append(lines, printed.Text())
			if killed {
				continue
			}
			if round == 0 {
				if _, err := open(path); !errors.Is(err, state.ErrInUse) {
					t.Errorf("a second process got %v", err)
				}
			}
			time.Sleep(rand.N(5 * time.Millisecond))
			must(t, child.Process.Kill())
		}
		_ = child.Wait()
	}
	// A replay prints the same line again, processing time and all.
	for i, line := range slices.Compact(lines) {
		if want := fmt.Sprintf("%d 500 1 0 has %[1]d at ", i+1); !strings.HasPrefix(line, want) {
			t.Fatalf("got %q, want %q", line, want)
		}
	}
}

func TestSecondOperatorIsRefusedUntilTheFirstCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	first, err := open(path)
	must(t, err)
	if _, err := open(path); !errors.Is(err, state.ErrInUse) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want ErrInUse with the path", err)
	}
	must(t, first.Close())
	_, err = once(path)
	must(t, err)
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	folder := t.TempDir()
	other, text := filepath.Join(folder, "other"), filepath.Join(folder, "text")
	db, err := bbolt.Open(other, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket([]byte("theirs")); return err }))
	must(t, errors.Join(db.Close(), os.WriteFile(text, []byte("id,at\n"), 0o600)))
	for _, path := range []string{other, text} {
		before, _ := os.ReadFile(path)
		_, err := open(path)
		if after, _ := os.ReadFile(path); !errors.Is(err, state.ErrDamaged) || !bytes.Equal(before, after) {
			t.Errorf("%s: got %v, want ErrDamaged and the file unchanged", path, err)
		}
	}
	if _, err := open(filepath.Join(folder, "no", "state")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
}

// The sample has had three ids at second 10 and two at 100, and has begun one at 200.
func sample(t *testing.T) []byte {
	zipped, err := os.ReadFile("testdata/version1.bolt.gz")
	must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(r)
	must(t, err)
	return data
}

func resume(t *testing.T, data []byte) ([]string, error) {
	path := filepath.Join(t.TempDir(), "state")
	must(t, os.WriteFile(path, data, 0o600))
	return once(path, input(1, 200))
}

var resumed = []string{"0 has 3 at 100 1798846015988256", "2 ended after 10"}

func TestSampleOfVersion1Opens(t *testing.T) {
	if got, err := resume(t, sample(t)); err != nil || !slices.Equal(got, resumed) {
		t.Errorf("got %q, %v, want %q", got, err, resumed)
	}
}

func TestDamagedFileGivesAnErrorOrTheRightAnswer(t *testing.T) {
	const page = 4096
	sound, refused := sample(t), 0
	try := func(what string, data []byte) {
		if got, err := resume(t, data); errors.Is(err, state.ErrDamaged) {
			refused++
		} else if err != nil || !slices.Equal(got, resumed) {
			t.Errorf("%s: got %q, %v, want %q or a refusal", what, got, err, resumed)
		}
	}
	for at := 2 * page; at < len(bytes.TrimRight(sound, "\x00")); at += page {
		try(fmt.Sprint("cut at ", at), sound[:at])
		try(fmt.Sprint("zeros at ", at), slices.Concat(sound[:at], make([]byte, page), sound[at+page:]))
		changed := slices.Clone(sound)
		changed[at+page/4] ^= 0x10
		try(fmt.Sprint("a bit after ", at), changed)
	}
	if refused < 10 {
		t.Errorf("only %d files were refused", refused)
	}
}
