package clickhouse_test

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/internal/fixture"
)

func words(numbers ...uint64) string {
	return string(fixture.Must(binary.Append(nil, binary.LittleEndian, numbers)))
}

func bytesOf(t *testing.T, p *bridge.Packet) string {
	var block strings.Builder
	if size := fixture.Must(p.Body.(io.WriterTo).WriteTo(&block)); size != int64(p.Size()) {
		t.Errorf("the packet has %d bytes, and says %d", size, p.Size())
	}
	return block.String()
}

// The integration tests have servers read these types.
func TestBytesOfABlock(t *testing.T) {
	for _, c := range []struct {
		to   string
		rows fixture.Column
		want string
	}{
		{"Nullable(Int16)", of(int64s, -2, nil), "\x00\x01\xfe\xff\x00\x00"},
		{"Decimal(9, 3)", of(fixture.Decimal(20, 1), "0.1", "-0.1"), "\x64\x00\x00\x00\x9c\xff\xff\xff"},
		{"Int128", of(texts, "-18446744073709551617"), words(1<<64-1, 1<<64-2)},
		{"DateTime64(1, 'Asia/Tokyo')", of(clocks, 9*3600+2), words(20)},
		{"UUID", of(texts, "00000000-0000-0001-0000-000000000002"), words(1, 2)},
		{"LowCardinality(Nullable(String))", of(texts, "b", "a", "b"), words(1, 0x600, 3) + "\x00\x01b\x01a" + words(3) + "\x01\x02\x01"},
		{"Array(LowCardinality(Date))", ofJSON(arrow.ListOf(days), `[[], ["1970-01-03"]]`),
			words(1, 0, 1, 0x600, 2) + "\x00\x00\x02\x00" + words(1) + "\x01"},
		{"Tuple(`b c` String, a Int8)", ofJSON(pairs, `[{"a": 1, "b c": "x"}, {"a": 2, "b c": ""}]`), "\x01x\x00\x01\x02"},
	} {
		rows := fixture.Repeat(1, 1, c.rows)
		var p bridge.Packet
		encoder := fixture.Must(clickhouse.NewEncoder(rows.Fields, []bridge.Column{{Name: "x", Type: c.to}}))
		fixture.Must(0, encoder.Encode(&p, rows.Parts[0][0]))
		head := string([]byte{1, byte(p.Rows), 1, 'x', byte(len(c.to))}) + c.to
		if got := bytesOf(t, &p); got != head+c.want {
			t.Errorf("got %q, want %q", got, head+c.want)
		}
	}
}

// Neither a bad batch nor an earlier packet leaves a trace, nor does the form of a vector matter.
func TestBlockHasOnlyItsOwnRows(t *testing.T) {
	for _, c := range allConversions() {
		batchOf := func(last int, form func(...fixture.Column) *fixture.Batches) *fixture.Batches {
			values := make([]any, c.fit.Array.Len())
			for i := range values {
				values[i] = last
			}
			return form(c.fit, fixture.Of("last", int64s, values...))
		}
		flat := func(columns ...fixture.Column) *fixture.Batches { return fixture.Repeat(1, 1, columns...) }
		good, bad := batchOf(1, flat), batchOf(128, flat)
		encoder := fixture.Must(clickhouse.NewEncoder(good.Fields, []bridge.Column{{Name: "x", Type: c.to}, {Name: "last", Type: "Int8"}}))
		var plain, tried bridge.Packet
		for range 2 {
			fixture.Must(0, encoder.Encode(&plain, good.Parts[0][0]))
		}
		fixture.Must(0, encoder.Encode(&tried, batchOf(2, flat).Parts[0][0]))
		tried.Reset()
		fixture.WantError(t, encoder.Encode(&tried, bad.Parts[0][0]), "128 does not fit Int8")
		fixture.Must(0, encoder.Encode(&tried, good.Parts[0][0]))
		fixture.WantError(t, encoder.Encode(&tried, bad.Parts[0][0]), "128 does not fit Int8")
		fixture.Must(0, encoder.Encode(&tried, batchOf(1, fixture.Coded).Parts[0][0]))
		if got, want := bytesOf(t, &tried), bytesOf(t, &plain); got != want {
			t.Errorf("%s: got %q, want %q", c.to, got, want)
		}
	}
}
