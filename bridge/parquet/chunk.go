package parquet

import (
	"math/bits"
	"runtime/debug"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

// A dictionaryLimit is the bytes of entries at which a leaf's further pages are plain.
type dictionaryLimit int

// newDictionaryLimit goes by the limit of the process, since a format does not know the query's.
func newDictionaryLimit() dictionaryLimit {
	const least, most, share = 256 << 10, 2 << 20, 1024
	return dictionaryLimit(min(max(debug.SetMemoryLimit(-1)/share, least), most))
}

// entries bounds their number too, since each takes room in a hash table.
func (l dictionaryLimit) entries() int { return int(l) / 8 }

// A chunk is one leaf's pages in the open row group.
type chunk struct {
	*leaf
	pages         []byte
	values, nulls int64
	size          int64 // of the pages before compression
	bounds        bounds
	index         pageIndex
	encodings     []meta.Encoding // beside those that every chunk has

	dictionary hashtable.Strings
	limit      dictionaryLimit
	entries    []byte // the dictionary's, plainly encoded
	// plain is set by the first plain page. No coded one may follow, since some readers
	// would look up the plain values too.
	plain bool
}

func (c *chunk) reset() {
	c.dictionary.Expect(c.dictionary.Len())
	c.dictionary.Reset()
	*c = chunk{leaf: c.leaf, pages: c.pages[:0], dictionary: c.dictionary, limit: c.limit, entries: c.entries[:0]}
}

func (c *chunk) takesCodes() bool {
	return !c.plain && c.dictionary.Len() < c.limit.entries() && len(c.entries) < int(c.limit)
}

func (c *chunk) add(p *page, firstRow int64, w *pager) error {
	if p.distinct == nil && p.nulls < p.entries || !c.takesCodes() {
		c.plain = true
		p.varied.Store(true)
	}
	switch {
	case p.distinct == nil:
	case c.plain:
		w.sealPlain(p, w.expanded.Take(p.distinct, p.codes), c.physical)
	default:
		if err := c.recode(p, w); err != nil {
			return err
		}
		w.sealCoded(p, max(bits.Len(uint(c.dictionary.Len()-1)), 1))
	}
	if p.encoding != meta.Plain && !slices.Contains(c.encodings, p.encoding) {
		c.encodings = append(c.encodings, p.encoding)
	}
	c.index.add(p, len(c.pages), firstRow, c.physical)
	c.bounds.widen(p.bounds)
	c.pages = mem.Extend(c.pages, len(p.sealed))
	copy(c.pages[len(c.pages)-len(p.sealed):], p.sealed)
	c.values += int64(p.entries)
	c.nulls += int64(p.nulls)
	c.size += int64(p.size)
	return nil
}

// recode turns a page's codes into the dictionary's, which gains the values that are new.
func (c *chunk) recode(p *page, w *pager) error {
	known := c.dictionary.Len()
	w.codes = mem.Resize(w.codes, p.distinct.Len)
	if err := c.dictionary.Intern(w.codes, asKeys(p.distinct)); err != nil {
		return err
	}
	kernel.Gather(p.codes, w.codes, p.codes)
	w.added = mem.Resize(w.added, c.dictionary.Len()-known)
	for row, code := range w.codes {
		if int(code) >= known {
			w.added[int(code)-known] = uint32(row)
		}
	}
	c.entries = appendPlain(c.entries, w.expanded.Take(p.distinct, w.added), c.physical)
	return nil
}

// finish returns the page that goes before the others, if any, and the description of
// the chunk at that offset in the file.
func (c *chunk) finish(offset int64, w *pager) (dictionary []byte, m meta.ColumnMetaData) {
	m = meta.ColumnMetaData{
		Type: c.physical, PathInSchema: c.path, NumValues: c.values, TotalUncompressedSize: c.size,
		Encoding: append([]meta.Encoding{meta.Plain, meta.RLE}, c.encodings...), Statistics: meta.Statistics{NullCount: c.nulls},
	}
	m.Statistics.MinValue, m.Statistics.MaxValue = c.bounds.exact()
	if m.Statistics.MaxValue != nil && c.physical != meta.Float && c.physical != meta.Double { // whose zeros get a sign
		m.Statistics.IsMinValueExact, m.Statistics.IsMaxValueExact = thrift.New(true), thrift.New(true)
	}
	if c.dictionary.Len() > 0 {
		header := meta.DictionaryPageHeader{NumValues: int32(c.dictionary.Len())}
		var size int
		w.dictionary, size = w.seal(w.dictionary[:0], c.entries, meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
		dictionary, m.DictionaryPageOffset = w.dictionary, offset
		m.TotalUncompressedSize += int64(size)
	}
	m.DataPageOffset = offset + int64(len(dictionary))
	m.TotalCompressedSize = int64(len(dictionary) + len(c.pages))
	c.index.start = m.DataPageOffset
	return dictionary, m
}

// footerBytes bounds what describes the chunk at the end of the file.
func (c *chunk) footerBytes() int {
	size := 128 + c.index.bytes + min(len(c.bounds.least), maxBound) + min(len(c.bounds.greatest), maxBound)
	for _, name := range c.path {
		size += 4 + len(name)
	}
	return size
}
