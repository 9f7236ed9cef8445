package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// pageRows decodes the rows of one data page. A page stores which rows are not
// NULL, and then the values of those alone.
type pageRows struct {
	*node
	dictionary *dictionary
	keepLevels bool // whether levels is wanted even if one bit a row would do

	levels
	encoding  format.Encoding
	undecoded []byte // the values, until one is asked for
	count     int    // of those that are not yet decoded

	hasNulls bool
	present  vector.Bitmap // of the page's rows, if it has NULLs
	values   *vector.Vector
	prefixed bool   // whether the decoder has the values, in place of that
	slides   bool   // whether sliding has them
	codes    hybrid // used if none has
	longest  int    // bytes of a value; 0 until they are measured
	row      int    // the next row
	value    int    // the next value

	sliding                             slidingPage // whose content is also the memory for whole pages
	decoder                             valueDecoder
	rowBits, valueBits, pickedBits      vector.Bitmap
	pickedValues                        vector.Selection
	sliced, picked, converted, expanded vector.Buffer
}

func (r *pageRows) load(pages *pageReader, p *page) error {
	levels, content, err := r.open(pages, p)
	if err != nil {
		return err
	}
	r.row, r.value, r.values, r.count = 0, 0, nil, p.values
	r.prefixed, r.longest = false, 0
	r.codes.reset(nil, 0)
	if r.keepLevels || r.defined > 1 {
		if err := pages.meter.Hold(&r.levels, 2*p.values, "the decoded page"); err != nil {
			return err
		}
	}
	if r.defined > 0 || r.keepLevels {
		before := len(content)
		if content, err = r.readPresence(p, levels, content); err != nil {
			return err
		}
		r.count, r.sliding.at = r.present.Count(), before-len(content)
	}
	r.hasNulls, r.encoding, r.undecoded = r.count < p.values, p.encoding, content
	return nil
}

// open returns the page's levels and content, of which a sliding page has only the start.
func (r *pageRows) open(pages *pageReader, p *page) (levels, content []byte, err error) {
	if r.slides = r.maySlide(pages, p); !r.slides {
		return pages.body(p, &r.sliding.content)
	}
	if err = r.sliding.open(pages, p); err == nil && r.defined > 0 {
		content, err = r.sliding.peekLevels()
	}
	return nil, content, err
}

func (r *pageRows) maySlide(pages *pageReader, p *page) bool {
	return !r.keepLevels && p.levelEncoding == format.RLE && r.leaf.physical != format.Boolean && pages.maySlide(p)
}

// readPresence decodes the levels, and returns the values that follow them.
func (r *pageRows) readPresence(p *page, levels, content []byte) (values []byte, err error) {
	isFirstVersion := p.kind == format.DataPage
	if r.keepLevels || r.defined > 1 || isFirstVersion && p.levelEncoding != format.RLE {
		if values, err = r.decode(r.node, p, levels, content); err == nil {
			r.present = atLeast(r.present, r.definition, r.defined)
		}
		return values, err
	}
	// A top-level column's levels are the bitmap itself.
	levels = levels[p.repetitionSize:]
	if isFirstVersion {
		if levels, content, err = cutSized(content); err != nil {
			return nil, err
		}
	}
	r.present = r.present.Resize(p.values)
	runs := hybrid{data: levels, width: 1}
	return content, runs.readBits(r.present, p.values)
}

func (r *pageRows) decodeValues() (err error) {
	switch content := r.undecoded; {
	case r.slides:
		return nil
	case r.count == 0:
	case isPrefixed(r.leaf, r.encoding):
		r.prefixed = true
		err = r.decoder.openPrefixed(r.leaf, content, r.count)
		r.longest = r.decoder.prefixed.longest
	case !isCoded(r.encoding):
		r.values, err = r.decoder.decode(r.leaf, r.encoding, content, r.count)
	case !r.dictionary.loaded:
		return errors.New("it refers to a dictionary that is missing or empty")
	case len(content) == 0 || content[0] > 32:
		return errors.New("its codes have no valid width")
	default:
		r.codes.reset(content[1:], int(content[0]))
	}
	r.count = 0
	return err
}

// measure returns the bytes of the page's longest string.
func (r *pageRows) measure() (int, error) {
	if err := r.decodeValues(); err != nil {
		return 0, err
	}
	if r.longest == 0 && r.values != nil {
		r.longest = max(longestOf(r.values), 1)
	}
	return r.longest, nil
}

// fitting returns how many rows of a sliding page, from one on, surely take no more than some bytes.
func (r *pageRows) fitting(row, bytes int) (int, error) {
	if err := r.skipValues(r.countValues(r.row, row-r.row)); err != nil {
		return 0, err
	}
	r.row = row
	n, err := r.sliding.fitting(bytes)
	if n >= r.count {
		return vector.BatchRows, err
	}
	return max(n, 1), err
}

// read decodes the picked rows among [row, row+n).
func (r *pageRows) read(row, n int, picked *vector.Selection) (*vector.Vector, error) {
	if err := r.decodeValues(); err != nil {
		return nil, err
	}
	skipped := r.countValues(r.row, row-r.row)
	count := r.countValues(row, n)
	r.row = row + n
	if count == n {
		return r.readValues(skipped, n, picked)
	}
	present := r.rowBits
	if picked != nil {
		r.valueBits, r.pickedBits = r.valueBits.Resize(count), r.pickedBits.Resize(picked.Count)
		kernel.CompactBits(r.valueBits, picked.Bits, present)
		kernel.CompactBits(r.pickedBits, present, picked.Bits)
		r.pickedValues.Reset(r.valueBits, count)
		present, n, picked = r.pickedBits, picked.Count, &r.pickedValues
	}
	if count == 0 || picked != nil && picked.Count == 0 {
		return r.expanded.Nulls(r.leaf.logical, n), r.skipValues(skipped + count)
	}
	values, err := r.readValues(skipped, count, picked)
	if err != nil || values.Len == n {
		return values, err
	}
	return r.expanded.Expand(values, present, n), nil
}

// countValues counts the rows among [row, row+n) that are not NULL. If the page
// has NULLs, it leaves those rows marked in rowBits.
func (r *pageRows) countValues(row, n int) int {
	if !r.hasNulls {
		return n
	}
	r.rowBits = r.rowBits.Resize(n)
	clear(r.rowBits)
	r.rowBits.Put(0, r.present.Bytes(), row, n)
	return r.rowBits.Count()
}

func (r *pageRows) skipValues(n int) error {
	switch {
	case r.slides:
		for step := max(r.count*snappyReach/(r.sliding.left()+1), 1); n > 0; n -= step {
			if _, err := r.slide(min(n, step)); err != nil {
				return err
			}
		}
	case r.prefixed:
		r.decoder.prefixed.skip(n)
	case r.values == nil:
		return r.codes.skip(n)
	default:
		r.value += n
	}
	return nil
}

func (r *pageRows) readValues(skipped, n int, picked *vector.Selection) (*vector.Vector, error) {
	if err := r.skipValues(skipped); err != nil {
		return nil, err
	}
	if picked != nil && picked.Count == n {
		picked = nil
	}
	if r.slides || r.prefixed || r.values != nil {
		stored, err := r.readStored(n)
		if err != nil {
			return nil, err
		}
		return r.leaf.toLogical(r.picked.Select(stored, picked), &r.converted)
	}
	coded := r.sliced.Coded(&r.dictionary.entries, n)
	greatest, err := r.codes.read(coded.Codes)
	if err != nil {
		return nil, err
	}
	if entries := r.dictionary.entries.Values.Len; int(greatest) >= entries {
		return nil, fmt.Errorf("it refers to entry %d of a dictionary of %d", greatest, entries)
	}
	return r.picked.Select(coded, picked), nil
}

// readStored returns the next n values of a page that has no codes.
func (r *pageRows) readStored(n int) (*vector.Vector, error) {
	switch {
	case r.slides:
		return r.slide(n)
	case r.prefixed:
		return r.decoder.readPrefixed(r.leaf, n)
	default:
		r.value += n
		return r.sliced.Slice(r.values, r.value-n, n), nil
	}
}

func (r *pageRows) slide(n int) (*vector.Vector, error) {
	r.count -= n
	return r.sliding.next(&r.decoder, r.leaf, n, r.count+n)
}
