package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// minSpan keeps tiny pages, and many columns whose pages end at different rows,
// from making tiny batches. A batch that crosses pages costs a copy.
const minSpan = 256

// A column reads one chunk of a flat column, page by page.
type column struct {
	file       *file
	leaf       *leaf
	meta       *chunkMeta
	pages      pageReader
	dictionary dictionary
	locations  pageLocations // if the offset index has been read

	page   page
	first  int64 // the row at which the page starts
	loaded bool
	rows   pageRows

	joined vector.Builder
	piece  vector.Selection
}

func (c *column) reset(f *file, n *node, chunk *columnChunk) error {
	c.file, c.leaf, c.meta, c.page, c.first = f, n.leaf, &chunk.Meta, page{}, 0
	c.rows.node, c.rows.keepLevels, c.rows.dictionary = n, false, &c.dictionary
	c.dictionary.page, c.dictionary.loaded = page{}, false
	c.locations = f.loadedLocations(chunk)
	return c.pages.reset(f, chunk)
}

// seek moves to the page that holds row, and returns the rows left in it.
func (c *column) seek(row int64) (left int, err error) {
	for row >= c.first+int64(c.page.values) {
		// The first page is found by walking, which also finds the dictionary.
		if c.locations != nil && c.page.values > 0 && row < c.meta.Values {
			if err := c.jump(row); err != nil {
				return 0, err
			}
			continue
		}
		p, err := c.pages.nextPage()
		if err != nil {
			return 0, err
		}
		switch p.kind {
		case format.DictionaryPage:
			if c.dictionary.page.kind == format.DictionaryPage || c.page.values > 0 {
				return 0, fmt.Errorf("the dictionary at byte %d is not the chunk's first page", p.offset)
			}
			c.dictionary.page = p
		case format.DataPage, format.DataPageV2:
			c.first += int64(c.page.values)
			c.page, c.loaded = p, false
			if c.first+int64(p.values) > c.meta.Values {
				return 0, fmt.Errorf("the page at byte %d has more rows than its row group", p.offset)
			}
		}
	}
	return int(c.first + int64(c.page.values) - row), nil
}

func (c *column) Span(row int64) (int, error) {
	left, err := c.seek(row)
	if err != nil {
		return 0, err
	}
	rowSize := c.page.size/c.page.values + 1
	span := min(max(left, minSpan), scan.BatchBytes/rowSize+1)
	longest, err := c.longestEntry(scan.BatchBytes / vector.BatchRows)
	if longest > 0 {
		span = min(span, scan.BatchBytes/longest+1)
	}
	return span, err
}

// longestEntry returns the most text that a code of the page can stand for, or 0
// if the whole dictionary has no more than harmless bytes.
func (c *column) longestEntry(harmless int) (int, error) {
	if !isCoded(c.page.encoding) || vector.KindOf(c.leaf.logical) != vector.Bytes ||
		c.dictionary.page.size <= harmless {
		return 0, nil
	}
	err := c.dictionary.load(&c.pages, c.leaf, c.meta)
	return c.dictionary.longest, err
}

func (c *column) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	left, err := c.seek(row)
	if err != nil {
		return nil, err
	}
	if n <= left {
		return c.readInPage(row, n, picked)
	}
	c.joined.Reset(c.leaf.logical)
	for done := 0; done < n; done += left {
		if left, err = c.seek(row + int64(done)); err != nil {
			return nil, err
		}
		left = min(left, n-done)
		var piece *vector.Selection
		if picked != nil {
			piece = &c.piece
			if piece.ResetRange(picked, done, left); piece.Count == 0 {
				continue
			}
		}
		v, err := c.readInPage(row+int64(done), left, piece)
		if err != nil {
			return nil, err
		}
		if err := c.joined.Append(v); err != nil {
			return nil, err
		}
	}
	return c.joined.Vector(), nil
}

// load reads the page, and its dictionary if need be.
func (c *column) load() error {
	if c.loaded {
		return nil
	}
	if isCoded(c.page.encoding) {
		if err := c.dictionary.load(&c.pages, c.leaf, c.meta); err != nil {
			return err
		}
	}
	if err := c.rows.load(&c.pages, &c.page); err != nil {
		return c.page.damaged(err)
	}
	c.loaded = true
	return nil
}

func (c *column) readInPage(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	if err := c.load(); err != nil {
		return nil, err
	}
	v, err := c.rows.read(int(row-c.first), n, picked)
	if err != nil {
		return nil, c.page.damaged(err)
	}
	return v, nil
}
