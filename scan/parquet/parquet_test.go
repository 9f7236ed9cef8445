package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A sample has a column for each pair of physical type and encoding.
type sample struct {
	Bool      *bool    `parquet:"bool,plain"`
	Plain32   int32    `parquet:"plain32,plain"`
	Plain64   *int64   `parquet:"plain64,plain"`
	Coded64   *int64   `parquet:"coded64,dict"`
	Delta32   int32    `parquet:"delta32,delta"`
	Delta64   int64    `parquet:"delta64,delta"`
	Split     float64  `parquet:"split,split"`
	PlainText *string  `parquet:"plain_text,plain"`
	CodedText *string  `parquet:"coded_text,dict"`
	Prefixed  string   `parquet:"prefixed,delta"`
	Lengths   *string  `parquet:"lengths"`
	Fixed     [3]byte  `parquet:"fixed"`
	List      []string `parquet:"list,list"`
}

func samples(n int) []sample {
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([]sample, n)
	for i := range rows {
		number, text := int64(r.Uint64())>>r.IntN(64), strings.Repeat("ab", r.IntN(12))+fmt.Sprint(r.IntN(i+1))
		rows[i] = sample{
			Plain32: int32(number), Delta32: int32(number), Delta64: number, Split: r.Float64(),
			Prefixed: text, Fixed: [3]byte{byte(i), 1, byte(number)}, List: []string{text},
		}
		if r.IntN(4) < i/100%5 { // runs with no value, with some and with all
			s := &rows[i]
			s.Bool, s.Plain64, s.Coded64 = new(number%2 == 0), &number, new(number%7)
			s.PlainText, s.CodedText, s.Lengths = &text, &text, &text
		}
	}
	return rows
}

func (s *sample) scalars() []any {
	scalars := []any{
		nil, int64(s.Plain32), nil, nil, int64(s.Delta32), s.Delta64, s.Split, nil, nil, []byte(s.Prefixed), nil, s.Fixed[:],
	}
	if s.Bool != nil {
		text := []byte(*s.PlainText)
		scalars[0], scalars[2], scalars[3], scalars[7], scalars[8], scalars[10] = *s.Bool, *s.Plain64, *s.Coded64, text, text, text
	}
	return scalars
}

const flatColumns = 12

func write[T any](t testing.TB, rows []T, options ...pq.WriterOption) []byte {
	var file bytes.Buffer
	w := pq.NewGenericWriter[T](&file, options...)
	for from := 0; from < len(rows); from += 50 { // the writer ends pages only between calls
		if _, err := w.Write(rows[from:min(from+50, len(rows))]); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func openBytes(data []byte) (scan.File, error) {
	return Format.Open(bytes.NewReader(data), int64(len(data)), scan.FileOptions{})
}

func TestAnyRowsOfAnyLayoutReadAsWritten(t *testing.T) {
	rows, r := samples(3000), rand.New(rand.NewPCG(3, 4))
	var used scan.Column
	for i, codec := range []compress.Codec{&pq.Uncompressed, &pq.Snappy, &pq.Zstd, &pq.Gzip, &pq.Brotli, &pq.Lz4Raw} {
		for version := 1; version <= 2; version++ {
			f, err := openBytes(write(t, rows, pq.Compression(codec), pq.DataPageVersion(version),
				pq.PageBufferSize(200<<(2*i)), pq.DictionaryMaxBytes(4000)))
			if err != nil {
				t.Fatal(err)
			}
			for column := range flatColumns {
				if used, err = f.OpenColumn(0, column, used); err != nil {
					t.Fatal(err)
				}
				if err := readRandomly(r, used, rows, column); err != nil {
					t.Errorf("%s, version %d, column %s: %v", codec, version, f.Schema().Field(column).Name, err)
				}
			}
		}
	}
}

func readRandomly(r *rand.Rand, c scan.Column, rows []sample, column int) error {
	for row := r.IntN(9); row < len(rows); {
		n, density := 1+r.IntN(min(300, len(rows)-row)), 1+r.IntN(20)
		bits := make(vector.Bitmap, kernel.Words(n))
		for range 1 + n/density {
			bits.Set(r.IntN(n))
		}
		picked := new(vector.Selection)
		picked.Reset(bits, n)
		if density > 12 {
			bits.SetRange(0, n)
			picked = nil
		}
		v, err := c.Read(int64(row), n, picked)
		if err != nil || v.Len != bits.Count() {
			return fmt.Errorf("reading %d rows at %d: %w", n, row, err)
		}
		at := 0
		for offset := range bits.Ones() {
			if got, want := fmt.Sprint(v.Scalar(at)), fmt.Sprint(rows[row+offset].scalars()[column]); got != want {
				return fmt.Errorf("row %d is %s, want %s", row+offset, got, want)
			}
			at++
		}
		row += n + r.IntN(2)*r.IntN(200)
	}
	return nil
}

func TestDictionariesStayCodedAndSteadyReadsAllocateNothing(t *testing.T) {
	f, err := openBytes(write(t, samples(30_000), pq.Compression(&pq.Snappy), pq.PageBufferSize(1<<22)))
	if err != nil {
		t.Fatal(err)
	}
	for column := range flatColumns {
		name := f.Schema().Field(column).Name
		c, err := f.OpenColumn(0, column, nil)
		if err != nil {
			t.Fatal(err)
		}
		var row int64
		allocations := testing.AllocsPerRun(20, func() {
			if v, err := c.Read(row, 1000, nil); err != nil || (v.Dict != nil) != strings.HasPrefix(name, "coded") {
				t.Fatalf("column %s: wrong form, or %v", name, err)
			}
			row += 1000
		})
		if allocations > 0 {
			t.Errorf("column %s: %v allocations a batch", name, allocations)
		}
	}
}

// readAll returns the first error in reading every value of a file.
func readAll(data []byte) error {
	f, err := openBytes(data)
	if err != nil {
		return err
	}
	for group, g := range f.Groups() {
		for column, field := range f.Schema().Fields() {
			f.Bounds(group, column)
			if vector.KindOf(field.Type) == vector.Unsupported {
				continue
			}
			c, err := f.OpenColumn(group, column, nil)
			for row, n := int64(0), 0; err == nil && row < min(g.Rows, 1<<16); row += int64(n) {
				if n, err = c.Span(row); err != nil {
					break
				}
				var v *vector.Vector
				n = int(min(int64(n), g.Rows-row, vector.BatchRows))
				if v, err = c.Read(row, n, nil); err == nil {
					_, err = v.Clone()
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func TestDamageIsReported(t *testing.T) {
	intact := write(t, samples(300))
	for want, damage := range map[string]func(data []byte){
		"fails its checksum":       func(data []byte) { data[60] ^= 1 },
		"page header at byte 4":    func(data []byte) { clear(data[4:12]) },
		"has no footer":            func(data []byte) { data[len(data)-1] = 0 },
		"it claims 4294967295 of":  func(data []byte) { binary.LittleEndian.PutUint32(data[len(data)-8:], 1<<32-1) },
		"the footer is damaged":    func(data []byte) { data[len(data)-8] += 9 },
		"encrypted Parquet is not": func(data []byte) { copy(data[len(data)-4:], encryptedMagic) },
	} {
		data := bytes.Clone(intact)
		damage(data)
		if !strings.Contains(fmt.Sprint(readAll(data)), want) {
			t.Errorf("got %v, want an error with %q", readAll(data), want)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(write(f, samples(40)))
	f.Add(write(f, samples(250), pq.DataPageVersion(1), pq.Compression(&pq.Snappy)))
	f.Fuzz(func(_ *testing.T, data []byte) { _ = readAll(data) })
}

func TestHugePageGivesBoundedBatches(t *testing.T) {
	type row struct {
		Blob string `parquet:"blob,plain"`
	}
	rows := make([]row, 400)
	for i := range rows {
		rows[i].Blob = strings.Repeat("x", 100_000)
	}
	c := check(check(openBytes(write(t, rows, pq.PageBufferSize(1<<26)))).OpenColumn(0, 0, nil))
	if size := check(c.Span(0)) * 100_000; size > scan.BatchBytes+100_000 || size < scan.BatchBytes/2 {
		t.Errorf("a batch takes %d bytes", size)
	}
}
