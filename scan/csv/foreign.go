package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

type signature struct{ magic, what string }

var signatures = []signature{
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

// Markup has a declaration, a closing tag or nothing but a tag in its first line: <DATE>,<TIME> is none.
const markup, json = `^\s*<([!?]|.*</|[^,;|\t\n]*>\s*(\n|$))`, `^\s*(\{\s*["}]|\[\s*[]{["\d])`

// refuseForeign tells what a file is, if it is plainly not delimited text. Markup and
// JSON pass if the user has named a delimiter, and a dump may hold any bytes.
func refuseForeign(head []byte, o scan.TextOptions) error {
	head = head[:min(len(head), 4<<10)]
	first, _ := cutLine(head)
	controls := 0 // a value may hold one, but a table does not start with many
	for _, c := range head {
		controls += int(kernel.Bit(c == 0 || c < ' ' && c != hiveDelimiter && c != o.Delimiter && c-'\t' > 4))
	}
	var what string
	switch at := slices.IndexFunc(signatures, func(s signature) bool { return hasPrefix(head, s.magic) }); {
	case at >= 0:
		what = signatures[at].what
	case !o.Dump && (controls > max(len(head)/20, 3) || bytes.IndexByte(first, 0) >= 0):
		what = wording.Sprintf("binary, or text that needs --encoding utf-16le, and starts with %q", head[:min(len(head), 8)])
	case o.Dump || o.Delimiter != 0 || o.LongDelimiter != "" || bytes.IndexAny(bytes.TrimSpace(head), "<{[") != 0:
		return nil
	case regexp.MustCompile(markup).Match(head):
		what = "HTML or XML"
	case regexp.MustCompile(json).Match(head):
		what = wording.Of("JSON, which needs objects for rows, and neither read_csv nor --skip")
	default:
		return nil
	}
	return fmt.Errorf("not a Parquet, ORC, Arrow or CSV file: it is %s", what)
}
