package parquet

import (
	"fmt"
	"sort"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/scan"
)

// maxIndexSize bounds a chunk's column index and its offset index. Larger ones go unused.
const maxIndexSize = 64 << 20

var _ interface {
	scan.IndexedFile
	scan.RangedFile
} = (*file)(nil)

// columnIndex has the statistics of each data page of a chunk.
type columnIndex struct {
	NullPages thrift.Slice[bool]   `thrift:"1,required"`
	Min       thrift.Slice[[]byte] `thrift:"2,required"`
	Max       thrift.Slice[[]byte] `thrift:"3,required"`
	Nulls     thrift.Slice[int64]  `thrift:"5,optional"`
}

// pageLocations is an offset index: where each data page of a chunk starts.
type pageLocations []format.PageLocation

// indexedChunk returns a chunk whose indexes can be used, or nil.
func (f *file) indexedChunk(group int, n *node) *columnChunk {
	if !n.isFlat() {
		return nil
	}
	chunk := &f.footer.RowGroups[group].Chunks[n.leaf.index]
	if chunk.Encrypted || chunk.FilePath != "" {
		return nil
	}
	return chunk
}

func (f *file) Zones(group, column int) ([]scan.Zone, error) {
	n, rows := f.columns[column], f.groups[group].Rows
	chunk := f.indexedChunk(group, n)
	if chunk == nil || f.misplacesRows(n.leaf, &chunk.Meta) {
		return nil, nil
	}
	var index columnIndex
	if ok, err := f.readIndex(chunk.ColumnIndexOffset, chunk.ColumnIndexLength, &index); !ok {
		return nil, err
	}
	pages, err := f.loadLocations(chunk, rows)
	if pages == nil || len(index.NullPages) != len(pages) || len(index.Min) != len(pages) || len(index.Max) != len(pages) {
		return nil, err
	}
	zones := make([]scan.Zone, len(pages))
	for i := range zones {
		var s statistics
		if !index.NullPages[i] {
			s.Min, s.Max = index.Min[i], index.Max[i]
		}
		// Writers that gathered no statistics mark pages of values as NULL pages, so
		// the mark and the count must bear each other out.
		zoneRows := pages.rows(i, rows)
		if len(index.Nulls) == len(pages) && index.NullPages[i] == (index.Nulls[i] == zoneRows) {
			s.Nulls = thrift.New(index.Nulls[i])
		}
		zones[i] = scan.Zone{Rows: zoneRows, Bounds: f.boundsOf(n, &s, zoneRows)}
	}
	return zones, nil
}

// readIndex reports whether there is an intact index. Only a failed read is an error.
func (f *file) readIndex(offset int64, length int32, index any) (ok bool, err error) {
	if offset <= 0 || length <= 0 || length > maxIndexSize || offset > f.dataEnd-int64(length) {
		return false, nil
	}
	data := make([]byte, length)
	if err := scan.ReadAt(f.reader, data, offset); err != nil {
		return false, fmt.Errorf("page index: %w", err)
	}
	_, damage := decodeThrift(data, index)
	return damage == nil, nil
}

// loadLocations reads a chunk's offset index, and keeps it for the chunk's decoders.
func (f *file) loadLocations(chunk *columnChunk, rows int64) (pageLocations, error) {
	if pages := f.loadedLocations(chunk); pages != nil {
		return pages, nil
	}
	var index struct {
		Pages thrift.Slice[format.PageLocation] `thrift:"1,required"`
	}
	ok, err := f.readIndex(chunk.OffsetIndexOffset, chunk.OffsetIndexLength, &index)
	pages := pageLocations(index.Pages)
	if !ok || len(pages) == 0 || pages[0].FirstRowIndex != 0 {
		return nil, err
	}
	after := chunk.Meta.start() - 1
	for i, p := range pages {
		if p.Offset <= after || p.Offset >= f.dataEnd || p.FirstRowIndex < 0 || pages.rows(i, rows) <= 0 {
			return nil, nil
		}
		after = p.Offset
	}
	f.locations.Store(chunk, pages)
	return pages, nil
}

func (f *file) loadedLocations(chunk *columnChunk) pageLocations {
	loaded, _ := f.locations.Load(chunk)
	pages, _ := loaded.(pageLocations)
	return pages
}

// rows counts the rows of a page, given those of the chunk.
func (l pageLocations) rows(page int, all int64) int64 {
	if page+1 < len(l) {
		all = l[page+1].FirstRowIndex
	}
	return all - l[page].FirstRowIndex
}

// jump moves straight to the page that the offset index gives for row.
func (c *column) jump(row int64) error {
	i := sort.Search(len(c.locations), func(i int) bool { return c.locations[i].FirstRowIndex > row }) - 1
	at := c.locations[i]
	c.pages.next = at.Offset
	p, err := c.pages.nextPage()
	if err != nil {
		return err
	}
	if p.kind == format.DictionaryPage || int64(p.values) != c.locations.rows(i, c.meta.Values) {
		return fmt.Errorf("the page index is damaged: it miscounts the rows of the page at byte %d", at.Offset)
	}
	c.page, c.first, c.loaded = p, at.FirstRowIndex, false
	return nil
}

func (f *file) Ranges(group, column int) ([]scan.Range, error) {
	return f.appendRanges(nil, &f.footer.RowGroups[group], f.columns[column]), nil
}

func (f *file) appendRanges(ranges []scan.Range, group *rowGroup, n *node) []scan.Range {
	for _, child := range n.children {
		ranges = f.appendRanges(ranges, group, child)
	}
	if n.leaf == nil {
		return ranges
	}
	meta := &group.Chunks[n.leaf.index].Meta
	if start := meta.start(); start > 0 && start < f.dataEnd && meta.Size > 0 {
		// A pageReader reads a little past the last page.
		length := min(min(meta.Size, f.dataEnd)+minBodyRead, f.dataEnd-start)
		ranges = append(ranges, scan.Range{Offset: start, Length: length})
	}
	return ranges
}
