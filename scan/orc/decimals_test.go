package orc

import (
	"bytes"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/scan"
)

func TestDecimalsWithoutAScale(t *testing.T) {
	for _, c := range []struct {
		value   string
		scale   int32 // that the user declares
		want    int64 // 0 for an error
		notices int
	}{{"0.12", 2, 120000, 0}, {"0.12345678", 2, 123456, 1}, {"0.12345678", 9, 123456780, 0}, {"0.12345678", 7, 0, 0}} {
		data, notices := decimalFile(0, 0, c.value, c.value).bytes(), 0
		plain, err := openBytes(data)
		must(t, err)
		field := arrow.Field{Name: plain.Schema().Field(0).Name, Type: &arrow.Decimal128Type{Precision: 20, Scale: c.scale}}
		f, err := Format.Open(bytes.NewReader(data), int64(len(data)), scan.FileOptions{
			Columns: arrow.NewSchema([]arrow.Field{field}, nil), Notify: func(string) { notices++ },
		})
		must(t, err)
		got, err := readGroup(f, 0, 0)
		if (err != nil) != (c.want == 0) || err == nil && got[1] != decimal128.FromI64(c.want) || notices != c.notices {
			t.Errorf("%+v: got %v, %v and %d notices", c, got, err, notices)
		}
	}
}
