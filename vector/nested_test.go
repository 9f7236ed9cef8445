package vector_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/vector"
)

func scalars(v *vector.Vector) string {
	rows := make([]any, v.Len)
	for row := range rows {
		rows[row] = v.Scalar(row)
	}
	return fmt.Sprint(rows)
}

type tagType struct{ arrow.ExtensionBase }

type tagArray struct{ array.ExtensionArrayBase }

func (*tagType) ArrayType() reflect.Type                    { return reflect.TypeFor[tagArray]() }
func (*tagType) ExtensionName() string                      { return "tag" }
func (*tagType) ExtensionEquals(o arrow.ExtensionType) bool { return o.ExtensionName() == "tag" }
func (*tagType) Serialize() string                          { return "" }
func (t *tagType) Deserialize(arrow.DataType, string) (arrow.ExtensionType, error) {
	return t, nil
}

func TestOtherFormsAreConverted(t *testing.T) {
	large, i8 := arrow.BinaryTypes.LargeString, primitive.Int8
	choices := []arrow.Field{field("n", i8), field("s", text)}
	union := arrow.SparseUnionOf(choices, []int8{0, 1})
	const unions = `[[5,9], [5,1], [2,"a"], [5,null], [2,"b"]]`
	for _, c := range []struct {
		from arrow.Array // whose first row is left out
		to   arrow.DataType
		want string
	}{
		{parse(large, `["x", "a", null, ""]`), text, "[[97] <nil> []]"},
		{parse(arrow.BinaryTypes.LargeBinary, `["AP8=", "AP8="]`), arrow.BinaryTypes.Binary, "[[0 255]]"},
		{parse(fixed.Date64, `[0, -1, 86400000, null]`), fixed.Date32, "[-1 1 <nil>]"},
		{array.NewNull(3), primitive.Int32, "[<nil> <nil>]"},
		{parse(arrow.LargeListOf(large), `[["x"], ["a"], null, []]`), arrow.ListOf(text), "[[[97]] <nil> []]"},
		{parse(arrow.FixedSizeListOf(2, i8), `[[0,0], [1,2], null, [3,4]]`), arrow.ListOf(i8), "[[1 2] <nil> [3 4]]"},
		{parse(arrow.StructOf(field("s", large)), `[null, {"s":"a"}]`), arrow.StructOf(field("s", text)), "[[[97]]]"},
		{parse(arrow.SparseUnionOf(choices, []int8{5, 2}), unions), union, "[1 [97] <nil> [98]]"},
		{parse(arrow.DenseUnionOf(choices, []int8{5, 2}), unions), union, "[1 [97] <nil> [98]]"},
		{coded(parse(i8, `[0, 1, 0]`), parse(large, `["a", "b"]`)), text, "[[98] [97]]"},
		{array.NewExtensionArrayWithStorage(&tagType{arrow.ExtensionBase{Storage: i8}}, parse(i8, `[1, 2]`)), i8, "[2]"},
	} {
		v := must(vector.FromArrow(array.NewSlice(c.from, 1, int64(c.from.Len()))))
		for _, v := range []*vector.Vector{v, must(v.Clone()), must(vector.FromArrow(must(v.ToArrow())))} {
			if got := scalars(v); got != c.want || !arrow.TypeEqual(v.Type, c.to) {
				t.Errorf("%s: got %s of %s, want %s of %s", c.from.DataType(), got, v.Type, c.want, c.to)
			}
		}
	}
}

func TestUnionsMove(t *testing.T) {
	typ := arrow.SparseUnionOf([]arrow.Field{field("n", primitive.Int8), field("l", arrow.ListOf(text))}, []int8{0, 1})
	v := must(vector.FromArrow(parse(typ, `[[0,1], [1,["a"]], [0,null]]`)))
	masked := *v
	masked.Valid = vector.Bitmap{0b010}
	for want, got := range map[string]*vector.Vector{
		"[<nil> [[97]] [[97]] 1]":      new(vector.Buffer).Take(v, []uint32{2, 1, 1, 0}),
		"[[[97]] <nil>]":               new(vector.Buffer).Slice(v, 1, 2),
		"[<nil> 1 <nil> [[97]] <nil>]": new(vector.Buffer).Expand(v, vector.Bitmap{0b11010}, 5),
		"[<nil> <nil>]":                new(vector.Buffer).Nulls(typ, 2),
		"[<nil> [[97]] <nil>]":         &masked,
	} {
		if got := scalars(must(vector.FromArrow(must(got.ToArrow())))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNestedTypesAreAsSupportedAsTheirFields(t *testing.T) {
	typ := arrow.ListOf(arrow.StructOf(field("a", text), field("b", &arrow.Decimal256Type{Precision: 50})))
	if _, err := vector.FromArrow(parse(typ, `[]`)); err == nil || vector.KindOf(typ) != vector.Unsupported {
		t.Errorf("%s is taken", typ)
	}
}
