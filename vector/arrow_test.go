package vector_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/vector"
)

func TestArrowRoundTrip(t *testing.T) {
	forColumns(t, 256, func(t *testing.T, a arrow.Array) {
		for _, cut := range [][2]int64{{0, 256}, {0, 0}, {5, 5}, {0, 1}, {3, 4}, {7, 135}, {64, 192}, {65, 255}} {
			part := array.NewSlice(a, cut[0], cut[1])
			v := must(vector.FromArrow(part))
			holds(t, v, printed(a)[cut[0]:cut[1]])
			if !arrow.TypeEqual(v.Type, vector.ValueType(a.DataType())) {
				t.Errorf("the type became %s", v.Type)
			}
		}
	})
}

func TestScalarGivesTheStoredValue(t *testing.T) {
	for _, s := range samples {
		a := parse(s.typ, "[null,"+strings.Fields(s.values)[0]+"]")
		for _, form := range []arrow.Array{a, coded(parse(primitive.Int8, "[0,1]"), a)} {
			v := must(vector.FromArrow(form))
			if v.Scalar(0) != nil || !reflect.DeepEqual(v.Scalar(1), s.stored) || v.Nulls() != 1 {
				t.Errorf("%s: got %v and %#v, want NULL and %#v", form.DataType(), v.Scalar(0), v.Scalar(1), s.stored)
			}
		}
	}
}

func TestArrowMemoryIsShared(t *testing.T) {
	for _, s := range samples {
		v := must(vector.FromArrow(s.draw(1, false)))
		if v.Kind.Nested() || s.typ.ID() == arrow.FLOAT16 || s.typ.ID() == arrow.DECIMAL128 && v.Kind == vector.Int64 {
			continue
		}
		from := 3
		if v.Kind == vector.Bool {
			from = 64
		}
		a := s.draw(256, false)
		back := must(must(vector.FromArrow(array.NewSlice(a, int64(from), int64(from+128)))).ToArrow())
		skipped := from * 4
		if typ, ok := s.typ.(arrow.FixedWidthDataType); ok {
			skipped = from * typ.BitWidth() / 8
		} else if &back.Data().Buffers()[2].Bytes()[0] != &a.Data().Buffers()[2].Bytes()[0] {
			t.Errorf("%s: the characters were copied", s.typ)
		}
		if &back.Data().Buffers()[1].Bytes()[0] != &a.Data().Buffers()[1].Bytes()[skipped] {
			t.Errorf("%s: the values were copied", s.typ)
		}
	}
}

func TestCodesAndWholeWordsOfValidityAreShared(t *testing.T) {
	indexes := sample{typ: primitive.Int32, values: "0 1"}.draw(128, true).(*array.Int32)
	v := must(vector.FromArrow(coded(indexes, parse(text, `["a","b"]`))))
	if reflect.ValueOf(v.Codes).Pointer() != reflect.ValueOf(indexes.Int32Values()).Pointer() {
		t.Error("the codes were copied")
	}
	if &v.Valid.Bytes()[0] != &indexes.NullBitmapBytes()[0] {
		t.Error("the validity was copied")
	}
}

func TestDictionaryIndexes(t *testing.T) {
	entries := array.NewSlice(parse(text, `["skipped","a",null,"c"]`), 1, 4)
	for _, typ := range []arrow.DataType{
		primitive.Int8, primitive.Uint8, primitive.Int16, primitive.Int32, primitive.Uint32, primitive.Int64,
	} {
		v := must(vector.FromArrow(coded(parse(typ, "[2,null,1,0]"), entries)))
		holds(t, v, []string{"c", array.NullValueStr, array.NullValueStr, "a"})
		if _, err := vector.FromArrow(coded(parse(typ, "[0,3]"), entries)); err == nil {
			t.Errorf("%s: an index past the dictionary was accepted", typ)
		}
	}
	large := sample{typ: text, values: `"a"`}.draw(300, false)
	if _, err := vector.FromArrow(coded(parse(primitive.Int8, "[-1]"), large)); err == nil {
		t.Error("a negative index was accepted")
	}
}

func TestIndexUnderNullMayBeOutOfRange(t *testing.T) {
	indexes := parse(primitive.Int32, "[0,null]").(*array.Int32)
	indexes.Int32Values()[1] = -7
	v := must(vector.FromArrow(coded(indexes, parse(text, `["a"]`))))
	holds(t, v, []string{"a", array.NullValueStr})
	if !v.IsConstant() {
		t.Error("a dictionary of one entry is not constant")
	}
}

func TestEmptyDictionaries(t *testing.T) {
	nulls := coded(parse(primitive.Int32, "[null]"), parse(text, "[]"))
	holds(t, must(vector.FromArrow(nulls)), []string{array.NullValueStr})

	absent := array.MakeFromData(array.NewData(nulls.DataType(), 0, nulls.Data().Buffers(), nil, 0, 0))
	holds(t, must(vector.FromArrow(absent)), nil)
}

func TestRecordRoundTrip(t *testing.T) {
	record := recordOf(parse(primitive.Int64, "[1,null]"), parse(text, `["a","b"]`))
	if back := must(must(vector.FromRecord(record)).ToRecord(record.Schema())); !array.RecordEqual(back, record) {
		t.Errorf("got %v, want %v", back, record)
	}
	_, err := vector.FromRecord(recordOf(parse(arrow.ListOf(&arrow.Decimal256Type{Precision: 50}), "[[]]")))
	if err == nil || !strings.Contains(err.Error(), `column "a": columns of type list`) {
		t.Errorf("a list of 50 digits gave %v", err)
	}
}

// recordOf names its columns a, b, c...
func recordOf(columns ...arrow.Array) arrow.Record {
	var fields []arrow.Field
	for i, column := range columns {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: column.DataType(), Nullable: true})
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, -1)
}
