package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A chunk is a flat column of a group, and its values.
type chunk struct {
	scan.File
	scan.IndexedFile
	file, name    string
	group, column int
	values        []any
}

func (c chunk) String() string {
	return fmt.Sprintf("%s, group %d, column %s", c.file, c.group, c.name)
}

func eachChunk(t *testing.T, test func(chunk)) {
	for name, data := range files(t) {
		f := must(open(bytes.NewReader(data), data))
		for column, field := range f.Schema().Fields() {
			eachMember(f, column, field, func(column int, field arrow.Field) {
				for group, g := range f.Groups() {
					values := scalars(must(f.OpenColumn(group, column, nil)), 0, g.Rows)
					test(chunk{f, f.(scan.IndexedFile), name, field.Name, group, column, values})
				}
			})
		}
	}
}

// eachMember visits the flat columns and the flat fields of structs.
func eachMember(f scan.File, column int, field arrow.Field, visit func(int, arrow.Field)) {
	if members, ok := field.Type.(*arrow.StructType); ok {
		for i, member := range members.Fields() {
			eachMember(f, f.(scan.MemberFile).Member(column, i), member, visit)
		}
	} else if !arrow.IsNested(field.Type.ID()) && vector.KindOf(field.Type) != vector.Unsupported {
		visit(column, field)
	}
}

func compare(value, bound any) int {
	switch value := value.(type) {
	case bool:
		return cmp.Compare(kernel.Bit(value), kernel.Bit(bound.(bool)))
	case int64:
		return cmp.Compare(value, bound.(int64))
	case uint64:
		return cmp.Compare(value, bound.(uint64))
	case float64:
		if math.IsNaN(value) || math.IsNaN(bound.(float64)) {
			return 0
		}
		return cmp.Compare(value, bound.(float64))
	case decimal128.Num:
		return value.Cmp(bound.(decimal128.Num))
	default:
		return bytes.Compare(value.([]byte), bound.([]byte))
	}
}

func covers(b expr.Bounds, value any) bool {
	if value == nil {
		return !b.NoNulls
	}
	cut, isText := b.Max.([]byte)
	return !b.AllNulls && (b.Min == nil || compare(value, b.Min) >= 0) &&
		(b.Max == nil || compare(value, b.Max) <= 0 || isText && bytes.HasPrefix(value.([]byte), cut))
}

// expect requires an index to have been used for the columns listed for each file.
func expect(t *testing.T, used map[string][]string, want map[string]string) {
	all := files(t)
	for file, columns := range want {
		for column := range strings.FieldsSeq(columns) {
			if all[file] != nil && !slices.Contains(used[file], column) {
				t.Errorf("%s: the index of column %s is of no use", file, column)
			}
		}
	}
}

const (
	commonColumns  = "i16 i32 i64 f64 text blob day "
	parquetColumns = commonColumns + "i8 f32 time dec9 dec18 u8 u16 u32 u64 fixed "
)

func TestZonesHoldEveryValue(t *testing.T) {
	bounded := map[string][]string{}
	eachChunk(t, func(c chunk) {
		zones, rest := must(c.Zones(c.group, c.column)), c.values
		whole := c.Bounds(c.group, c.column)
		if i := slices.IndexFunc(rest, func(v any) bool { return !covers(whole, v) }); i >= 0 {
			t.Errorf("%v: %v is outside %+v", c, rest[i], whole)
		}
		for n, zone := range zones {
			if i := slices.IndexFunc(rest[:zone.Rows], func(v any) bool { return !covers(zone.Bounds, v) }); i >= 0 {
				t.Errorf("%v, zone %d: %v is outside %+v", c, n, rest[i], zone.Bounds)
			}
			rest = rest[zone.Rows:]
			if n > 0 && zone.Bounds.Min != nil && zone.Bounds.Max != nil {
				bounded[c.file] = append(bounded[c.file], c.name)
			}
		}
		if zones != nil && len(rest) > 0 {
			t.Errorf("%v: %d rows are in no zone", c, len(rest))
		}
	})
	expect(t, bounded, map[string]string{
		"pyarrow.parquet": parquetColumns + "bool dec25", "pyarrow.orc": "i16 i32 i64 f64 text day bool i8 f32 time dec9 dec25",
		"parquet-go.parquet": "i8 u32 i64 f32 text dec", "alltypes_tiny_pages.parquet": "id string_col",
		"int32_with_null_pages.parquet": "int32_field", "TestOrcFile.testPredicatePushdown.orc": "int1 string1",
	})
}

func TestPageHeadersBoundEveryValue(t *testing.T) {
	bounded := map[string][]string{}
	eachChunk(t, func(c chunk) {
		column := must(c.OpenColumn(c.group, c.column, nil))
		pages, ok := column.(scan.BoundedColumn)
		for row := int64(0); ok && row < int64(len(c.values)); {
			must(column.Span(row))
			zone := pages.ZoneAt(row)
			values := c.values[row:][:zone.Rows]
			if i := slices.IndexFunc(values, func(v any) bool { return !covers(zone.Bounds, v) }); i >= 0 {
				t.Errorf("%v, row %d: %v is outside %+v", c, row, values[i], zone.Bounds)
			}
			row += zone.Rows
			if zone.Bounds.Min != nil && zone.Bounds.Max != nil {
				bounded[c.file] = append(bounded[c.file], c.name)
			}
		}
	})
	expect(t, bounded, map[string]string{"parquet-go.parquet": "i8 u32 i64 f32 text dec"})
}

// neighbour returns a value of the same type that is likely to be absent.
func neighbour(value any) any {
	switch value := value.(type) {
	case int64:
		return value + 1
	case uint64:
		return value + 1
	case float64:
		return float64(float32(value + 0.03))
	case decimal128.Num:
		return value.Add(decimal128.FromI64(1))
	default:
		return append(bytes.Clone(value.([]byte)), '!')
	}
}

func TestBloomFiltersPassEveryValueAndFewOthers(t *testing.T) {
	selective := map[string][]string{}
	eachChunk(t, func(c chunk) {
		mayHold := must(c.Bloom(c.group, c.column))
		if mayHold == nil {
			return
		}
		present := map[string]bool{}
		for row, value := range c.values {
			if value == 0.0 { // the other zero is equal
				value = -value.(float64)
			}
			present[fmt.Sprint(value)] = true
			if value != nil && !mayHold(int64(row), int64(row)+1, value) {
				t.Errorf("%v: row %d, %v, is denied", c, row, value)
				return
			}
		}
		var absent, passed int
		for row, value := range c.values {
			if value != nil && !present[fmt.Sprint(neighbour(value))] {
				absent, passed = absent+1, passed+int(kernel.Bit(mayHold(int64(row), int64(row)+1, neighbour(value))))
			}
		}
		if passed*5 < absent {
			selective[c.file] = append(selective[c.file], c.name)
		}
	})
	expect(t, selective, map[string]string{
		"pyarrow.parquet": parquetColumns + "dec25", "duckdb.parquet": parquetColumns + "uuid ms tod d4", "pyarrow.orc": commonColumns,
		"parquet-go.parquet":                      "i8 u32 i64 f32 f64 text fixed dec",
		"data_index_bloom_encoding_stats.parquet": "String", "data_index_bloom_encoding_with_length.parquet": "String",
	})
}

// A recorder notes what is read.
type recorder struct {
	io.ReaderAt
	reads []scan.Range
}

func (r *recorder) ReadAt(dst []byte, offset int64) (int, error) {
	r.reads = append(r.reads, scan.Range{Offset: offset, Length: int64(len(dst))})
	return r.ReaderAt.ReadAt(dst, offset)
}

func TestSeeksByTheIndexFindTheSameRows(t *testing.T) {
	eachChunk(t, func(c chunk) {
		rows := int64(len(c.values))
		must(c.Zones(c.group, c.column))
		decoder := must(c.OpenColumn(c.group, c.column, nil))
		for row := rows / 7; row < rows; row += rows/5 + 70 {
			to := min(row+70, rows)
			if got, want := fmt.Sprint(scalars(decoder, row, to)), fmt.Sprint(c.values[row:to]); got != want {
				t.Fatalf("%v, row %d: got %s, want %s", c, row, got, want)
			}
		}
	})
}

func TestASeekByTheOffsetIndexReadsNoPageOnTheWay(t *testing.T) {
	data := writeSample()
	r := &recorder{ReaderAt: bytes.NewReader(data)}
	f := must(open(r, data))
	const fixed = 6
	readsForLastRow := func() int {
		r.reads = nil
		scalars(must(f.OpenColumn(0, fixed, nil)), 599, 600)
		return len(r.reads)
	}
	walking := readsForLastRow()
	must(f.(scan.IndexedFile).Zones(0, fixed))
	if seeking := readsForLastRow(); seeking > 3 || walking < 10 {
		t.Errorf("%d reads with the index, and %d without", seeking, walking)
	}
}

func TestRangesCoverWhatDecodingReads(t *testing.T) {
	for name, data := range files(t) {
		r := &recorder{ReaderAt: bytes.NewReader(data)}
		f := must(open(r, data))
		for group, g := range f.Groups() {
			for column, field := range f.Schema().Fields() {
				ranges := must(f.(scan.RangedFile).Ranges(group, column))
				r.reads = nil
				must(0, read(must(f.OpenColumn(group, column, nil)), g.Rows/2, g.Rows, func(*vector.Vector) {}))
				for _, got := range r.reads {
					if !slices.ContainsFunc(ranges, func(in scan.Range) bool {
						return got.Offset >= in.Offset && got.Offset+got.Length <= in.Offset+in.Length
					}) {
						t.Errorf("%s, group %d, column %s: read %v, outside %v", name, group, field.Name, got, ranges)
					}
				}
			}
		}
	}
}
