package query

import (
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
)

// Users store a hash of this text, so it may only gain options at its end.
func TestDescriptionOfReadingIsPinned(t *testing.T) {
	options := scan.FileOptions{
		Timestamps: scan.NanosecondTimestamps,
		Columns:    arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil),
		Text: scan.TextOptions{
			Encoding: "latin1", Skip: 12, Header: scan.WithoutHeader, Delimiter: ';', Quote: '\'', Escape: '\\', NoQuotes: true,
			Nulls: []string{"NA", "é"}, SkipEmptyRows: true, KeepEmptyRows: true, SkipTotals: true, KeepTotals: true,
			Decimal: ',', DateOrder: scan.DayFirst, LongDelimiter: "||", Comment: "#", Dump: true,
			SkipRepeatedHeaders: true, NoEscapes: true, NoComments: true, KeepRepeatedHeaders: true,
		},
	}
	const want = `Timestamps=2;Encoding="latin1";Skip=12;Header=0x2;Delimiter=0x3b;Quote=0x27;Escape=0x5c;NoQuotes=true;` +
		`Nulls=[]string{"NA", "é"};SkipEmptyRows=true;KeepEmptyRows=true;SkipTotals=true;KeepTotals=true;Decimal=0x2c;DateOrder=0x1;` +
		`LongDelimiter="||";Comment="#";Dump=true;SkipRepeatedHeaders=true;"id" int64;`
	got := DescribeReading(options)
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	const leftOut = 3 // those that only lift a stop
	if described := strings.Count(got, "=") - 1; described+leftOut != reflect.TypeFor[scan.TextOptions]().NumField() {
		t.Errorf("only %d of the options for text are described", described)
	}
}
