package parquet

import meta "github.com/parquet-go/parquet-go/format"

// indexEntryBytes is the most that a page takes in an index, but for its bounds.
const indexEntryBytes = 32

// A pageIndex tells where each page of a chunk lies, and what values it may have.
type pageIndex struct {
	start     int64 // of the first page; until they are written, offsets count from there
	offsets   meta.OffsetIndex
	values    meta.ColumnIndex
	unbounded bool // whether some page lacks bounds, so that values cannot be written
	bytes     int  // the most that all takes
}

func (x *pageIndex) add(p *page, offset int, firstRow int64, physical meta.Type) {
	x.offsets.PageLocations = append(x.offsets.PageLocations,
		meta.PageLocation{Offset: int64(offset), CompressedPageSize: int32(len(p.sealed)), FirstRowIndex: firstRow})
	least, greatest := p.bounds.exact()
	if greatest == nil && physical == meta.ByteArray {
		least, greatest = p.bounds.shortened()
	}
	x.unbounded = x.unbounded || greatest == nil && p.nulls < p.entries
	x.values.NullPages = append(x.values.NullPages, p.nulls == p.entries)
	x.values.NullCounts = append(x.values.NullCounts, int64(p.nulls))
	x.values.MinValues = append(x.values.MinValues, least)
	x.values.MaxValues = append(x.values.MaxValues, greatest)
	x.bytes += indexEntryBytes + len(least) + len(greatest)
}

// putIndexes writes the column indexes of all chunks, and then their offset indexes.
func (o *output) putIndexes() (err error) {
	chunk := func(i int) *meta.ColumnChunk { return &o.footer.RowGroups[i/len(o.leaves)].Columns[i%len(o.leaves)] }
	for i := 0; i < len(o.indexes) && err == nil; i++ {
		if c := chunk(i); !o.indexes[i].unbounded {
			c.ColumnIndexOffset, c.ColumnIndexLength, err = o.putThrift(&o.indexes[i].values)
		}
	}
	for i := 0; i < len(o.indexes) && err == nil; i++ {
		c, x := chunk(i), &o.indexes[i]
		for page := range x.offsets.PageLocations {
			x.offsets.PageLocations[page].Offset += x.start
		}
		c.OffsetIndexOffset, c.OffsetIndexLength, err = o.putThrift(&x.offsets)
	}
	return err
}
