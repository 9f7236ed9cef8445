package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/scan/internal/columnar"
)

// valueSize is what a value takes once it is decoded, if it is not viewed in its page.
// For a string that is its two offsets.
const valueSize = 8

func (f *file) Bulk(group int, columns []int) (bulk int64) {
	for _, column := range columns {
		bulk += f.sumLeaves(group, f.columns[column], func(_ *node, chunk *columnChunk) int64 {
			return plausible(chunk.Meta.Size) + 4*plausible(chunk.Meta.PlainSize)
		})
	}
	return bulk
}

func (f *file) Footprint(group, column int) (held, passing int64) {
	held = f.sumLeaves(group, f.columns[column], func(n *node, chunk *columnChunk) int64 {
		held, compressed := f.footprint(n, chunk)
		passing = max(passing, compressed)
		return held
	})
	return held, passing
}

func (f *file) sumLeaves(group int, n *node, size func(*node, *columnChunk) int64) (sum int64) {
	if n.leaf != nil {
		return size(n, &f.footer.RowGroups[group].Chunks[n.leaf.index])
	}
	for _, child := range n.children {
		sum += f.sumLeaves(group, child, size)
	}
	return sum
}

// plausible keeps sums of a damaged footer's sizes from wrapping.
func plausible(size int64) int64 { return min(max(size, 0), 1<<36) }

// footprint reads the headers of the dictionary and the first data page. Later pages
// are taken to have as many values as that, of the chunk's average size.
func (f *file) footprint(n *node, chunk *columnChunk) (_, compressed int64) {
	var pages pageReader
	if pages.reset(f, chunk) != nil {
		return 0, 0
	}
	var dictionary page
	first, err := pages.nextPage()
	if first.kind == format.DictionaryPage {
		dictionary = first
		first, err = pages.nextPage()
	}
	if err != nil {
		return 0, 0
	}
	meta := &chunk.Meta
	typical := func(all int64, ofDictionary, ofFirst int) int {
		share := min(float64(first.values)/float64(max(meta.Values, 1)), 1)
		return max(ofFirst, int(share*float64(plausible(all)-int64(ofDictionary))))
	}
	held := max(dictionary.stored, typical(meta.Size, dictionary.stored, first.stored))
	if pages.decompress != nil {
		compressed, held = int64(held), typical(meta.PlainSize, dictionary.size, first.size)
	}
	isViewed := n.leaf.physical != format.ByteArray && n.leaf.physical != format.FixedLenByteArray
	if !isViewed || n.leaf.convert != nil {
		dictionary.size += valueSize * dictionary.values
	}
	if n.leaf.physical != format.Boolean && !isCoded(first.encoding) && (!isViewed || first.encoding != format.Plain) {
		held += valueSize * first.values
	}
	if n.lists > 0 || n.defined > 1 {
		held += 2 * first.values // the levels
	}
	return int64(held) + columnar.DictionaryMemory(int64(dictionary.size), int64(dictionary.values), meta.Values), compressed
}
