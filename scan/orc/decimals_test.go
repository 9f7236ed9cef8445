package orc

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/scan"
)

func TestDecimalsWithoutAScaleKeepTheirDigits(t *testing.T) {
	for _, c := range []struct {
		value string
		scale int32 // that the user declares, or 0
		want  int64 // 0 for an error
	}{
		{"0.12345678", 0, 123456780000000000}, {"0.0000000000000000001", 0, 0}, {"0.0000000000000000001", 20, 10},
		{"100000000000000000000", 0, 0}, {"0.12", 2, 12}, {"0.12345678", 6, 0},
	} {
		data := decimalFile(0, 0, c.value, c.value).bytes()
		f, err := openBytes(data)
		must(t, err)
		if c.scale > 0 {
			field := arrow.Field{Name: f.Schema().Field(0).Name, Type: &arrow.Decimal128Type{Precision: 20, Scale: c.scale}}
			f, err = Format.Open(bytes.NewReader(data), int64(len(data)), scan.FileOptions{Columns: arrow.NewSchema([]arrow.Field{field}, nil)})
			must(t, err)
		}
		got, err := readGroup(f, 0, 0)
		if err != nil && (c.want != 0 || !strings.Contains(err.Error(), "sluice.Columns")) || err == nil && got[1] != decimal128.FromI64(c.want) {
			t.Errorf("%+v: got %v and %v", c, got, err)
		}
	}
}
