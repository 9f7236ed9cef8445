package csv

import (
	"bytes"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/scan"
)

const (
	clean     = "id,name,price\n1,Ann,1.5\n2,Zoë,20\n"
	cleanRows = "1|Ann|1.5; 2|Zoë|20.0"
	cleanWant = "id int64, name string, price float64; " + cleanRows
	unnamed   = "column0 int64, column1 string, column2 float64; " + cleanRows
)

func changed(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func TestSavedFormsReadAsTheCleanOne(t *testing.T) {
	utf16 := "\xff\xfe"
	for _, r := range changed(",", "\t") {
		utf16 += string([]byte{byte(r), 0})
	}
	for name, text := range map[string]string{
		"clean":                    clean,
		"BOM":                      "\ufeff" + clean,
		"UTF-16":                   utf16,
		"CRLF":                     changed("\n", "\r\n"),
		"CR":                       changed("\n", "\r"),
		"no last line break":       strings.TrimSpace(clean),
		"blank lines":              "\n" + changed("\n", "\n\r\n \n"),
		"tabs":                     changed(",", "\t"),
		"pipes":                    changed(",", "|"),
		"Hive's delimiter":         changed(",", "\x01"),
		"decimal commas":           changed(",", ";", ".", ","),
		"all quoted":               `"` + strings.TrimSuffix(changed(",", `","`, "\n", "\"\n\""), `"`),
		"spaces after commas":      changed(",Ann", `, "Ann"`, ",", ", "),
		"spaces in the header":     changed("id,name,", " id ,name ,"),
		"trailing commas":          changed("\n", ",\n"),
		"trailing commas in rows":  changed("5\n", "5,\n", "0\n", "0,\n"),
		"trailing comma in header": changed("price", "price,"),
		"Excel's sep line":         "sep=:\n" + changed(",", ":"),
		"gzip":                     gzipped(clean),
		"gzip in two members":      gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd":                     zstandard(clean),
	} {
		check(t, example{name: name, text: text, want: cleanWant})
	}
}

func TestQuotesAndNulls(t *testing.T) {
	const two = "a string, b string; "
	check(t,
		example{name: "empty", text: "a,b\n,\"\"\nx,y\n", want: two + "NULL|; x|y"},
		example{name: "inside", text: "a,b\n\"x,\r\ny\",\"\"\"hi\"\"\"\n", want: two + "x,\r\ny|\"hi\""},
		example{name: "stray", text: "a,b\n5\" pipe,6\" pipe\n", want: two + `5" pipe|6" pipe`},
		example{name: "spaces stay", text: "a,b\n x , y\n", want: two + " x | y"},
		example{name: "escaped", text: `a,b` + "\n" + `"\"x\",\\","C:\d"`, options: scan.TextOptions{Escape: '\\'},
			want: two + `"x",\|C:\d`},
		example{name: "unescaped", text: "a,b\nx,y\nx,\"say \"hi\"\"\n", wantError: `line 3, column "b": text follows`},
		example{name: "unclosed", text: "a,b\nx,y\n\"x,y\nx,y\n", wantError: `line 3, column "a": the quote that opens`},
		example{name: "unclosed header", text: "\"a,b\nx,y\n", wantError: "line 1: the quote that opens"},
		example{name: "no quotes", text: "a,b\n\"x,y\"\n", options: scan.TextOptions{NoQuotes: true}, want: two + `"x|y"`},
		example{name: "null text", text: "a,b\n\\N,\"\\N\"\n1,NA\n",
			options: scan.TextOptions{Nulls: []string{`\N`, "NA"}},
			want:    `a int64, b string; NULL|\N; 1|NULL`},
		example{name: "one column", text: "a\n1\n\n2\n", want: "a int64; 1; NULL; 2", wantNotice: "--skip-empty-rows"},
	)
}

func TestRaggedRows(t *testing.T) {
	check(t,
		example{name: "short", text: clean + "\n3,Al\n",
			wantError: `line 5: the row has 2 fields but the table has 3 columns: it ends before column "price"`},
		example{name: "long", text: clean + "3,\"A\nl\",1\r\n4,Al,1,\n", wantError: "line 6: the row has 4 fields"},
		example{name: "evening out", text: clean + "3,Al\n4,Al,1,1\n", wantError: "line 4: the row has 2 fields"},
		example{name: "footer", text: clean + "2 rows\n", wantError: "line 4: the row has 1 field"},
		example{name: "after a trailing pipe", text: strings.Repeat("1|2|\n", 200) + "1|2|3\n",
			wantError: "line 201: the row has 3"},
	)
}

func TestHeaders(t *testing.T) {
	_, rows, _ := strings.Cut(clean, "\n")
	check(t,
		example{name: "none", text: rows, want: unnamed, wantNotice: "read as data"},
		example{name: "tbl", text: "1|Ann|1.5|\n2|Zoë|20|\n", want: unnamed, wantNotice: "read as data"},
		example{name: "Hive", text: "\\N\x01\"Al\" B\n2\x01\"x\"\n", wantNotice: "read as data",
			want: `column0 int64, column1 string; NULL|"Al" B; 2|"x"`},
		example{name: "Hive's text", text: "a\x01b\n", want: "column0 string, column1 string; a|b",
			wantNotice: "read as data"},
		example{name: "gap or NULL", text: "Al,\nBo,1\n", wantError: "--header or --no-header"},
		example{name: "nothing", text: gzipped(""), wantNotice: "no header and no rows"},
		example{name: "alone", text: "a,b", want: "a null, b null"},
		example{name: "odd names", text: ",a,a,\"b\"\"\"\n1,2,3,4\n",
			want: `column0 int64, a int64, a_1 int64, b" int64; 1|2|3|4`},
		example{name: "with years", text: "n,2019,2020\n1,5,6\n", want: "n int64, 2019 int64, 2020 int64; 1|5|6"},
		example{name: "years or data", text: "a,2019,2020\nb,5,6\n", wantError: "--header or --no-header"},
		example{name: "a year above text", text: "state,2018\nNorth,up\n", wantError: "--header or --no-header"},
		example{name: "dates above numbers", text: "state,2024-01-01\nNorth,5\n", wantError: "--header or --no-header"},
		example{name: "a date above dates", text: "a,2024-01-01\nb,2024-01-02\n", wantNotice: "read as data",
			want: "column0 string, column1 date; a|2024-01-01; b|2024-01-02"},
		example{name: "names or data", text: "1,NA\n2,3\n", wantError: "--header or --no-header"},
		example{name: "forced", text: "1,2\n3,4\n", options: scan.TextOptions{Header: scan.WithHeader},
			want: "1 int64, 2 int64; 3|4"},
		example{name: "denied", text: "a\nb\n", options: scan.TextOptions{Header: scan.WithoutHeader},
			want: "column0 string; a; b"},
		example{name: "units", text: changed("price\n", "price\nno.,,EUR\n"), wantError: "line 2 has text where"},
		example{name: "one unit", text: changed("price\n", "price\n,,$\n"), wantError: "line 2 has text where"},
		example{name: "a unit of two columns", text: "region,amount\n,$\nNorth,5\n", wantError: "line 2 has text where"},
		example{name: "two rows of names", text: "Where,Sales\ncity,qty\nOslo,5\nRome,6\n", wantError: "line 2 has text where"},
		example{name: "a missing value", text: "city,qty\nOslo,NA\nRome,6\n", want: "city string, qty string; Oslo|NA; Rome|6"},
		example{name: "name that recurs", text: "ann,Rome\nbob,Rome\n", want: "ann string, Rome string; bob|Rome",
			wantNotice: "--no-header"},
	)
}

func TestTitles(t *testing.T) {
	check(t,
		example{name: "one line", text: "Sales\n" + clean, want: cleanWant, wantNotice: `on line 2: "Sales"`},
		example{name: "several", text: "Sales\nby day\nof shops\nin 2020\n\n" + clean, want: cleanWant,
			wantNotice: "on line 6"},
		example{name: "padded", text: "Sales,,\n,,\n" + clean, want: cleanWant, wantNotice: "on line 3"},
		example{name: "no rows", text: "Sales\n\na;b\n", want: "a null, b null", wantNotice: "title"},
		example{name: "or a name", text: "a,\n,x\n,y\n", want: "a null, column1 string; NULL|x; NULL|y"},
		example{name: "above text", text: "People\na,b\nx,y\n", want: "a string, b string; x|y", wantNotice: "title"},
		example{name: "with a comma", text: "Sales, 2020\n\n" + clean, wantError: "pass --skip 2"},
		example{name: "too long", text: strings.Repeat("a\n", 6) + clean + strings.Repeat("3,x,1\n", 9),
			wantError: "pass --skip 6"},
		example{name: "above data", text: "price\n1,5\n2,5\n", wantError: "pass --skip 1"},
		example{name: "or one column", text: "tags\na|b\nc|d\n", wantError: "--delimiter"},
		example{name: "skipped", text: "\"Sales, 2020\r\n\n" + clean, options: scan.TextOptions{Skip: 2}, want: cleanWant},
		example{name: "all skipped", text: clean, options: scan.TextOptions{Skip: 3}, wantError: "nothing is left"},
		example{name: "counted in lines", text: "Sales\n" + clean + "3\n", wantError: "line 5:"},
	)
}

func TestDelimiters(t *testing.T) {
	check(t,
		example{name: "one inside another", text: "a,b\n1,x;y;z\n2,x;y;z\n", want: "a int64, b string; 1|x;y;z; 2|x;y;z"},
		example{name: "decimal commas", text: "1,5;2,5\n", want: "column0 float64, column1 float64; 1.5|2.5", wantNotice: "as data"},
		example{name: "a decimal comma among text", text: "Ann;Oslo;1,5\n", wantNotice: "as data",
			want: "column0 string, column1 string, column2 float64; Ann|Oslo|1.5"},
		example{name: "inside quotes", text: "1,\"a;b\"\n", want: "column0 int64, column1 string; 1|a;b", wantNotice: "as data"},
		example{name: "tie", text: "a,b;c\nx,y;z\n", wantError: "pass --delimiter"},
		example{name: "named", text: "a,b;c\nx,y;z\n", options: scan.TextOptions{Delimiter: ';'},
			want: "a,b string, c string; x,y|z"},
		example{name: "same as the quote", text: clean, options: scan.TextOptions{Delimiter: '"'},
			wantError: "must differ"},
	)
}

func TestEncodings(t *testing.T) {
	latin := changed("ë", "\xeb")
	check(t,
		example{name: "unknown", text: latin,
			wantError: "line 3: the text is not UTF-8"},
		example{name: "another", text: latin, options: scan.TextOptions{Encoding: "shift_jis"},
			wantError: "line 3: the text is not UTF-8, or not what --encoding says"},
		example{name: "half a pair", text: "\xff\xfea\x00\n\x00\x00\xd8b\x00", wantError: "line 2: the text is not"},
		example{name: "half a unit", text: "\xfe\xff\x00a\x00\n\x00b\x00", wantError: "line 2: the text is not"},
		example{name: "not GB18030", text: "a\nb\xff\n", options: scan.TextOptions{Encoding: "gb18030"},
			wantError: "line 2: the text is not"},
		example{name: "U+FFFD in GB18030", text: "a\n\x84\x31\xa4\x37", options: scan.TextOptions{Encoding: "gb18030"},
			want: "a string; \ufffd"},
		example{name: "U+FFFD itself", text: "a\x00\n\x00\xfd\xff", options: scan.TextOptions{Encoding: "utf-16le"},
			want: "a string; \ufffd"},
		example{name: "named", text: latin, options: scan.TextOptions{Encoding: "latin1"}, want: cleanWant},
		example{name: "misnamed", text: latin, options: scan.TextOptions{Encoding: "roman"},
			wantError: `unknown encoding "roman"`},
	)
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, what := range map[string]string{
		"PK\x03\x04\x14\x00":              "a zip archive or a spreadsheet",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\r": "binary",
		"a\x00,\x00b\x00\n\x00":           "binary, or text that needs --encoding utf-16le",
		"<!DOCTYPE html>\n<html>\n":       "HTML or XML",
		`{"a":1,"b":2}` + "\n":            "JSON",
		gzipped("[\n  {}\n]"):             "JSON",
	} {
		check(t, example{name: what, text: text, wantError: "not a Parquet, ORC, Arrow or CSV file: it is " + what})
	}
	check(t,
		example{name: "brackets", text: "<a>,[b]\n1,2\n", want: "<a> int64, [b] int64; 1|2"},
		example{name: "cut gzip", text: gzipped(clean)[:40], wantError: "truncated"},
		example{name: "cut zstd", text: zstandard(clean)[:30], wantError: "truncated"},
		example{name: "too wide", text: strings.Repeat("a,", maxColumns) + "a\n", wantError: "more than the limit"},
	)
}
