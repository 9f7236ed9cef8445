package marshal_test

import (
	"encoding/hex"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/agg/state/internal/marshal"
)

// roundTrip returns the type's name and the value's encoding.
func roundTrip[T any](t *testing.T, value T) string {
	t.Helper()
	typ, err := marshal.For(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	var c marshal.Coder
	var back T
	data, err := c.Append(nil, typ, reflect.ValueOf(&value).Elem())
	encoded := hex.EncodeToString(data)
	if err == nil {
		err = c.Read(data, typ, reflect.ValueOf(&back).Elem())
	}
	clear(data)
	if err != nil || !reflect.DeepEqual(back, value) {
		t.Fatalf("%+v came back as %+v: %v", value, back, err)
	}
	return typ.Name + " " + encoded
}

type tree struct {
	Name     string
	Children []tree
}

type base struct{ ID uint8 }

// stamped has time.Time's methods, which know nothing of Count.
type stamped struct {
	time.Time
	base
	Count int
}

// secret would keep the bytes that it is given.
type secret struct{ data []byte }

func (s secret) MarshalBinary() ([]byte, error)     { return s.data, nil }
func (s *secret) UnmarshalBinary(data []byte) error { s.data = data; return nil }

// Users store the names and the bytes, so neither may change.
func TestValuesComeBackWholeFromFixedBytes(t *testing.T) {
	for _, test := range [][2]string{
		{roundTrip(t, true), "bool 01"},
		{roundTrip(t, int64(math.MinInt64)), "int64 ffffffffffffffffff01"},
		{roundTrip(t, uint16(300)), "uint16 ac02"},
		{roundTrip(t, float32(1.5)), "float32 000000000000f83f"},
		{roundTrip(t, "\xff\x00"), "string 02ff00"},
		{roundTrip(t, [][]byte{nil, {}, {7}}), "[][]byte 0400010207"},
		{roundTrip(t, [2][]int{nil, {}}), "[2][]int 0001"},
		{roundTrip(t, []*int{nil, new(0)}), "[]*int 03000100"},
		{roundTrip(t, []map[string]int8{nil, {}, {"a": -1}}), "[]map[string]int8 04000102016101"},
		{roundTrip(t, decimal128.FromI64(-1)), "decimal 01ffffffffffffffffff01"},
		{roundTrip(t, big.NewInt(-256)), "*big.Int 0103030100"},
		{roundTrip(t, secret{[]byte{1}}), "marshal_test.secret 0101"},
		{roundTrip(t, tree{"a", []tree{{"b", nil}}}), "struct{Name string; Children []outer0} 016102016200"},
		{roundTrip(t, stamped{time.Unix(0, 1).UTC(), base{2}, 3}),
			"struct{Time time.Time; base struct{ID uint8}; Count int} 0f010000000e7791f70000000001ffff0206"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
	roundTrip(t, map[int]tree{1: {"a", []tree{{}}}, 2: {}, 3: {"c", nil}})
}

func TestTypeThatWouldLoseDataIsRefused(t *testing.T) {
	type counted struct {
		time.Time
		count int
	}
	for want, value := range map[string]any{
		"field count of marshal_test.counted is not exported": map[int][]counted{0: {{count: 1}}},
		"field base of": struct{ *base }{},
		"field Any: a value of type interface {}": struct{ Any any }{},
		"type func()":   []func(){},
		"type chan int": map[chan int]int{},
	} {
		if _, err := marshal.For(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
