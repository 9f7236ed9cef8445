package conformance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

var (
	mutations    = flag.Int("mutations", 12, "damaged copies to make of each file")
	mutationSeed = flag.Uint64("mutation-seed", 1, "decides the damage")
)

// frugally fails the test if reading a small file allocates much.
func frugally(t *testing.T, read func()) {
	const limit = 256 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	read()
	metrics.Read(sample)
	if sample[0].Value.Uint64()-before > limit {
		t.Fatalf("allocated %d MiB", (sample[0].Value.Uint64()-before)>>20)
	}
}

// probe uses all that a file offers. It ignores errors, which damage is meant to give.
func probe(data []byte) {
	f, err := open(bytes.NewReader(data), data)
	if err != nil {
		return
	}
	for group := range min(len(f.Groups()), 3) {
		for column, field := range f.Schema().Fields() {
			probeColumn(f, group, column, field, 0)
		}
	}
}

func probeColumn(f scan.File, group, column int, field arrow.Field, depth int) {
	if members, ok := field.Type.(*arrow.StructType); ok && depth < 2 {
		for i, member := range members.Fields() {
			probeColumn(f, group, f.(scan.MemberFile).Member(column, i), member, depth+1)
		}
	}
	f.Bounds(group, column)
	_, _ = f.(scan.RangedFile).Ranges(group, column)
	mayHold, _ := f.(scan.IndexedFile).Bloom(group, column)
	rows := min(f.Groups()[group].Rows, 5000)
	c, err := f.OpenColumn(group, column, nil)
	if err != nil {
		return
	}
	_ = read(c, 0, rows, func(v *vector.Vector) {
		if v, err := v.Clone(); err == nil && mayHold != nil && !arrow.IsNested(field.Type.ID()) {
			mayHold(0, rows, v.Scalar(0))
		}
	})
	// Then a few rows here and there, with the index loaded.
	_, _ = f.(scan.IndexedFile).Zones(group, column)
	c, err = f.OpenColumn(group, column, c)
	for row := int64(1); err == nil && row+3 <= rows; row = 2*row + 7 {
		var picked vector.Selection
		bits := make(vector.Bitmap, kernel.Words(3))
		bits.Set(int(row) % 3)
		picked.Reset(bits, 3)
		if pages, ok := c.(scan.BoundedColumn); ok {
			if _, err = c.Span(row); err != nil {
				break
			}
			pages.ZoneAt(row)
		}
		var v *vector.Vector
		if v, err = c.Read(row, 3, &picked); err == nil {
			_, err = v.Clone()
		}
	}
}

func fuzz(f *testing.F, extension string) {
	for name, data := range files(f) {
		if strings.HasSuffix(name, extension) && len(data) < 4<<10 {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { frugally(t, func() { probe(data) }) })
}

func FuzzParquet(f *testing.F) { fuzz(f, ".parquet") }

func FuzzORC(f *testing.F) { fuzz(f, ".orc") }

func query(t *testing.T, sql string, r io.ReaderAt, size int) (rows int64, err error) {
	options := []sluice.Option{sluice.ReaderAt(r, int64(size)), sluice.Threads(1)}
	result, err := sluice.Query(t.Context(), sql, options...)
	if strings.Contains(fmt.Sprint(err), `"iv"`) { // one file's intervals
		result, err = sluice.Query(t.Context(), sql, append(options, sluice.Columns(must(expr.ParseColumns("iv text"))))...)
	}
	if err != nil {
		return 0, err
	}
	defer result.Close()
	return result.Write(t.Context(), io.Discard, bridge.JSONLines)
}

// mutate leaves the magic alone, without which the file would be read as text.
func mutate(r *rand.Rand, data []byte) []byte {
	data = bytes.Clone(data)
	for range 1 + r.IntN(3) {
		at := r.IntN(len(data) - 4)
		if r.IntN(2) == 0 { // the metadata lies at the end
			at = len(data) - 5 - r.IntN(1<<r.IntN(12))%(len(data)-4)
		}
		switch rest := data[4+at:]; r.IntN(4) {
		case 0:
			rest[0] ^= 1 << r.IntN(8)
		case 1:
			rest[0] = byte(r.IntN(256))
		case 2:
			copy(rest, binary.AppendUvarint(nil, 1<<r.IntN(64)-uint64(r.IntN(3))))
		default:
			clear(rest[:min(len(rest), 1<<r.IntN(6))])
		}
	}
	return data
}

func TestADamagedFileGivesAllItsRowsOrAnErrorThatNamesIt(t *testing.T) {
	all := files(t)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			intact, r := all[name], rand.New(rand.NewPCG(*mutationSeed, uint64(i)))
			for range *mutations / (1 + len(intact)>>15) {
				data := mutate(r, intact)
				frugally(t, func() {
					probe(data)
					rows, err := query(t, "SELECT * FROM 'file'", bytes.NewReader(data), len(data))
					if named, ok := errors.AsType[*scan.Error](err); ok && named.Path == "file" {
						return
					}
					// Damage may leave a sound file that the query or the output refuses.
					if text := fmt.Sprint(err); strings.Contains(text, "not valid UTF-8") || strings.Contains(text, "selects no column") ||
						strings.Contains(text, "which is not supported") {
						return
					}
					for _, group := range must(open(bytes.NewReader(data), data)).Groups() {
						rows -= group.Rows
					}
					if err != nil || rows != 0 {
						t.Errorf("got %d rows too many, and %v, want neither", rows, err)
					}
				})
			}
		})
	}
}

// A shrinker loses all but some bytes once the file is open.
type shrinker struct {
	data   []byte
	shrunk bool
}

func (s *shrinker) ReadAt(dst []byte, offset int64) (int, error) {
	if s.shrunk {
		return bytes.NewReader(s.data[:100]).ReadAt(dst, offset)
	}
	return bytes.NewReader(s.data).ReadAt(dst, offset)
}

func TestAFileThatShrinksGivesAnError(t *testing.T) {
	all := files(t)
	for _, name := range []string{"pyarrow.parquet", "pyarrow.orc"} {
		r := &shrinker{data: all[name]}
		f := must(open(r, r.data))
		r.shrunk = true
		c, err := f.OpenColumn(0, 1, nil)
		if err == nil {
			err = read(c, 0, f.Groups()[0].Rows, func(*vector.Vector) {})
		}
		if !errors.Is(err, scan.ErrTruncated) {
			t.Errorf("%s: got %v, want ErrTruncated", name, err)
		}
	}
}

func TestAParquetFooterMayNotClaimJustAnything(t *testing.T) {
	intact := writeSample()
	start := len(intact) - 8 - int(binary.LittleEndian.Uint32(intact[len(intact)-8:]))
	withRows := func(rows, values int64) []byte {
		var footer format.FileMetaData
		must(0, thrift.Unmarshal(new(thrift.CompactProtocol), intact[start:len(intact)-8], &footer))
		footer.RowGroups[0].NumRows, footer.RowGroups[0].Columns[0].MetaData.NumValues = rows, values
		return must(thrift.Marshal(new(thrift.CompactProtocol), &footer))
	}
	for want, footer := range map[string][]byte{
		"more than the limit of":                 withRows(1<<62, 1<<62),
		"no column of row group 0 has its 5 row": withRows(5, 600),
		"nested more than 32 deep":               bytes.Repeat([]byte{0xfc}, 20<<20), // structs that are unknown fields
	} {
		data := append(binary.LittleEndian.AppendUint32(slices.Concat(intact[:start], footer), uint32(len(footer))), "PAR1"...)
		if _, err := query(t, "SELECT count(*) FROM 'file'", bytes.NewReader(data), len(data)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
