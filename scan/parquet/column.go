package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/scan/internal/budget"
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
	c.file, c.leaf, c.meta, c.page, c.first, c.loaded = f, n.leaf, &chunk.Meta, page{}, 0, false
	c.rows.node, c.rows.keepLevels, c.rows.dictionary = n, false, &c.dictionary
	c.dictionary.page, c.dictionary.loaded = page{}, false
	c.locations = f.loadedLocations(chunk)
	return c.pages.reset(f, chunk)
}

// seek moves to the page that holds row, and returns the rows left in it.
func (c *column) seek(row int64) (left int, err error) {
	for row >= c.first+int64(c.page.values) {
		if err := c.Verify(); err != nil {
			return 0, err
		}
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

// Verify reports any damage in the rest of a sliding page, which may have spoilt the values so far.
func (c *column) Verify() error {
	if !c.loaded || !c.rows.slides || c.page.isVerified {
		return nil
	} else if err := c.rows.sliding.finish(); err != nil {
		return c.page.damaged(err)
	}
	c.loaded, c.page.isVerified = false, true
	return nil
}

func (c *column) Span(row int64) (int, error) {
	left, err := c.seek(row)
	if err != nil {
		return 0, err
	}
	batchBytes := c.pages.meter.BatchBytes()
	span := min(c.reach(left, minSpan), batchBytes/(c.page.size/c.page.values+1)+1)
	if c.rows.maySlide(&c.pages, &c.page) {
		return c.slidingSpan(row, span)
	}
	longest, err := c.longestValue(batchBytes / vector.BatchRows)
	if longest > 0 {
		span = min(span, batchBytes/longest+1)
	}
	return span, err
}

// slidingSpan shortens a span to what stays in cache, and where memory is tight to what surely fits.
func (c *column) slidingSpan(row int64, span int) (int, error) {
	span = min(span, max(slideBytes/(c.page.size/c.page.values+1), minSpan))
	if !c.needsMeasuring() {
		return span, nil
	} else if err := c.load(); err != nil {
		return 0, err
	}
	fitting, err := c.rows.fitting(int(row-c.first), c.pages.meter.BatchBytes())
	if err != nil {
		return 0, c.page.damaged(err)
	}
	return min(span, fitting), nil
}

func (c *column) isText() bool { return vector.KindOf(c.leaf.logical) == vector.Bytes }

// reach returns the rows left in the page, or a few more if later pages can do no harm.
func (c *column) reach(left, few int) int {
	if c.pages.meter.IsTight() && c.isText() {
		return left
	}
	return max(left, few)
}

// needsMeasuring reports whether the page's strings may be far longer than their mean,
// where that matters.
func (c *column) needsMeasuring() bool {
	meter := c.pages.meter
	return meter.IsTight() && c.isText() && !isCoded(c.page.encoding) &&
		(c.page.size > meter.BatchBytes() || c.page.encoding == format.DeltaByteArray)
}

// longestValue returns the most text that a value of the page can have, or 0 if that does
// not matter, as when its whole dictionary has no more than harmless bytes.
func (c *column) longestValue(harmless int) (int, error) {
	switch {
	case c.needsMeasuring():
		if err := c.load(); err != nil {
			return 0, err
		}
		longest, err := c.rows.measure()
		if err != nil {
			return 0, c.page.damaged(err)
		}
		return longest, nil
	case isCoded(c.page.encoding) && c.isText() && c.dictionary.page.size > harmless:
		err := c.dictionary.load(&c.pages, c.leaf, c.meta)
		return c.dictionary.longest, err
	default:
		return 0, nil
	}
}

// SetMeter implements [budget.Metered].
func (c *column) SetMeter(m *budget.Meter) {
	c.pages.meter, c.rows.decoder.meter, c.dictionary.values.meter = m, m, m
}

// join adds the values of one page to a batch that crosses pages.
func (c *column) join(v *vector.Vector) error {
	if c.isText() {
		size := c.joined.Size() + batches.Size([]*vector.Vector{v}, 0, v.Len)
		if err := c.pages.meter.Hold(&c.joined, 2*size, "a row or a batch that crosses pages"); err != nil {
			return err
		}
	}
	return c.joined.Append(v)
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
			piece.ResetRange(picked, done, left)
			if piece.Count == 0 {
				continue
			}
		}
		v, err := c.readInPage(row+int64(done), left, piece)
		if err != nil {
			return nil, err
		}
		if err := c.join(v); err != nil {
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
