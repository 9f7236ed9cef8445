package csv

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan"
)

func TestTwinsReadAsTheTableWould(t *testing.T) {
	for _, c := range []struct {
		kind         twin.Kind
		values, want string
	}{
		{twin.Text, "1.10 3", "1.10 3"},
		{twin.Text, "03/04/2020 04/03/2020", "03/04/2020 04/03/2020"},
		{twin.Text, "1,234 1,235", "1,234 1,235"},
		{twin.Bool, "0 1 t off", "false true true false"},
		{twin.Integer, "007 +8 9.0", "7 8 9"},
		{twin.Integer, "1 x", `"x" does not fit the table's column "to", which takes an integer; pass --null if it means NULL`},
		{twin.Unpadded, "0 -7 +8 10", "0 -7 8 10"},
		{twin.Unpadded, "10115 01067", `"01067" would lose its leading zero`},
		{twin.Flag, "true 0 7 N", "1 0 7 0"},
		{twin.Amount, "0.10 2.5", "0.10 2.50"},
		{twin.Amount, "0.10 1e-05", "0.1 1e-05"},
		{twin.Double, "1 01,5", "1.0 1.5"},
		{twin.Double, "1 9007199254740993", "--columns 'a double' to round it"},
		{twin.Numeral, "1.234,50 -2,1", "1234.50 -2.1"},
		{twin.Numeral, "1.10 NaN", "1.10 NaN"},
		{twin.Date, "20240102 2024-01-03", "2024-01-02 2024-01-03"},
		{twin.Date, "31/01/2024 01/02/2024", "2024-01-31 2024-02-01"},
		{twin.Timestamp, "20240102T030405 20240103", "2024-01-02 03:04:05 2024-01-03 00:00:00"},
		{twin.Time, "01:02:03.123456789", "--timestamps us"},
		{twin.Date, "03/04/2020 04/03/2020", "pass --date-order"},
		{twin.Instant, "2024-01-02T03:04:05+01 2024-01-02T03:04:05", "--columns 'a timestamptz' if it is in UTC"},
		{twin.ISO, "31.01.2024 2024-01-02T03:04:05.120", "2024-01-31 2024-01-02T03:04:05.120"},
		{twin.ISO, "17 1:05PM -100:00:00 2460000.5 10:00+01", "17 13:05:00 -100:00:00 2460000.5 10:00+01"},
		{twin.ISO, "20260131T100000Z 2026-01-31T10 1700000000", "20260131T100000Z 2026-01-31T10 1700000000"},
		{twin.ISO, "2024-01-02 soon", `"soon" does not fit`},
		{twin.ISO, "2024-01-02 2024-02-30", `"2024-02-30" does not fit`},
		{twin.ISO, "2024-01-02 31.01.24", "--date-order"},
		{twin.Dated, "2024-01-02 2024-01-03", "2024-01-02 2024-01-03"},
		{twin.Dated, "31/01/2024 01/02/2024", `pass --columns 'a date' to write it in ISO 8601, or --columns 'a text' to keep it`},
		{twin.Bytea, `\x48690a a\\\001`, `Hi\x0A a\x5C\x01`},
		{twin.Bytea, `\x48 \x4`, "is no bytea"},
		{twin.Bytes, `\x48 1.10`, `\x5Cx48 1.10`},
	} {
		options := scan.FileOptions{Twins: func() ([]string, error) {
			return []string{twin.Twin{Of: "a", Into: "to", Kind: c.kind, Alone: true}.Name()}, nil
		}}
		text := "id;A\n1;" + strings.ReplaceAll(c.values, " ", "\n1;") + "\n"
		got := read(strings.NewReader(text), options, usualSizes, 1)
		var values []string
		for _, row := range got.rows {
			values = append(values, row[strings.LastIndexByte(row, '|')+1:])
		}
		if got.err == nil && strings.Join(values, " ") != c.want || got.err != nil && !strings.Contains(got.err.Error(), c.want) {
			t.Errorf("%s as %s: got %q and %v, want %s", c.values, c.kind, values, got.err, c.want)
		}
	}
}
