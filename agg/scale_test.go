package agg_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/vector"
)

const longKey = "a key that is too long to lie in the words of a table, and so is hashed: "

// A generated stream has rows of a key, the key as a long string, and a one.
type generated struct {
	rows, next int
	key        func(row int) int64
	buffers    [3]vector.Buffer
	text       []byte
	batch      vector.Batch
}

func (g *generated) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Type: int64s}, {Type: texts}, {Type: int64s}}, nil)
}
func (g *generated) Open() vector.Cursor                      { return g }
func (g *generated) Close()                                   {}
func (g *generated) Claim(context.Context) (int, bool, error) { return 0, g.next == 0, nil }

func (g *generated) Next(context.Context) (*vector.Batch, error) {
	n := min(vector.BatchRows, g.rows-g.next)
	if n == 0 {
		return nil, nil
	}
	keys, ones := g.buffers[0].Flat(int64s, n), g.buffers[2].Flat(int64s, n)
	names, offsets := g.buffers[1].Offsets(texts, n, nil)
	g.text, offsets[0] = g.text[:0], 0
	for i := range n {
		key := g.key(g.next + i)
		vector.Values[int64](keys)[i], vector.Values[int64](ones)[i] = key, 1
		g.text = strconv.AppendInt(append(g.text, longKey...), key, 10)
		offsets[i+1] = uint32(len(g.text))
	}
	names.Data, g.next = g.text, g.next+n
	g.batch = vector.Batch{Len: n, Columns: append(g.batch.Columns[:0], keys, names, ones)}
	return &g.batch, nil
}

// Each order of keys takes a table through different rounds.
func TestManyGroups(t *testing.T) {
	const groups, repeats = 900_000, 3
	for name, key := range map[string]func(row int) int64{
		"sorted":    func(row int) int64 { return int64(row / repeats) },
		"clustered": func(row int) int64 { return int64(row/(10*repeats)*10 + row%10) },
		"in passes": func(row int) int64 { return int64(row % groups) },
		"revisited": func(row int) int64 { return int64(row/(10_000*repeats)*10_000 + row%10_000) },
	} {
		for column := range 2 {
			input := &generated{rows: groups * repeats, key: key}
			spec := agg.Spec{Keys: []int{column}, Calls: append(calls(2, "sum"), calls(0, "max")...), Workers: 1}
			if name == "in passes" { // too little for a partition, let alone the runs
				spec.Memory = 1 << 20
			}
			result, err := agg.Group(input, spec)
			if err != nil {
				t.Fatal(err)
			}
			seen, found := make([]bool, groups), 0
			err = vector.Drain(t.Context(), result, func(b *vector.Batch) error {
				for row, key := range vector.Values[int64](b.Columns[2]) {
					named := column == 0 && vector.Values[int64](b.Columns[0])[row] == key ||
						column == 1 && string(b.Columns[0].Bytes(row)) == longKey+strconv.FormatInt(key, 10)
					if sum := vector.Values[int64](b.Columns[1])[row]; sum != repeats || seen[key] || !named {
						return fmt.Errorf("key %d (%s) has the sum %d", key, show(b.Columns[0].Scalar(row)), sum)
					}
					seen[key], found = true, found+1
				}
				return nil
			})
			if err != nil || found != groups {
				t.Errorf("%s, column %d: %d groups, %v", name, column, found, err)
			}
		}
	}
}

func TestSteadyBatchesAllocateNothing(t *testing.T) {
	for w := range hashtable.HashedKey + 1 {
		for column := range 2 {
			allocations := func(batches int) float64 {
				return testing.AllocsPerRun(1, func() {
					input := &generated{rows: batches * vector.BatchRows, key: func(row int) int64 { return int64(row % 4) }}
					spec := agg.Spec{Keys: []int{column}, Calls: append(calls(2, "avg"), calls(1, "max")...), Workers: 1}
					if _, err := grouped(input, inMode(spec, w)); err != nil {
						t.Fatal(err)
					}
				})
			}
			if few, many := allocations(4), allocations(104); many > few+20 {
				t.Errorf("way %d, column %d: 100 more batches take %v more allocations", w, column, many-few)
			}
		}
	}
}

func TestOnlyGroupsPastTheBudgetSpill(t *testing.T) {
	folder := t.TempDir()
	run := func(groups int, tempDir string) error {
		input := &generated{rows: 200_000, key: func(row int) int64 { return int64(row % groups) }}
		_, err := grouped(input, agg.Spec{Keys: []int{1}, Workers: 1, Memory: 4 << 20, TempDir: tempDir})
		return err
	}
	missing := filepath.Join(folder, "missing")
	if err := run(100, missing); err != nil {
		t.Errorf("few groups: %v", err)
	}
	if err := run(100_000, missing); !strings.Contains(fmt.Sprint(err), "temporary file in "+missing) {
		t.Errorf("many groups and nowhere to spill: %v", err)
	}
	if err := run(100_000, folder); err != nil {
		t.Errorf("many groups: %v", err)
	}
	if left, err := os.ReadDir(folder); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
