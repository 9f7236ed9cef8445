package csv

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

// values makes an example of one column from "a|b -> type: x|y". Without the last
// part, the values must read as they are written.
func values(spec string, options scan.TextOptions, notice string) example {
	texts, want, _ := strings.Cut(spec, " -> ")
	name, cells, changes := strings.Cut(want, ": ")
	if !changes {
		cells = texts
	}
	options.Delimiter = max(options.Delimiter, '\t')
	return example{
		name: texts, text: "v\n" + strings.ReplaceAll(texts, "|", "\n") + "\n", options: options,
		want: "v " + name + "; " + strings.ReplaceAll(cells, "|", "; "), wantNotice: notice,
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	for _, spec := range []string{
		"0|-12|9223372036854775807 -> int64",
		" 1 |2 -> int64: 1|2",
		"00501|10001 -> string",
		"+4412|4413 -> string",
		"12345678901234567890|1 -> string",
		"1e5|12E3 -> string",
		"0x1F|1_000 -> string",
		"1.|2. -> string",
		"192.168.0.1|1.2.3 -> string",
		"Nan|Inf -> string",
		"1|2.50|1e5|+1|-1.5E-3|nan|-inf -> float64: 1.0|2.5|100000.0|1.0|-0.0015|nan|-inf",
		"0.30000000000000004|1e+16|-0.0 -> float64",
		"0.10000000000000001|1.000000000000000056e-01 -> float64: 0.1|0.1",
		"9007199254740993|0.5 -> decimal(38,1): 9007199254740993.0|0.5",
		"0.1234567890123456789012 -> decimal(38,22)",
		"2.8991615174025453E25|3.0351659221341276407e+02 -> float64: 2.8991615174025454e+25|303.51659221341276",
		"1,234.5|\u221212|1,000,000 -> float64: 1234.5|-12.0|1000000.0",
		"1.234,5|1\u00a0000|0,125 -> float64: 1234.5|1000.0|0.125",
		"1.5|(1,234.50)|2.5- -> float64: 1.5|-1234.5|-2.5",
		"(1)|4- -> string",
		"TRUE|false|True -> bool: true|false|true",
		"Yes|no -> bool: true|false",
		"t|f -> bool: true|false",
		"NO|NO -> string",
		"F|F -> string",
		"Y|N -> string",
		"2020-01-31|2020/2/1|2020.02.02|infinity -> date: 2020-01-31|2020-02-01|2020-02-02|infinity",
		"31/01/2020|3/4/2020 -> date: 2020-01-31|2020-04-03",
		"1-31-2020|3-4-2020 -> date: 2020-01-31|2020-03-04",
		"03.04.2020 -> date: 2020-04-03",
		"31 Jan 2020|01-FEB-2020|March 3, 2020|Sept. 4 2020 -> date: 2020-01-31|2020-02-01|2020-03-03|2020-09-04",
		"2020-02-30 -> string",
		"1-2-3|10.0.19041 -> string",
		"2020-01-31T01:02:03.5|2020-01-31 -> timestamp: 2020-01-31 01:02:03.5|2020-01-31 00:00:00",
		"2020-01-31 01:02:03.123456789 -> timestamp",
		"1/31/2020 12:05 AM|1/31/2020 1:05:09 pm -> timestamp: 2020-01-31 00:05:00|2020-01-31 13:05:09",
		"2020-01-31T01:00:00Z|2020-01-31 01:00+02:00 -> timestamptz: 2020-01-31 01:00:00+00|2020-01-30 23:00:00+00",
		"2020-01-31T01:00:00Z|2020-01-31T01:00:00 -> string",
		"9999-12-31 23:59:59.9999999 -> string",
		" |  -> string",
		"01:02:03.5|23:59|1:05 PM -> time: 01:02:03.5|23:59:00|13:05:00",
		"3:45|2:10 -> string",
	} {
		check(t, values(spec, scan.TextOptions{}, ""))
	}
}

func TestNearMissesAreReported(t *testing.T) {
	check(t,
		values("1.5e999 -> string", scan.TextOptions{}, "no type keeps"),
		values("1.234567890123456789012345e5 -> string", scan.TextOptions{}, "no type keeps"),
		values("1|n/a|3 -> string", scan.TextOptions{}, `because of "n/a"; if that means NULL, pass --null`),
		values("1/31/20 -> string", scan.TextOptions{}, "--date-order"),
		values("192.168.100.200 -> string", scan.TextOptions{}, "--decimal ','"),
		values(`1|"" -> string: 1|`, scan.TextOptions{}, `it has ""`),
		values(`"1"|"" -> int64: 1|NULL`, scan.TextOptions{}, ""),
		example{name: "list", text: "a,b\n\"1,2\",x\n", want: "a string, b string; 1,2|x", wantNotice: "--decimal ','"},
	)
}

func TestAmbiguityStopsUntilItIsSettled(t *testing.T) {
	check(t,
		example{name: "date", text: "d\n03/04/2020\n",
			wantError: `column "d": "03/04/2020" could have the day or the month first; pass --date-order`},
		values("03/04/2020|1/2/99 -> date: 2020-04-03|1999-02-01", scan.TextOptions{DateOrder: scan.DayFirst}, ""),
		values("03/04/2020 -> date: 2020-03-04", scan.TextOptions{DateOrder: scan.MonthFirst}, ""),
		example{name: "by another date", text: "a,b\n03/04/2020,03/14/2020\n",
			want: "a date, b date; 2020-03-04|2020-03-14"},
		example{name: "above a bad value", text: "d\n03/04/2020\nsoon\n", columns: "d date", wantError: "could have the day or the month first"},
		example{name: "point", text: "a;b\n1.234;x\n",
			wantError: `"1.234" could have decimals or thousands; pass --decimal`},
		example{name: "point between tabs", text: "a\tb\n1.234\tx\n", wantError: "could have decimals or thousands"},
		example{name: "point that is no thousands mark", text: "a\tb\n1.234\t0.125\n", want: "a float64, b float64; 1.234|0.125"},
		example{name: "comma", text: "a,b\n\"1,234\",x\n", wantError: "--decimal"},
		example{name: "by another number", text: "a;b\n1.234;1,5\n", want: "a int64, b float64; 1234|1.5"},
		values("1,234 -> float64: 1.234", scan.TextOptions{Decimal: ','}, ""),
		values("1,234 -> int64: 1234", scan.TextOptions{Decimal: '.'}, ""),
	)
}

func TestDeclaredColumns(t *testing.T) {
	check(t,
		example{name: "some", text: clean, columns: "PRICE decimal(4,2), id text",
			want: "id string, name string, price decimal(4,2); 1|Ann|1.50; 2|Zoë|20.00"},
		example{name: "renamed", text: clean, columns: "a tinyint, b text, c float",
			want: "a int8, b string, c float32; " + cleanRows},
		example{name: "no header", text: "x,y\n", columns: "a text, b text", want: "a string, b string; x|y"},
		example{name: "header of text", text: "a,b\nx,y\n", columns: "a text, b text", want: "a string, b string; x|y"},
		example{name: "codes", text: "a,b,c\n007,1e3,\\x00a\n", columns: "a bigint, b usmallint, c blob",
			want: `a int64, b uint16, c binary; 7|1000|\x00a`},
		example{name: "far dates", text: "a\n0001-12-31 (BC)\n12345-01-01\n", columns: "a date",
			want: "a date; 0001-12-31 (BC); 12345-01-01"},
		example{name: "decimal comma", text: "a;b\n1,5;x\n", columns: "a decimal(20,1)",
			want: "a decimal(20,1), b string; 1.5|x"},
		example{name: "of other files", text: clean, columns: "cost double", want: cleanWant},
		example{name: "too large", text: "a\n128\n", columns: "a tinyint",
			wantError: `line 2, column "a": "128" does not fit the type int8`},
		example{name: "not rounded", text: "a\n1.25\n", columns: "a decimal(4,1)", wantError: `"1.25" does not fit`},
		example{name: "not cut", text: "a\n2020-01-01 01:00\n", columns: "a date", wantError: "--columns 'a timestamp'"},
		example{name: "nested", text: "a\n[1]\n", columns: "a int[]", wantError: "declare it as text"},
	)
}

func TestLateValuesAreNeverMangled(t *testing.T) {
	for _, c := range [][3]string{
		{"1", "00501", "--columns 'v text'"}, {"1", "+4412", "int64"}, {"1", "1e5", "int64"}, {"1", "1.000", "int64"},
		{"1", "1.5", "--columns 'v double'"}, {"1", "NA", "--null"}, {"1", "1,000", "--decimal"},
		{"1.5", "12345678901234567891", "float64"}, {"1.5", "01.5", "float64"}, {"1.5", "1,5", "--decimal"},
		{"2020-01-01", "2020-01-01 10:00", "'v timestamp'"}, {"2020-01-01", "03/04/2020", "--date-order"},
		{"2020-01-01 10:00", "2020-01-01 10:00Z", "timestamp"}, {"31/01/2020", "01/31/2020", "--date-order"},
		{"true", "maybe", "bool"}, {"x", "\xe9", "--encoding"},
	} {
		text := "k\tv\n" + strings.Repeat("k\t"+c[0]+"\n", 998) + "k\t" + c[1] + "\n"
		got := read(stream{strings.NewReader(text)}, scan.FileOptions{}, sizes{100, 200, 50}, 3)
		example{wantError: `line 1000, column "v": `}.judge(t, got)
		example{wantError: c[2]}.judge(t, got)
	}
}

func TestAFileIsSampledToItsEnd(t *testing.T) {
	text := "v\n" + strings.Repeat("1\n", 5000) + "1.5"
	if got := read(strings.NewReader(text), scan.FileOptions{}, sizes{100, 800, 50}, 2); got.columns != "v float64" {
		t.Error(got.columns, got.err)
	}
}

func TestLateDigitsThatADoubleWouldChange(t *testing.T) {
	const long, printed = "9007199254.7409931", "0.30000000000000004"
	for _, c := range []struct {
		usual, last string
		rows        int
		want        string
	}{
		{"1.5", long, 100, "; " + long},
		{"1.5", long, 3000, "a double to round it"},
		{"1.5000000000000000", long, 3000, "a double to round it"},
		{"1.234567890123456", long, 3000, "a double to round it"},
		{"1.5", ".9473727668497332", 3000, "; 0.9473727668497331"},
		{"1.5", printed, 3000, "; " + printed},
		{printed, "0.30000000000000005", 3000, "; " + printed}, // as some programs print it
	} {
		text := "x\n" + strings.Repeat(c.usual+"\n", c.rows) + c.last
		got := read(stream{strings.NewReader(text)}, scan.FileOptions{}, sizes{4000, 4000, 100}, 1).String()
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s after %d of %s: got %s", c.last, c.rows, c.usual, got[max(len(got)-200, 0):])
		}
	}
}

func TestCodesDoNotMerge(t *testing.T) {
	check(t,
		example{name: "zeros", text: "v\n4.1\n4.2\n4.10\n", wantError: `"4.1" and "4.10" could be two codes`},
		example{name: "with commas", text: "k;v\na;4,100\nb;4,10\n", wantError: "--columns 'v text' or --columns 'v double'"},
		example{name: "as text", text: "v\n4.1\n4.10\n", columns: "v text", want: "v string; 4.1; 4.10"},
		example{name: "as numbers", text: "v\n4.1\n4.10\n", columns: "v float64", want: "v float64; 4.1; 4.1"},
		values("1|1.0|1.00|10|2.50|2.25 -> float64: 1.0|1.0|1.0|10.0|2.5|2.25", scan.TextOptions{}, ""),
		example{name: "addresses", text: "ip;x\n192.168.100.200;1,5\n19.216.100.200;2\n", wantNotice: "is text",
			want: "ip string, x float64; 192.168.100.200|1.5; 19.216.100.200|2.0"},
	)
}

func TestCodesDoNotMergeBeyondTheSample(t *testing.T) {
	filler := strings.Repeat("1.5\n", 1000)
	for late, want := range map[string]string{"4.10": `"4.1" and "4.10" could be two codes`, "4.20": "1.5; 4.2"} {
		text := "v\n" + filler + "4.1\n" + filler + late
		if got := read(stream{strings.NewReader(text)}, scan.FileOptions{}, sizes{500, 200, 50}, 2).String(); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", late, got[max(len(got)-200, 0):])
		}
	}
}

func TestAColumnThatIsEmptyInTheSample(t *testing.T) {
	for late, want := range map[string]string{
		"9":          `line 1002: "9" follows a sample in which the column is empty; pass --columns 'v int64' or`,
		"31/01/2020": "--columns 'v date'",
		"9\n1,x":     "1|9; 1|x",
		"007":        "1|007",
	} {
		text := "k,v\n" + strings.Repeat("1,\n", 1000) + "1," + late
		if got := read(stream{strings.NewReader(text)}, scan.FileOptions{}, sizes{4000, 200, 50}, 1).String(); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", late, got[max(len(got)-200, 0):])
		}
	}
}

func TestANumberThatDoesNotFitIsOfferedRoom(t *testing.T) {
	for _, c := range [][3]string{
		{"decimal(5,2)", "1.2345", "decimal(7,4)"}, {"decimal(5,2)", "1,2345", "decimal(7,4)"}, {"decimal(5,2)", "12345.6", "decimal(7,2)"},
		{"int", "3000000000", "bigint"}, {"int", "1.5", "decimal(38,1)"}, {"bigint", "12345678901234567890", "decimal(38,0)"},
		{"decimal(5,2)", "heavy", "text"},
	} {
		text := "id;kg\n1;" + c[1] + "\n"
		check(t, example{name: c[1], text: text, columns: "kg " + c[0], wantError: "pass --columns 'kg " + c[2] + "'"})
		declared, _ := expr.ParseColumns("kg " + c[2])
		if got := read(strings.NewReader(text), scan.FileOptions{Columns: declared}, usualSizes, 1); len(got.rows) != 1 {
			t.Errorf("%s as %s: %s", c[1], c[2], got)
		}
	}
}
