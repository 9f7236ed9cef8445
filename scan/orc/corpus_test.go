package orc

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// corpusPaths returns nil if there is no corpus to be had.
func corpusPaths(t testing.TB) []string {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		return nil
	}
	paths, err := filepath.Glob(filepath.Join(shared, "corpus", "orc", "*.orc"))
	if len(paths) == 0 {
		t.Fatalf("no ORC files under %s: %v", shared, err)
	}
	return paths
}

func readFile(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// forCorpus runs body on each file of the corpus that has expected content.
func forCorpus(t *testing.T, body func(t *testing.T, data []byte, f scan.File)) {
	paths := corpusPaths(t)
	if paths == nil {
		t.Skip("SLUICE_SHARED is not set")
	}
	for _, path := range paths {
		if _, err := os.Stat(path + ".expected.arrow"); err != nil {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			data := readFile(t, path)
			f, err := openBytes(data)
			must(t, err)
			body(t, data, f)
		})
	}
}

// forCorpusColumns runs body on each column of each stripe.
func forCorpusColumns(t *testing.T, body func(t *testing.T, f scan.File, group, index int)) {
	forCorpus(t, func(t *testing.T, _ []byte, f scan.File) {
		for index, field := range f.Schema().Fields() {
			for _, column := range withMembers(f, index, field.Type) {
				for group := range f.Groups() {
					body(t, f, group, column)
				}
			}
		}
	})
}

func withMembers(f scan.File, column int, t arrow.DataType) []int {
	columns := []int{column}
	if s, ok := t.(*arrow.StructType); ok {
		for i, field := range s.Fields() {
			columns = append(columns, withMembers(f, f.(scan.MemberFile).Member(column, i), field.Type)...)
		}
	}
	return columns
}

// selectionOf picks those of n rows for which pick is true, or else the last.
func selectionOf(n int, pick func(row int) bool) *vector.Selection {
	bits := make(vector.Bitmap, kernel.Words(n))
	for row := range n {
		if pick(row) {
			bits.Set(row)
		}
	}
	if bits.Count() == 0 {
		bits.Set(n - 1)
	}
	s := new(vector.Selection)
	s.Reset(bits, n)
	return s
}

func everyNth(n, step int) *vector.Selection {
	return selectionOf(n, func(row int) bool { return row%step == 0 })
}

func TestSkipsAndSelectionsAgreeWithAFullRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var c scan.Column // passes from file to file, whatever the type
	forCorpusColumns(t, func(t *testing.T, f scan.File, group, index int) {
		all, err := readGroup(f, group, index)
		must(t, err)
		for _, longestSkip := range []int{1, 10, 1500, 1500, 12_000, 12_000, 40_000} {
			c, err = f.OpenColumn(group, index, c)
			must(t, err)
			for row, n := random.IntN(longestSkip), 0; row < len(all); row += n + random.IntN(longestSkip) {
				n = min(1+random.IntN(1<<random.IntN(14)), len(all)-row)
				if random.IntN(2) == 0 {
					_, err = c.Span(int64(row))
					must(t, err)
				}
				if random.IntN(5) > 0 {
					checkRead(t, random, c, row, all[row:row+n])
				}
			}
			if stride := c.(*column).Stride; stride != f.Groups()[group].Stride {
				t.Errorf("stripe %d, column %d: the index was given up", group, index)
			}
		}
	})
}

func checkRead(t *testing.T, random *rand.Rand, c scan.Column, row int, want []any) {
	rarity := 1 + random.IntN(1<<random.IntN(7))
	picked := selectionOf(len(want), func(int) bool { return random.IntN(rarity) == 0 })
	rows := picked.Rows()
	if rarity == 1 && random.IntN(4) > 0 {
		picked = nil
	}
	v, err := c.Read(int64(row), len(want), picked)
	must(t, err)
	if v.Len != len(rows) {
		t.Fatalf("row %d: got %d rows, want %d", row, v.Len, len(rows))
	}
	for i, got := range scalars(v) {
		if got != want[rows[i]] {
			t.Fatalf("row %d of %s: got %v, want %v", row+int(rows[i]), v.Type, got, want[rows[i]])
		}
	}
}

func compareToBound(value, bound any) int {
	switch value := value.(type) {
	case bool:
		return cmp.Compare(kernel.Bit(value), kernel.Bit(bound.(bool)))
	case int64:
		return cmp.Compare(value, bound.(int64))
	case float64:
		return cmp.Compare(value, bound.(float64))
	case decimal128.Num:
		return value.Cmp(bound.(decimal128.Num))
	default:
		return bytes.Compare([]byte(value.(string)), bound.([]byte))
	}
}

func TestBoundsHoldEveryValue(t *testing.T) {
	forCorpusColumns(t, func(t *testing.T, f scan.File, group, index int) {
		values, err := readGroup(f, group, index)
		must(t, err)
		b := f.Bounds(group, index)
		for _, v := range values {
			below := v != nil && b.Min != nil && compareToBound(v, b.Min) < 0
			above := v != nil && b.Max != nil && compareToBound(v, b.Max) > 0
			if below || above || v == nil && b.NoNulls || v != nil && b.AllNulls {
				t.Fatalf("stripe %d, column %d: %v is outside %+v", group, index, v, b)
			}
		}
	})
}

func TestSteadyReadsAllocateNothing(t *testing.T) {
	const batch, batches = 100, 20
	picks := []*vector.Selection{nil, everyNth(batch, 2), everyNth(batch, 20)}
	forCorpusColumns(t, func(t *testing.T, f scan.File, group, index int) {
		if f.Groups()[group].Rows < (batches+1)*int64(batch*len(picks)) || f.(*file).columns[index].children != nil {
			return
		}
		c, err := f.OpenColumn(group, index, nil)
		must(t, err)
		row := int64(0)
		allocations := testing.AllocsPerRun(batches, func() {
			for _, picked := range picks {
				_, err := c.Read(row, batch, picked)
				must(t, err)
				row += batch
			}
		})
		if allocations > 0 {
			t.Errorf("stripe %d, column %d: %v allocations", group, index, allocations)
		}
	})
}

func TestCorruptionNeverPanics(t *testing.T) {
	forCorpus(t, func(_ *testing.T, data []byte, _ scan.File) {
		random := rand.New(rand.NewPCG(uint64(len(data)), 0))
		for trial := range 60 {
			damaged := bytes.Clone(data)
			for range 1 + trial%4 {
				// Metadata lies at the end, and the first streams at the front.
				at := random.IntN(1<<random.IntN(18)) % len(data)
				if trial%2 == 0 {
					at = len(data) - 1 - at
				}
				damaged[at] = byte(random.IntN(256))
			}
			probe(damaged)
		}
	})
}
