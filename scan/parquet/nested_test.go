package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readJSON reads the picked ones of n rows.
func readJSON(c scan.Column, row, n int, pick func(row int) bool) (rows []string, err error) {
	var picked *vector.Selection
	if pick != nil {
		chosen := make(vector.Bitmap, (n+63)/64)
		for i := range n {
			if pick(row + i) {
				chosen.Set(i)
			}
		}
		picked = new(vector.Selection)
		picked.Reset(chosen, n)
		if picked.Count == 0 {
			return nil, nil
		}
	}
	v, err := c.Read(int64(row), n, picked)
	if err != nil {
		return nil, err
	}
	v = check(v.Clone())
	for row := range v.Len {
		rows = append(rows, "null")
		if !v.IsNull(row) {
			rows[row] = string(text.JSON(v.Type)(nil, v, row))
		}
	}
	return rows, nil
}

type address struct {
	City *string `parquet:"city,dict" json:"city"`
	Zip  int32   `parquet:"zip" json:"zip"`
}

type person struct {
	Home *address `parquet:"home" json:"home"`
	Tags []string `parquet:"tags,list" json:"tags"`
}

type tree struct {
	Grid   [][]int64          `parquet:"grid,list"`
	Places map[string]address `parquet:"places"`
	People []person           `parquet:"people"` // repeated, with no annotation
	Owner  *person            `parquet:"owner"`
}

func some[T any](r *rand.Rand, one func() T) []T {
	items := make([]T, r.IntN(1<<r.IntN(5)))
	for i := range items {
		items[i] = one()
	}
	return items
}

func maybe[T any](r *rand.Rand, value T) *T {
	if r.IntN(4) == 0 {
		return nil
	}
	return &value
}

func trees(n int) []tree {
	r := rand.New(rand.NewPCG(5, 6))
	word := func() string { return fmt.Sprint("w", r.IntN(30)) }
	place := func() address { return address{maybe(r, word()), r.Int32N(1000)} }
	someone := func() person { return person{maybe(r, place()), some(r, word)} }
	rows := make([]tree, n)
	for i := range rows {
		grid := some(r, func() []int64 { return some(r, r.Int64) })
		rows[i] = tree{grid, map[string]address{}, some(r, someone), maybe(r, someone())}
		if i%3 > 0 {
			rows[i].Places[word()] = place()
		}
	}
	return rows
}

// columns returns a value for each column, and then for owner.home and its fields.
func (t *tree) columns() []any {
	values := []any{t.Grid, t.Places, t.People, t.Owner, nil, nil, nil}
	if t.Owner != nil && t.Owner.Home != nil {
		values[4], values[5], values[6] = t.Owner.Home, t.Owner.Home.City, t.Owner.Home.Zip
	}
	return values
}

func TestAnyRowsOfNestedColumnsReadAsWritten(t *testing.T) {
	rows, r := trees(2000), rand.New(rand.NewPCG(7, 8))
	var c scan.Column
	for i := range 6 {
		codec := pq.Compression(&pq.Snappy)
		if i%3 == 0 {
			codec = pq.Compression(&pq.Uncompressed)
		}
		f := check(openBytes(write(t, rows, codec, pq.DataPageVersion(1+i%2), pq.PageBufferSize(100<<(2*i)))))
		member := f.(scan.MemberFile).Member
		home := member(3, 0)
		for place, column := range []int{0, 1, 2, 3, home, member(home, 0), member(home, 1)} {
			c = check(f.OpenColumn(0, column, c))
			for row, n := r.IntN(9), 0; row < len(rows); row += n + r.IntN(2)*r.IntN(200) {
				n = min(1+r.IntN(300), len(rows)-row, check(c.Span(int64(row)))+r.IntN(99))
				var want []string
				rarity := 1 + r.IntN(1<<r.IntN(8))
				got := check(readJSON(c, row, n, func(row int) bool {
					if r.IntN(rarity) > 0 {
						return false
					}
					want = append(want, string(check(json.Marshal(rows[row].columns()[place]))))
					return true
				}))
				if !slices.Equal(got, want) {
					t.Fatalf("layout %d, column %d, from row %d: got\n%s\nwant\n%s", i, place, row, got, want)
				}
			}
		}
	}
}

func TestFlatMembersStayCodedAndHaveBounds(t *testing.T) {
	f := check(openBytes(write(t, trees(200))))
	member := f.(scan.MemberFile).Member
	city := member(member(3, 0), 0)
	if v := check(check(f.OpenColumn(0, city, nil)).Read(0, 200, nil)); v.Dict == nil {
		t.Error("the codes were looked up")
	}
	if b := f.Bounds(0, city); fmt.Sprintf("%s %s", b.Min, b.Max) != "w0 w9" || b.NoNulls {
		t.Errorf("got %+v, want w0 to w9, and perhaps NULLs", b)
	}
	if b := f.Bounds(0, member(member(3, 0), 1)); b.NoNulls {
		t.Error("a required member of an optional struct has no NULLs")
	}
}

type counter struct {
	io.ReaderAt
	bytes int
}

func (c *counter) ReadAt(dst []byte, offset int64) (int, error) {
	c.bytes += len(dst)
	return c.ReaderAt.ReadAt(dst, offset)
}

func TestLargeLists(t *testing.T) {
	type row struct {
		Words []string `parquet:"words,list" parquet-element:",plain"`
	}
	rows := slices.Repeat([]row{{slices.Repeat([]string{strings.Repeat("x", 1000)}, 50)}}, 1000)
	data := write(t, rows, pq.DataPageVersion(2))
	source := &counter{ReaderAt: bytes.NewReader(data)}
	c := check(check(Format.Open(source, int64(len(data)), scan.FileOptions{})).OpenColumn(0, 0, nil))
	check(c.Read(990, 1, nil))
	if source.bytes > len(data)/10 {
		t.Errorf("read %d of %d bytes for one row", source.bytes, len(data))
	}
	c = check(check(openBytes(write(t, rows, pq.PageBufferSize(1<<26)))).OpenColumn(0, 0, nil))
	if size := check(c.Span(0)) * 50_000; size > scan.BatchBytes || size < scan.BatchBytes/2 {
		t.Errorf("a batch takes %d bytes", size)
	}
}

func TestReadersShareTheRowCountsOfPages(t *testing.T) {
	type row struct {
		Words []string `parquet:"words,list" parquet-element:",plain"`
	}
	rows := make([]row, 10_000)
	for i := range rows {
		rows[i].Words = []string{fmt.Sprint(i), strings.Repeat("x", 1000)}
	}
	data := write(t, rows, pq.DataPageVersion(1))
	read := func(f scan.File, row int) scan.Column {
		c := check(f.OpenColumn(0, 0, nil))
		got := check(readJSON(c, row, 1, func(int) bool { return true }))
		if want := string(check(json.Marshal(rows[row].Words))); got[0] != want {
			t.Errorf("row %d: got %.20s", row, got[0])
		}
		return c
	}
	var readers sync.WaitGroup
	f := check(openBytes(data))
	for row := 0; row < len(rows); row += 1111 {
		readers.Go(func() { read(f, row) })
	}
	readers.Wait()

	source := &counter{ReaderAt: bytes.NewReader(data)}
	f = check(Format.Open(source, int64(len(data)), scan.FileOptions{}))
	defer runtime.KeepAlive(read(f, 9800))
	source.bytes = 0
	read(f, 9900)
	if source.bytes > len(data)/5 {
		t.Errorf("the second reader read %d of %d bytes", source.bytes, len(data))
	}
}

// A madePage has a digit for each level, and as values the numbers from 1 on.
type madePage struct{ repetition, definition string }

// listFile writes an optional list of optional int32 in version 1 pages.
func listFile(rows int64, encoding format.Encoding, pages ...madePage) []byte {
	encode := func(value any) []byte { return check(thrift.Marshal(new(thrift.CompactProtocol), value)) }
	file, entries, next := []byte(magic), 0, uint32(1)
	for _, p := range pages {
		body := append(encodeLevels(p.repetition, 1, encoding), encodeLevels(p.definition, 2, encoding)...)
		for range strings.Count(p.definition, "3") {
			body, next = binary.LittleEndian.AppendUint32(body, next), next+1
		}
		size := int32(len(body))
		file = slices.Concat(file, encode(&format.PageHeader{
			UncompressedPageSize: size, CompressedPageSize: size, DataPageHeader: thrift.New(format.DataPageHeader{
				NumValues: int32(len(p.definition)), DefinitionLevelEncoding: encoding, RepetitionLevelEncoding: encoding,
			}),
		}), body)
		entries += len(p.definition)
	}
	one, optional := thrift.New[int32](1), thrift.New(format.Optional)
	chunk := format.ColumnChunk{MetaData: format.ColumnMetaData{Type: format.Int32, NumValues: int64(entries), DataPageOffset: 4}}
	groups := []format.RowGroup{{Columns: []format.ColumnChunk{chunk}, NumRows: rows}}
	meta := encode(&format.FileMetaData{RowGroups: groups, Schema: []format.SchemaElement{
		{Name: "root", NumChildren: one},
		{Name: "a", NumChildren: one, RepetitionType: optional, LogicalType: format.LogicalType{Value: &format.ListType{}}},
		{Name: "bag", NumChildren: one, RepetitionType: thrift.New(format.Repeated)},
		{Name: "array_element", Type: thrift.New(format.Int32), RepetitionType: optional},
	}})
	return append(binary.LittleEndian.AppendUint32(append(file, meta...), uint32(len(meta))), magic...)
}

func encodeLevels(digits string, width int, encoding format.Encoding) (b []byte) {
	if encoding == format.BitPacked {
		var word uint64
		for i, digit := range digits {
			word |= uint64(digit-'0') << (64 - width*(i+1))
		}
		return binary.BigEndian.AppendUint64(nil, word)[:(len(digits)*width+7)/8]
	}
	b = binary.LittleEndian.AppendUint32(nil, uint32(2*len(digits)))
	for _, digit := range digits {
		b = append(b, 2, byte(digit-'0'))
	}
	return b
}

func TestRowsCrossPages(t *testing.T) {
	pages := []madePage{{"0100", "3313"}, {"11", "23"}, {"1", "3"}, {"100", "303"}, {"01", "33"}}
	all := []string{"[1,2]", "[]", "[3,null,4,5,6]", "null", "[7]", "[8,9]"}
	for _, encoding := range []format.Encoding{format.RLE, format.BitPacked} {
		f := check(openBytes(listFile(6, encoding, pages...)))
		for mask := range 1 << len(all) {
			for _, step := range []int{1, 2, 3, 6} {
				var got, want []string
				c := check(f.OpenColumn(0, 0, nil))
				for row := range all {
					if mask>>row&1 != 0 {
						want = append(want, all[row])
					}
					if row%step == 0 {
						got = append(got, check(readJSON(c, row, step, func(row int) bool { return mask>>row&1 != 0 }))...)
					}
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%s, %d at a time: got %s, want %s", encoding, step, got, want)
				}
			}
		}
	}
}

func TestImpossibleLevelsAreReported(t *testing.T) {
	for _, c := range []struct {
		page madePage
		want string
	}{
		{madePage{"100", "333"}, "starts inside a row"},
		{madePage{"000", "333"}, "more rows than its row group"},
		{madePage{"011", "333"}, "end before the rows do"},
		{madePage{"020", "333"}, "a level of 2"},
		{madePage{"010", "313"}, "contradict"},
		{madePage{"010", "033"}, "contradict"},
		{madePage{"00", "333"}, "ends before its values"},
	} {
		if err := readAll(listFile(2, format.RLE, c.page)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v: got %v, want an error with %q", c.page, err, c.want)
		}
	}
}

func TestLevelsOfEveryWidth(t *testing.T) {
	for greatest := uint8(1); greatest <= maxDepth; greatest += 3 {
		want, packed, width := make([]uint8, 16), make(vector.Bitmap, 2), bits.Len8(greatest)
		for i := range want {
			want[i] = uint8(i*37) % (greatest + 1)
			packed.Put(i*width, want[i:i+1], 0, width)
		}
		got := resizeLevels(nil, 15)
		if err := readRuns(got, append([]byte{5}, packed.Bytes()...), greatest); err != nil || !bytes.Equal(got, want[:15]) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func FuzzNestedFile(f *testing.F) {
	f.Add(write(f, trees(10)))
	f.Add(listFile(2, format.RLE, madePage{"01", "32"}, madePage{"10", "31"}))
	f.Fuzz(func(_ *testing.T, data []byte) { _ = readAll(data) })
}
