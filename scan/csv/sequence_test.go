package csv

import (
	"bytes"
	standard "encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// awkward returns a file whose quoted fields look like rows, and its rows.
func awkward(random *rand.Rand, n int) (text string, rows []string) {
	pieces := []string{"a", "bc", ",", "\n", "\r\n", `"`, " ", "1,x\n", strings.Repeat("9,y\n", 1500)}
	text = "n,s\n"
	for i := range n {
		value := "x"
		for range random.IntN(5) {
			value += pieces[random.IntN(len(pieces)-min(i%40, 1))]
		}
		field := `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		if !strings.ContainsAny(value, ",\n") && i%2 == 0 {
			field = value
		}
		text += fmt.Sprint(i, ",", field, []string{"\n", "\r\n", "\r"}[random.IntN(3)])
		rows = append(rows, fmt.Sprint(i, "|", value))
	}
	return text, rows
}

func TestRowsAndLinesAreTheSameAtAnyParallelism(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		text, want := awkward(random, 400)
		line := 1 + strings.Count(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		sizes, workers := sizes{5 << random.IntN(12), 512, 100}, 1+random.IntN(6)
		options := scan.FileOptions{}
		for _, reader := range []func(string) io.Reader{
			func(text string) io.Reader { return strings.NewReader(text) },
			func(text string) io.Reader { return stream{strings.NewReader(text)} },
		} {
			if got := read(reader(text), options, sizes, workers); !slices.Equal(got.rows, want) {
				t.Fatalf("%v, %d workers: %d rows, %v", sizes, workers, len(got.rows), got.err)
			}
			for _, bad := range []string{"1\n", "1,\"x\"y\n", "1,\"x\n"} {
				got := read(reader(text+bad+strings.Repeat("1,x\n", 50)), options, sizes, workers)
				example{wantError: fmt.Sprint("line ", line)}.judge(t, got)
			}
		}
	}
}

func TestAChunkThatIsNeverReadHoldsUpNoOther(t *testing.T) {
	s, err := open(strings.NewReader("v\n11\n22\n33\n"), scan.FileOptions{}, sizes{4, 100, 10})
	if err != nil {
		t.Fatal(err)
	}
	_, _ = s.Next(nil)
	second, _ := s.Next(nil)
	if rows, err := readChunk(second, 1); !slices.Equal(rows, []string{"22"}) {
		t.Error(rows, err)
	}
}

type endless byte

func (c endless) Read(dst []byte) (int, error) {
	return copy(dst, bytes.Repeat([]byte{byte(c)}, len(dst))), nil
}

func TestEndlessRowsAreRefused(t *testing.T) {
	rows := "a,b\n" + strings.Repeat("x,y\n", 300_000)
	for want, r := range map[string]io.Reader{
		"line 1":      endless('x'),
		"line 2":      io.MultiReader(strings.NewReader("a,b\n"), endless('x')),
		"line 300002": io.MultiReader(strings.NewReader(rows+`"`), endless('\n')),
	} {
		example{wantError: want + ": the row is longer than the limit"}.judge(t,
			read(r, scan.FileOptions{}, usualSizes, 2))
	}
}

// shrinking is a file that loses its end after it is opened.
type shrinking struct {
	*strings.Reader
	size int64
}

func (s *shrinking) Size() int64 { return s.size }

func TestAFileThatShrinksIsAnError(t *testing.T) {
	text := "v\n" + strings.Repeat("1\n", 1000)
	file := &shrinking{strings.NewReader(text), int64(len(text))}
	s, err := open(file, scan.FileOptions{}, sizes{4096, 400, 10})
	if err != nil {
		t.Fatal(err)
	}
	file.Reset(text[:1000])
	chunk, _ := s.Next(nil)
	if _, err := readChunk(chunk, 1); !errors.Is(err, scan.ErrTruncated) {
		t.Error(err)
	}
}

func TestOnlyPickedRowsAreConverted(t *testing.T) {
	declared := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int64}}, nil)
	s, err := open(strings.NewReader("v\n1\nx\n3\n"), scan.FileOptions{Columns: declared}, usualSizes)
	if err != nil {
		t.Fatal(err)
	}
	chunk, _ := s.Next(nil)
	n, _ := chunk.Advance(10)
	var picked vector.Selection
	picked.Reset(vector.Bitmap{0b101}, n)
	if v, err := chunk.Read(0, &picked); err != nil || !slices.Equal(vector.Values[int64](v), []int64{1, 3}) {
		t.Error(v, err)
	}
}

func TestASteadyChunkAllocatesNothing(t *testing.T) {
	text := "a,b,c,d,e\n" + strings.Repeat("1,2.5,\"x\"\"y\",31/01/2020 1:02 PM,yes\n,1e-3,,,\n", 50_000)
	s, err := open(strings.NewReader(text), scan.FileOptions{}, sizes{16 << 10, 4096, 100})
	if err != nil {
		t.Fatal(err)
	}
	var chunk scan.Chunk
	step := func() {
		chunk, _ = s.Next(chunk)
		for n, _ := chunk.Advance(200); n > 0; n, _ = chunk.Advance(200) {
			for column := range 5 {
				if _, err := chunk.Read(column, nil); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	step()
	if allocations := testing.AllocsPerRun(50, step); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzAnyFile requires one outcome however a file is cut into blocks.
func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{clean, "T\n\na;b;\r\n1,5;\"x\"\"\n\";\r\n", "1|31 Jan 2020 1:02 PM|1.234,5|\n",
		gzipped(clean), "a|;b\n#\"\n1|;\\\n\r\n", "a,b\nTotal,1\na,b\nx,1\nSum: 1,1\n"} {
		f.Add(seed, uint8(3), false)
	}
	f.Fuzz(func(t *testing.T, text string, block uint8, escapes bool) {
		var options scan.FileOptions
		if escapes {
			options.Text = []scan.TextOptions{
				{Escape: '\\', Nulls: []string{"0"}}, {Dump: true}, {LongDelimiter: "|;", Comment: "#"},
				{SkipTotals: true, SkipRepeatedHeaders: true},
			}[block%4]
		}
		want := read(strings.NewReader(text), options, usualSizes, 1)
		got := read(strings.NewReader(text), options, sizes{1 + int(block), usualSizes.sample, 1}, 1)
		if got.String() != want.String() && (got.err == nil || want.err == nil) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
		read(strings.NewReader(text), options, sizes{1 + int(block), 16, 8}, 1)
	})
}

// FuzzAgainstEncodingCSV requires the same fields wherever encoding/csv finds no fault.
func FuzzAgainstEncodingCSV(f *testing.F) {
	f.Add("a,\"b,\n\"\"\"\n\n,\"\"\n"+strings.Repeat("some words,\"and more\"\n", 9), uint8(5))
	f.Fuzz(func(t *testing.T, text string, block uint8) {
		text = "a,b\nx,y\n" + text
		records, err := standard.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || strings.Contains(text, "\r") || !utf8.ValidString(text) ||
			refuseForeign([]byte(text), scan.TextOptions{Delimiter: ','}) != nil {
			return // it takes a lone CR for text, and drops that of a quoted CRLF
		}
		var want []string
		for _, record := range records[1:] {
			want = append(want, strings.Join(record, "|"))
		}
		options := scan.FileOptions{Text: scan.TextOptions{Delimiter: ',', Header: scan.WithHeader,
			NoEscapes: true, NoComments: true, KeepRepeatedHeaders: true, Quote: '"'}}
		got := read(strings.NewReader(text), options, sizes{1 + int(block), usualSizes.sample, 1}, 2)
		join := func(rows []string) string { return strings.ReplaceAll(strings.Join(rows, "\n"), "NULL", "") }
		if got.err != nil || join(got.rows) != join(want) {
			t.Fatalf("got %q, %v\nwant %q", got.rows, got.err, want)
		}
	})
}
