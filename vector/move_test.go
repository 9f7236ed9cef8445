package vector_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/vector"
)

func nulls(n int) []string { return slices.Repeat([]string{array.NullValueStr}, n) }

// The buffers serve every type in turn, which shows anything left from the last.
func TestMoves(t *testing.T) {
	const n = 300
	var first, second vector.Buffer
	var selection vector.Selection
	forColumns(t, n, func(t *testing.T, a arrow.Array) {
		v, want := must(vector.FromArrow(a)), printed(a)
		holds(t, first.Flatten(v), want)
		holds(t, first.Select(v, nil), want)
		holds(t, first.Nulls(v.Type, 70), nulls(70))
		for _, rows := range [][]uint32{nil, {299, 0, 0, 17}, slices.Repeat([]uint32{5, 200, 64}, 150)} {
			holds(t, first.Take(v, rows), at(want, rows))
		}
		for _, cut := range [][2]int{{0, n}, {9, 9}, {1, 66}, {64, 128}, {131, n}} {
			holds(t, first.Slice(v, cut[0], cut[1]-cut[0]), want[cut[0]:cut[1]])
		}
		for _, percent := range []int{0, 5, 60, 100} {
			bits, rows := randomBits(n, percent)
			selection.Reset(bits, n)
			picked := first.Select(v, &selection)
			holds(t, picked, at(want, rows))
			spread := nulls(n)
			for _, row := range rows {
				spread[row] = want[row]
			}
			holds(t, second.Expand(picked, bits, n), spread)
		}
	})
}

func TestConstant(t *testing.T) {
	var dict vector.Dictionary
	dict.Reset(must(vector.FromArrow(parse(text, `["a"]`))), 3)
	before := dict.ID
	dict.Reset(must(vector.FromArrow(parse(text, `["b"]`))), 3)
	if dict.ID == before {
		t.Error("new content kept its ID")
	}
	var b vector.Buffer
	copy(b.Coded(&dict, 3).Codes, []uint32{7, 7, 7})
	holds(t, b.Constant(&dict, 3), []string{"b", "b", "b"})
}

func TestStringsFilledByTheCaller(t *testing.T) {
	var b vector.Buffer
	v, offsets := b.Offsets(text, 2, []byte("abcd"))
	copy(offsets, []uint32{1, 2, 4})
	holds(t, v, []string{"b", "cd"})

	v = b.Spans(text, 2, []byte("abcd"))
	copy(v.Starts, []uint32{2, 0})
	copy(v.Ends, []uint32{4, 3})
	holds(t, v, []string{"cd", "abc"})
}

func TestBuilder(t *testing.T) {
	var builder vector.Builder
	var buffer vector.Buffer
	forColumns(t, 200, func(t *testing.T, a arrow.Array) {
		v, rows := must(vector.FromArrow(a)), printed(a)
		builder.Reset(v.Type)
		holds(t, builder.Vector(), nil)
		var want []string
		for i, part := range []*vector.Vector{buffer.Slice(v, 3, 0), v, new(vector.Buffer).Nulls(v.Type, 5), v} {
			if err := builder.Append(part); err != nil {
				t.Fatal(err)
			}
			want = append(want, [][]string{nil, rows, nulls(5), rows}[i]...)
			holds(t, builder.Vector(), want)
		}
		if builder.Len() != len(want) || builder.Size() < len(builder.Vector().Data) {
			t.Errorf("Len is %d and Size %d", builder.Len(), builder.Size())
		}
	})
}

func TestCloneOutlivesItsSource(t *testing.T) {
	forColumns(t, 128, func(t *testing.T, a arrow.Array) {
		v := must(vector.FromArrow(a))
		want := printed(a)
		for i := range want {
			want[i] = strings.Clone(want[i]) // Arrow's strings point into the array
		}
		clone := must(v.Clone())
		if v.Dict != nil {
			clear(v.Dict.Values.Data)
		}
		clear(v.Data)
		clear(v.Valid)
		clear(v.Ends)
		clear(v.Codes)
		holds(t, clone, want)
	})
}

func TestBuilderRefusesTooManyBytesAndStaysUsable(t *testing.T) {
	const size = 1 << 20
	huge := new(vector.Buffer).Spans(text, 2048, make([]byte, size))
	for i := range huge.Ends {
		huge.Ends[i] = size
	}
	var b vector.Builder
	b.Reset(text)
	if err := b.Append(huge); !errors.Is(err, vector.ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
	if err := b.Append(must(vector.FromArrow(parse(text, `["a"]`)))); err != nil {
		t.Fatal(err)
	}
	holds(t, b.Vector(), []string{"a"})
}

func TestSteadyBatchesAllocateNothing(t *testing.T) {
	const n = 500
	forColumns(t, n, func(t *testing.T, a arrow.Array) {
		var first, second, third vector.Buffer
		var selection vector.Selection
		var builder vector.Builder
		v := must(vector.FromArrow(a))
		for _, percent := range []int{5, 60} {
			bits, _ := randomBits(n-1, percent)
			allocations := testing.AllocsPerRun(3, func() {
				selection.Reset(bits, n-1)
				builder.Reset(v.Type)
				picked := second.Select(first.Slice(v, 1, n-1), &selection)
				if err := builder.Append(third.Expand(picked, bits, n-1)); err != nil {
					t.Fatal(err)
				}
				first.Nulls(v.Type, n)
			})
			if allocations != 0 && !v.Kind.Nested() { // Arrow allocates to list the fields of a type
				t.Errorf("%v allocations with %d%% of the rows", allocations, percent)
			}
		}
	})
}
