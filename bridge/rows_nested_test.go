package bridge_test

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/vector"
)

func nestedForms() []vector.Stream {
	return []vector.Stream{fixture.Stream(fixture.Nested()...), fixture.Coded(fixture.Nested()...)}
}

func TestNestedValuesAsText(t *testing.T) {
	for _, name := range []string{"table", "csv", "jsonl"} {
		for _, s := range nestedForms() {
			golden(t, "nested."+name, written(t, formats[name], s))
		}
	}
}

func TestNestedValuesInArrow(t *testing.T) {
	for _, s := range nestedForms() {
		r := fixture.Must(ipc.NewReader(strings.NewReader(written(t, bridge.ArrowStream, s))))
		got := fixture.Must(r.Read())
		for i, want := range fixture.Nested() {
			if !array.Equal(got.Column(i), want.Array) {
				t.Errorf("got %v, want %v", got.Column(i), want.Array)
			}
		}
	}
}

func TestNestedValuesInAny(t *testing.T) {
	for _, s := range nestedForms() {
		var out strings.Builder
		for _, row := range fixture.Must(collect[[]any](t, s)) {
			fmt.Fprintf(&out, "%T %T %T %T %q\n", row[0], row[1], row[2], row[3], fmt.Sprint(row))
		}
		golden(t, "nested.rows", out.String())
	}
}

func TestNestedValuesInFields(t *testing.T) {
	type inner struct{ N int8 }
	type row struct {
		List   []*string
		Map    map[int][]float64
		Struct *inner
		Text   *string `sluice:"union"`
	}
	want := []row{
		{[]*string{new("a"), nil, new("\"é\n")}, map[int][]float64{1: {0.5}, 2: nil}, &inner{1}, new("7")},
		{},
		{[]*string{}, map[int][]float64{}, &inner{2}, new(`"7"`)},
		{[]*string{new("")}, map[int][]float64{-3: {}}, &inner{3}, new(`""`)},
	}
	for _, s := range nestedForms() {
		if got := fixture.Must(collect[row](t, s)); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestErrorsInsideNestedValuesNameTheRow(t *testing.T) {
	_, err := collect[struct{ Map map[uint]any }](t, nestedForms()[0])
	fixture.WantError(t, err, `row 4, column "map": -3 does not fit uint`)
	_, err = collect[struct{ List []string }](t, nestedForms()[0])
	fixture.WantError(t, err, `row 1, column "list": NULL needs field List[] to be a pointer`)
	_, err = collect[struct{ Struct struct{ N int } }](t, nestedForms()[0])
	fixture.WantError(t, err, `row 2, column "struct": NULL needs field Struct`)
	_, err = collect[struct{ List []int }](t, nestedForms()[0])
	fixture.WantError(t, err, `cannot take column "list" of type list<string>`)

	for _, format := range formats {
		s := fixture.Repeat(1, 1, fixture.FromJSON("l", arrow.ListOf(text), `[["a", "b"], [], ["c"], ["d"]]`))
		s.Parts[0][0].Columns[0].Children[0].Data[2] = 0xff
		_, err := bridge.Write(t.Context(), io.Discard, format, s, bridge.Limits{Workers: 1})
		fixture.WantError(t, err, `row 3, column "l"`, "not valid UTF-8")
	}
}

func TestUUIDs(t *testing.T) {
	const want = "30313233-3435-3637-3839-3a3b3c3d3eff"
	for _, name := range []string{"table", "csv", "jsonl"} {
		if got := written(t, formats[name], fixture.UUIDs()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s in it", name, got, want)
		}
	}
	if got := fixture.Must(collect[[]any](t, fixture.UUIDs()))[0][0]; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
