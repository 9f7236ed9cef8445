package parquet

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"weak"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

// An entryReader reads a leaf of a nested column. It finds the entries of rows,
// which may cross pages, and has a column decode them as if they were rows.
type entryReader struct {
	column
	node      *node
	slotLevel uint8 // the least definition level of an entry that has a row in the leaf's vector
	groupRows int64
	counted   *sync.Map // by offset, the rows of the pages that any reader of the chunk has counted

	firstRow int64         // the rows that start before the page
	pageRows int           // and in it
	starts   vector.Bitmap // the entries at which they do, once the page is loaded
	row      int64         // the first row that starts at or after entry
	entry    int

	// The result of a read. While the values are in one page, they stay there.
	levels
	latest *vector.Vector

	marks, bits    vector.Bitmap
	entries, slots vector.Selection
	empty          vector.Buffer
}

func (r *entryReader) reset(f *file, group int, n *node, slotLevel uint8) error {
	r.node, r.slotLevel, r.groupRows = n, slotLevel, f.groups[group].Rows
	r.firstRow, r.pageRows = 0, 0
	chunk := &f.footer.RowGroups[group].Chunks[n.leaf.index]
	err := r.column.reset(f, n, chunk)
	r.rows.keepLevels = true
	if n.lists > 0 {
		r.counted = f.countedPages(chunk)
	}
	return err
}

// countedPages returns what the readers of a chunk share, for as long as it has any.
func (f *file) countedPages(chunk *columnChunk) *sync.Map {
	f.counting.Lock()
	defer f.counting.Unlock()
	counted := chunk.counted.Value()
	if counted == nil {
		counted = new(sync.Map)
		chunk.counted = weak.Make(counted)
	}
	return counted
}

func (r *entryReader) hasNextPage() bool { return r.first+int64(r.page.values) < r.meta.Values }

// nextPage moves on, and reads the page only if its header does not count its rows.
func (r *entryReader) nextPage() error {
	if !r.hasNextPage() {
		return errors.New("the values end before the rows do")
	}
	if _, err := r.seek(r.first + int64(r.page.values)); err != nil {
		return err
	}
	r.firstRow += int64(r.pageRows)
	r.row, r.entry, r.pageRows = r.firstRow, 0, r.page.values
	switch p := &r.page; {
	case r.node.lists == 0:
	case p.kind == format.DataPageV2 && 0 < p.rows && p.rows < p.values: // before version 12, Arrow gave values for rows
		r.pageRows = p.rows
	default:
		if err := r.countRows(); err != nil {
			return err
		}
	}
	if r.firstRow+int64(r.pageRows) > r.groupRows {
		return fmt.Errorf("the page at byte %d has more rows than its row group", r.page.offset)
	}
	return nil
}

const unknownRows = -1

// countRows reads the page unless another worker has, as each that starts further on would have to.
func (r *entryReader) countRows() error {
	if rows, ok := r.counted.Load(r.page.offset); ok {
		r.pageRows = rows.(int)
		return nil
	}
	r.pageRows = unknownRows
	if err := r.loadStarts(); err != nil {
		return err
	}
	r.counted.Store(r.page.offset, r.pageRows)
	return nil
}

func (r *entryReader) loadStarts() error {
	if r.loaded {
		return nil
	}
	if err := r.load(); err != nil {
		return err
	}
	r.starts = between(r.starts, r.rows.repetition, 0, 0)
	stated := r.pageRows
	switch r.pageRows = r.starts.Count(); {
	case stated != unknownRows && stated != r.pageRows:
		return r.page.damaged(fmt.Errorf("it holds %d of its stated %d rows", r.pageRows, stated))
	case r.first == 0 && !r.starts.Get(0):
		return r.page.damaged(errors.New("it starts inside a row"))
	}
	return nil
}

// seekRow moves to the page in which a row starts, and returns how many more do.
func (r *entryReader) seekRow(row int64) (left int, err error) {
	for row >= r.firstRow+int64(r.pageRows) {
		if err := r.nextPage(); err != nil {
			return 0, err
		}
	}
	return int(r.firstRow + int64(r.pageRows) - row), nil
}

// advance returns the first entry of a row in the loaded page, or the page's end.
func (r *entryReader) advance(row int64) int {
	skip := int(row - r.row)
	from := r.entry
	r.row, r.entry = row, r.page.values
	for w := from / 64; w < len(r.starts); w, from = w+1, 0 {
		word := r.starts[w] >> (from % 64) << (from % 64)
		if count := bits.OnesCount64(word); count <= skip {
			skip -= count
			continue
		}
		for range skip {
			word &= word - 1
		}
		r.entry = w*64 + bits.TrailingZeros64(word)
		break
	}
	return r.entry
}

// span returns how many rows take about size bytes, or end the page.
func (r *entryReader) span(row int64, size int) (int, error) {
	const leastEntrySize = 64 // allows for the levels, and for the text of an output
	left, err := r.seekRow(row)
	if err != nil {
		return 0, err
	}
	if r.needsMeasuring() {
		if err := r.loadStarts(); err != nil {
			return 0, err
		}
	}
	longest, err := r.longestValue(leastEntrySize)
	if err != nil {
		return 0, err
	}
	entries := size/max(r.page.size/r.page.values, longest, leastEntrySize) + 1
	if r.page.values <= entries {
		return r.reach(left, min(minSpan, entries*r.pageRows/r.page.values)), nil
	}
	if err := r.loadStarts(); err != nil {
		return 0, err
	}
	from := r.advance(row)
	if from+entries >= r.page.values {
		return left, nil
	}
	return max(r.startsIn(from, entries).Count()-1, 1), nil
}

func (r *entryReader) startsIn(from, n int) vector.Bitmap {
	r.bits = r.bits.Resize(n)
	clear(r.bits)
	r.bits.Put(0, r.starts.Bytes(), from, n)
	return r.bits
}

// read leaves the levels of the picked rows in r.levels, and returns their values.
func (r *entryReader) read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	r.repetition, r.definition, r.latest = r.repetition[:0], r.definition[:0], nil
	if r.joined.Len() > 0 || r.joined.Vector().Type != r.leaf.logical {
		r.joined.Reset(r.leaf.logical)
	}
	for done := 0; done < n; {
		for picked != nil && done < n && !picked.Bits.Get(done) { // pages with no picked row stay unread
			done++
		}
		if done == n {
			break
		}
		count, err := r.readRows(row, done, n, picked)
		if err != nil {
			return nil, err
		}
		done += count
	}
	switch {
	case r.joined.Len() > 0:
		err := r.keepLatest()
		return r.joined.Vector(), err
	case r.latest == nil:
		return r.empty.Nulls(r.leaf.logical, 0), nil
	default:
		return r.latest, nil
	}
}

// keepLatest copies the latest values before their page is left.
func (r *entryReader) keepLatest() error {
	latest := r.latest
	r.latest = nil
	if latest == nil {
		return nil
	}
	return r.join(latest)
}

// readRows reads those of a batch's rows, from done on, that start in one page.
func (r *entryReader) readRows(batch int64, done, n int, picked *vector.Selection) (count int, err error) {
	row := batch + int64(done)
	if err := r.keepLatest(); err != nil {
		return 0, err
	}
	if count, err = r.seekRow(row); err != nil {
		return 0, err
	}
	if err := r.loadStarts(); err != nil {
		return 0, err
	}
	count = min(count, n-done)
	from := r.advance(row)
	to := r.advance(row + int64(count))
	var entries *vector.Selection
	if picked != nil {
		r.piece.ResetRange(picked, done, count)
		entries = r.entriesOf(&r.piece, from, to-from)
	}
	err = r.take(from, to, entries)
	if err != nil || to < r.page.values || r.node.lists == 0 || picked != nil && !picked.Bits.Get(done+count-1) {
		return count, err
	}
	return count, r.finishRow()
}

// finishRow reads what later pages have of the row that ended a page.
func (r *entryReader) finishRow() error {
	for end := r.page.values; end == r.page.values && r.hasNextPage(); {
		if err := r.keepLatest(); err != nil {
			return err
		}
		if err := r.nextPage(); err != nil {
			return err
		}
		if err := r.loadStarts(); err != nil {
			return err
		}
		end = r.advance(r.firstRow)
		if err := r.take(0, end, nil); err != nil {
			return err
		}
	}
	return nil
}

// entriesOf picks those of n entries that belong to picked rows.
func (r *entryReader) entriesOf(rows *vector.Selection, from, n int) *vector.Selection {
	starts := r.startsIn(from, n)
	r.marks = r.marks.Resize(n)
	kernel.ExpandBits(r.marks, rows.Bits, starts)
	// A one added just after a picked row's start carries through its other entries.
	var carry uint64
	for w, first := range r.marks {
		others := ^starts[w]
		r.marks[w] = first | others&^(others+first<<1+carry)
		carry = r.marks[w] >> 63
	}
	if n%64 != 0 {
		r.marks[n/64] &= 1<<(n%64) - 1
	}
	r.entries.Reset(r.marks, n)
	return &r.entries
}

// take adds the picked ones of the page's entries [from, to) to the result.
func (r *entryReader) take(from, to int, picked *vector.Selection) (err error) {
	if len(r.definition)+to-from > maxEntries {
		return errTooManyEntries
	}
	const entrySize = 24 // its levels, its value or offsets, and their copies
	if err := r.pages.meter.Hold(&r.levels, entrySize*(len(r.definition)+to-from), "a row of lists"); err != nil {
		return err
	}
	definition := r.rows.definition[from:to]
	r.definition = appendPicked(r.definition, definition, picked)
	r.repetition = appendPicked(r.repetition, r.rows.repetition[from:to], picked)
	r.bits = atLeast(r.bits, definition, r.slotLevel)
	if picked != nil {
		r.bits.And(r.bits, picked.Bits)
	}
	slots := &r.slots
	slots.Reset(r.bits, to-from)
	switch slots.Count {
	case 0:
		return nil
	case slots.Len:
		slots = nil
	}
	r.latest, err = r.readInPage(r.first+int64(from), to-from, slots)
	return err
}
