package ipc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	arrowipc "github.com/apache/arrow/go/v14/arrow/ipc"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// pipe hides all but Read.
type pipe struct{ io.Reader }

func bothWays(data []byte) []io.Reader {
	return []io.Reader{bytes.NewReader(data), pipe{bytes.NewReader(data)}}
}

// read returns the first rows as text, a batch of two at a time.
func read(r io.Reader) (string, error) {
	s, err := open(r, scan.FileOptions{})
	if err != nil {
		return "", err
	}
	defer s.Close()
	var text []byte
	var chunk scan.Chunk
	for {
		if chunk, err = s.Next(chunk); chunk == nil {
			return string(text), err
		}
		for range 100 {
			n, _ := chunk.Advance(2)
			if n == 0 {
				break
			}
			rows := make([][]byte, n)
			for column := range s.Schema().NumFields() {
				v, err := chunk.Read(column, nil)
				if err != nil {
					return "", err
				}
				for row, v := 0, new(vector.Buffer).Flatten(v); row < n; row++ {
					if !v.IsNull(row) {
						rows[row] = format.For(v.Type)(rows[row], v, row)
					}
					rows[row] = append(rows[row], '|')
				}
			}
			text = append(append(text, bytes.Join(rows, []byte{'\n'})...), '\n')
		}
	}
}

var codedText = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}

func recordOf(tb testing.TB, rows string, types ...arrow.DataType) arrow.Record {
	var fields []arrow.Field
	for i, t := range types {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: t, Nullable: true})
	}
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	if err != nil {
		tb.Fatal(err)
	}
	return record
}

const sampleRows = "1|x|p|[1,2]|{\"k\":true}|1.50|\n||||||\n3|yy|q|[]|{\"k\":null}|-2.00|\n"

func sample(tb testing.TB) arrow.Record {
	return recordOf(tb, `[{"a":1,"b":"x","c":"p","d":[1,2],"e":{"k":true},"f":"1.5"}, {},
		{"a":3,"b":"yy","c":"q","d":[],"e":{},"f":"-2"}]`,
		arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String, codedText, arrow.ListOf(arrow.PrimitiveTypes.Int64),
		arrow.StructOf(arrow.Field{Name: "k", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}),
		&arrow.Decimal128Type{Precision: 5, Scale: 2})
}

func write(tb testing.TB, asFile bool, records []arrow.Record, options ...arrowipc.Option) []byte {
	file, err := os.Create(filepath.Join(tb.TempDir(), "t.arrow"))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	options = append(options, arrowipc.WithSchema(records[0].Schema()))
	var w interface {
		Write(arrow.Record) error
		Close() error
	} = arrowipc.NewWriter(file, options...)
	if asFile {
		w, err = arrowipc.NewFileWriter(file, options...)
	}
	for _, record := range records {
		err = errors.Join(err, w.Write(record))
	}
	err = errors.Join(err, w.Close())
	data, readErr := os.ReadFile(file.Name())
	if err = errors.Join(err, readErr); err != nil {
		tb.Fatal(err)
	}
	return data
}

// samples has two of the sample record in each form.
func samples(tb testing.TB) map[string][]byte {
	files, record := map[string][]byte{}, sample(tb)
	for _, asFile := range []bool{false, true} {
		for codec, options := range map[string][]arrowipc.Option{
			"none": nil, "lz4": {arrowipc.WithLZ4()}, "zstd": {arrowipc.WithZstd()},
		} {
			files[fmt.Sprint(codec, " as a file: ", asFile)] = write(tb, asFile, []arrow.Record{record, record},
				options...)
		}
	}
	return files
}

func expect(t *testing.T, r io.Reader, want string) {
	t.Helper()
	if got, err := read(r); got != want || err != nil {
		t.Errorf("%T: got %q, %v; want %q", r, got, err, want)
	}
}

func TestEachFormAndCodec(t *testing.T) {
	for name, data := range samples(t) {
		t.Run(name, func(t *testing.T) {
			if !Format.Recognize(data[:scan.HeadSize]) {
				t.Error("not recognised")
			}
			for _, r := range bothWays(data) {
				expect(t, r, sampleRows+sampleRows)
			}
		})
	}
}

func TestDictionariesGrowAndAreReplaced(t *testing.T) {
	var records []arrow.Record
	for _, rows := range []string{`[{"a":"x"}]`, `[{"a":"x"},{"a":"y"}]`, `[{"a":"z"}]`} {
		records = append(records, recordOf(t, rows, codedText))
	}
	for _, r := range bothWays(write(t, false, records, arrowipc.WithDictionaryDeltas(true))) {
		expect(t, r, "x|\nx|\ny|\nz|\n")
	}
}

func fixture(tb testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// Arrow's Go writer cannot make these. Polars wrote a string view and a categorical with
// LZ4, and pyarrow a decimal32, a decimal256 and a list view.
func TestOtherWriters(t *testing.T) {
	for _, r := range bothWays(fixture(t, "polars.arrow")) {
		expect(t, r, "a|x|\n|y|\na string of more than twelve bytes|x|\n")
	}
	expect(t, bytes.NewReader(fixture(t, "pyarrow.arrows")), "-1.50|-1.50|[1,2]|\n|||\n2.00|2.00|[]|\n")
}

func TestOtherColumnsAreReadBesideAnUnsupportedOne(t *testing.T) {
	record := recordOf(t, `[{"a":1,"b":7}]`, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int8), arrow.PrimitiveTypes.Int8)
	s, err := open(bytes.NewReader(write(t, false, []arrow.Record{record})), scan.FileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	chunk, _ := s.Next(nil)
	_, _ = chunk.Advance(1)
	if _, err := chunk.Read(0, nil); err == nil || !strings.Contains(err.Error(),
		"record 0: the type run_end_encoded") {
		t.Error(err)
	}
	if v, err := chunk.Read(1, nil); err != nil || v.Scalar(0) != int64(7) {
		t.Error(v, err)
	}
}

func TestNoPartPassesForTheWhole(t *testing.T) {
	for name, data := range samples(t) {
		for size := 0; size < len(data); size += 4 {
			for _, r := range bothWays(data[:size]) {
				if _, err := read(r); !errors.Is(err, scan.ErrTruncated) {
					t.Fatalf("%s, %T, cut to %d of %d bytes: %v", name, r, size, len(data), err)
				}
			}
		}
	}
	stream := write(t, false, []arrow.Record{sample(t)})
	if _, err := read(bytes.NewReader(append(stream, stream...))); err == nil {
		t.Error("a second stream is ignored")
	}
}

// readDamaged requires that little memory is taken, and that nothing panics.
func readDamaged(t *testing.T, data []byte) {
	before := allocated()
	for _, r := range bothWays(data) {
		_, _ = read(r)
	}
	if took := allocated() - before; took > 300<<20 { // two of zstd's largest windows
		t.Fatalf("%d bytes were allocated", took)
	}
}

func allocated() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func TestEachByteDamaged(t *testing.T) {
	data := write(t, true, []arrow.Record{sample(t)})
	for _, data := range [][]byte{data, fixture(t, "pyarrow.arrows")} {
		for at, was := range data {
			for _, data[at] = range []byte{0x7f, 0xff} {
				readDamaged(t, data)
			}
			data[at] = was
		}
	}
}

func FuzzIPC(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Add(fixture(f, "polars.arrow"))
	f.Add(fixture(f, "pyarrow.arrows"))
	f.Fuzz(readDamaged)
}
