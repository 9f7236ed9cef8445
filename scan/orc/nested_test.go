package orc

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// nestedFile has a column of the kind, whose children are of type int.
func nestedFile(k kind, rows int, own streams, children ...streams) testFile {
	column, types := message(typeKind, k), [][]byte{message(typeKind, kindStruct, typeChildren, 1, typeFieldNames, "a"), nil}
	for i := range children {
		column = append(column, message(typeChildren, 2+i, typeFieldNames, fmt.Sprint("f", i))...)
		types = append(types, ofKind(kindInt))
	}
	types[1] = column
	return testFile{types: types, stripes: []testStripe{{rows: rows, streams: own, below: children}}}
}

func numbers(values ...int64) streams { return streams{dataStream: literals(true, values...)} }

func lengths(values ...int64) streams { return streams{lengthStream: literals(false, values...)} }

// present gives streams the NULLs of up to eight rows, the first in the top bit.
func (s streams) present(bits byte) streams {
	s[presentStream] = []byte{0xff, bits}
	return s
}

func TestNestedColumns(t *testing.T) {
	tags := streams{dataStream: []byte{0xfd, 1, 0, 1}}
	for _, c := range []struct {
		file testFile
		want []string
	}{
		{
			nestedFile(kindList, 4, lengths(3, 0, 1).present(0xb0), numbers(1, 2, 3).present(0xb0)),
			[]string{"[1 <nil> 2]", "<nil>", "[]", "[3]"},
		},
		{
			nestedFile(kindMap, 4, lengths(0, 2, 0, 1), numbers(1, 2, 3), numbers(7, 8).present(0xa0)),
			[]string{"[]", "[[1 7] [2 <nil>]]", "[]", "[[3 8]]"},
		},
		{
			nestedFile(kindStruct, 4, streams{}.present(0xd0), numbers(1, 2, 3), numbers(7).present(0x40)),
			[]string{"[1 <nil>]", "[2 7]", "<nil>", "[3 <nil>]"},
		},
		{
			nestedFile(kindUnion, 4, tags.present(0x70), numbers(1), numbers(7).present(0x40)),
			[]string{"<nil>", "<nil>", "1", "7"},
		},
	} {
		f := c.file.open(t)
		for first := range 4 {
			for mask := 1; mask < 1<<(4-first); mask++ {
				column, err := f.OpenColumn(0, 0, nil)
				must(t, err)
				picked := selectionOf(4-first, func(row int) bool { return mask>>row&1 != 0 })
				v, err := column.Read(int64(first), picked.Len, picked)
				must(t, err)
				for i, row := range picked.Rows() {
					if got, want := fmt.Sprint(v.Scalar(i)), c.want[first+int(row)]; got != want {
						t.Errorf("%s, rows %b from %d: got %s, want %s", v.Type, mask, first, got, want)
					}
				}
			}
		}
	}
}

func TestAMemberNeedsNoSibling(t *testing.T) {
	f := nestedFile(kindStruct, 3, streams{}.present(0xa0), streams{}, numbers(7, 8)).open(t)
	got, err := readGroup(f, 0, f.(scan.MemberFile).Member(0, 1))
	must(t, err)
	if fmt.Sprint(got) != "[7 <nil> 8]" {
		t.Errorf("got %v, want [7 <nil> 8]", got)
	}
}

func TestDamagedNestedColumns(t *testing.T) {
	for want, f := range map[string]testFile{
		"ends before its values": nestedFile(kindList, 1, lengths(3), numbers(1, 2)),
		"the limit is":           nestedFile(kindList, 1, lengths(1<<30), numbers(1)),
		"a NULL key":             nestedFile(kindMap, 1, lengths(2), numbers(1).present(0x80), numbers(1, 2)),
		"tag 2 is outside":       nestedFile(kindUnion, 1, streams{dataStream: []byte{0xff, 2}}, numbers(), numbers()),
	} {
		if _, err := f.read(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLongListsMakeShortBatches(t *testing.T) {
	const items = 100_000
	f := nestedFile(kindList, vector.BatchRows, lengths(slices.Repeat([]int64{items}, vector.BatchRows)...), numbers())
	column, err := f.open(t).OpenColumn(0, 0, nil)
	must(t, err)
	if span, err := column.Span(0); err != nil || span < 1 || span*items*4 > scan.BatchBytes {
		t.Errorf("got a span of %d, and %v, want one that fits a batch", span, err)
	}
}

func TestVeryLongListsAreReadInSteps(t *testing.T) {
	const long = 130 * 10_000
	items := streams{dataStream: slices.Repeat([]byte{127, 1, 0}, 2*long/130+1)} // runs of 0 to 129
	f := nestedFile(kindList, 3, lengths(long+1, long, 2), items).open(t)
	for _, picked := range []*vector.Selection{nil, selectionOf(3, func(row int) bool { return row == 2 }), everyNth(3, 2)} {
		c, err := f.OpenColumn(0, 0, nil)
		must(t, err)
		v, err := c.Read(0, 3, picked)
		must(t, err)
		if last := fmt.Sprint(v.Scalar(v.Len - 1)); last != "[1 2]" {
			t.Errorf("the last of %d lists is %s", v.Len, last)
		}
	}
}

func TestAStructIgnoresItsEncoding(t *testing.T) {
	file := nestedFile(kindStruct, 1, streams{}, numbers(7))
	file.stripes[0].encoding = 99
	if got, err := readGroup(file.open(t), 0, 0); err != nil || fmt.Sprint(got) != "[[7]]" {
		t.Errorf("got %v, %v, want [[7]]", got, err)
	}
}

func TestAnUnknownKindStopsOnlyItsColumn(t *testing.T) {
	f := oneStripe(ofKind(99), 1, streams{}).open(t)
	if _, err := f.OpenColumn(0, 0, nil); err == nil || !strings.Contains(err.Error(), "unknown ORC kind 99") {
		t.Errorf("got %v, want a refusal of kind 99", err)
	}
}
