package csv

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"
)

var signatures = [...]struct{ magic, what string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet (.xlsx, .ods); unpack it or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "an Office document such as a spreadsheet (.xls); save it as CSV"},
	{"%PDF-", "a PDF document"},
	{"SQLite format 3\x00", "an SQLite database"},
	{"Obj\x01\x04", "an Avro file"},
	{"Obj\x01\x02", "an Avro file"},
	{"SEQ\x06", "a Hadoop sequence file"},
	{"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through lz4cat"},
	{"PAR1\x15", "a compressed Parquet file; unpack it"},
	{"ARROW1\x00", "a compressed Arrow file; unpack it"},
	{"version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
}

// refuseForeign tells what a file is, if it is plainly not delimited text. Markup
// and JSON pass if the user has named a delimiter.
func refuseForeign(head []byte, delimiter byte) error {
	head = head[:min(len(head), 4<<10)]
	what := binaryKind(head, delimiter)
	if what == "" && delimiter == 0 {
		what = textKind(bytes.TrimSpace(head))
	}
	if what == "" {
		return nil
	}
	return fmt.Errorf("not a Parquet, ORC, Arrow or CSV file: it is %s", what)
}

func binaryKind(head []byte, delimiter byte) string {
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.magic)) {
			return s.what
		}
	}
	// A value may hold a control character, but a table does not start with many.
	controls, firstLine := 0, true
	for _, c := range head {
		if firstLine = firstLine && c != '\n' && c != '\r'; c < ' ' && c != 1 && c != delimiter && c-'\t' > 4 || c == 0 {
			if controls++; firstLine && (c == 0 || !utf8.Valid(head)) {
				controls = math.MaxInt32
			}
		}
	}
	switch {
	case controls <= max(len(head)/20, 3):
		return ""
	case len(head) >= 4 && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0:
		return "binary, or text that needs --encoding utf-16le"
	default:
		return fmt.Sprintf("binary, and starts with %q", head[:min(len(head), 8)])
	}
}

func textKind(head []byte) string {
	if len(head) < 2 {
		return ""
	}
	line, _ := cutLine(head)
	line, next := bytes.TrimSpace(line), bytes.TrimSpace(head[1:])[0]
	delimited := bytes.ContainsAny(line, delimiters) // as are <DATE>,<TIME> and [id],[name]
	switch head[0] {
	case '<':
		if next == '!' || next == '?' || bytes.Contains(line, []byte("</")) || line[len(line)-1] == '>' && !delimited {
			return "HTML or XML"
		}
	case '{':
		if next == '"' || next == '}' {
			return "JSON"
		}
	case '[':
		if bytes.IndexByte([]byte(`{["]0123456789`), next) >= 0 {
			return "JSON"
		}
	}
	return ""
}
