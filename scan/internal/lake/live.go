package lake

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"weak"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// A liveFile hides the deleted rows of a file by numbering the others anew. So a scan
// cannot count a deleted row, skip to one or evaluate one.
//
//	position   0 1 2 3 4 5     in the stored group
//	deleted      x x   x
//	row        0     1   2     Read(1, 2, nil) reads the positions [3, 6), and picks 101
//
// Bounds hold for any part of their rows, but may no longer occur.
type liveFile struct {
	storedFile
	deleted *roaring64.Bitmap
	groups  []scan.Group
	starts  []int64 // the position in the file of each group, and of the end

	mu   sync.Mutex
	live []weak.Pointer[vector.Selection] // of each group's positions, while a column has it
}

var errPositions = errors.New("the list of its deleted rows is damaged")

func withoutDeleted(ctx context.Context, file storedFile, find func(context.Context) (*roaring64.Bitmap, error)) (storedFile, error) {
	deleted, err := find(ctx)
	if err != nil || deleted == nil || deleted.IsEmpty() {
		return file, err
	}
	f := &liveFile{storedFile: file, deleted: deleted, groups: slices.Clone(file.Groups()), starts: []int64{0}}
	f.live = make([]weak.Pointer[vector.Selection], len(f.groups))
	var end int64
	for i, group := range file.Groups() {
		end += group.Rows
		f.starts = append(f.starts, end)
		f.groups[i].Rows = f.rowAt(i, group.Rows)
		if f.groups[i].Rows < 0 || f.groups[i].Rows > group.Rows {
			return nil, errPositions
		}
	}
	if last := deleted.Maximum(); last >= uint64(end) {
		return nil, fmt.Errorf("the table has deleted row %d of the file, which has only %d", last, end)
	}
	return f, nil
}

// rowAt counts the live rows before a position in a group.
func (f *liveFile) rowAt(group int, position int64) int64 {
	before := func(position int64) int64 {
		if position == 0 {
			return 0
		}
		return int64(f.deleted.Rank(uint64(position - 1)))
	}
	return position - (before(f.starts[group]+position) - before(f.starts[group]))
}

func (f *liveFile) positions(group int) int64 { return f.starts[group+1] - f.starts[group] }

func (f *liveFile) isWhole(group int) bool { return f.groups[group].Rows == f.positions(group) }

func (f *liveFile) Groups() []scan.Group { return f.groups }

// Held implements budget.Holder.
func (f *liveFile) Held() int64 { return int64(f.deleted.GetSizeInBytes()) }

func (f *liveFile) Exact(group, column int) (nulls int64, ok bool) {
	if !f.isWhole(group) {
		return 0, false
	}
	return exactOf(f.storedFile, group, column)
}

func (f *liveFile) Zones(group, column int) (zones []scan.Zone, _ error) {
	stored, err := f.storedFile.Zones(group, column)
	var position, row int64
	for _, zone := range stored {
		if zone.Rows < 0 || zone.Rows > f.positions(group)-position {
			return nil, err
		}
		position += zone.Rows
		if end := f.rowAt(group, position); end > row {
			zones = append(zones, scan.Zone{Rows: end - row, Bounds: zone.Bounds})
			row = end
		}
	}
	return zones, err
}

func (f *liveFile) Bloom(group, column int) (func(from, to int64, value any) bool, error) {
	mayHold, err := f.storedFile.Bloom(group, column)
	if mayHold == nil || f.isWhole(group) {
		return mayHold, err
	}
	positionOf := func(row int64) int64 {
		return int64(sort.Search(int(f.positions(group)), func(at int) bool { return f.rowAt(group, int64(at)+1) > row }))
	}
	return func(from, to int64, value any) bool { return mayHold(positionOf(from), positionOf(to-1)+1, value) }, err
}

func (f *liveFile) OpenColumn(group, column int, used scan.Column) (scan.Column, error) {
	stored, err := f.storedFile.OpenColumn(group, column, used)
	if err != nil || f.isWhole(group) {
		return stored, err
	}
	live, err := f.liveOf(group)
	return &liveColumn{wrapper: wrapper{stored}, live: live}, err
}

// mostPositions keeps a damaged footer from asking for a vast bitmap.
const mostPositions = 1 << 31

func (f *liveFile) liveOf(group int) (*vector.Selection, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if live := f.live[group].Value(); live != nil {
		return live, nil
	} else if f.positions(group) >= mostPositions {
		return nil, fmt.Errorf("it has deleted rows among %d, and the limit is %d", f.positions(group), int64(mostPositions))
	}
	start, n := uint64(f.starts[group]), int(f.positions(group))
	live := &vector.Selection{Bits: make(vector.Bitmap, (n+63)/64), Len: n}
	live.Bits.SetRange(0, n)
	deleted := f.deleted.Iterator()
	for deleted.AdvanceIfNeeded(start); deleted.HasNext(); {
		position := deleted.Next() - start
		if position >= uint64(n) {
			break
		}
		live.Bits.Clear(int(position))
	}
	live.Count = live.Bits.Count()
	if int64(live.Count) != f.groups[group].Rows {
		return nil, errPositions
	}
	f.live[group] = weak.Make(live)
	return live, nil
}

// A liveColumn reads the live rows of a stored one.
type liveColumn struct {
	wrapper
	live   *vector.Selection // of the group's positions
	word   int               // of live.Bits, up to which the calls have come
	before int64             // the rows before that word
	picked vector.Selection
}

// positionOf finds a row. Like those of any column, its calls move forward only.
func (c *liveColumn) positionOf(row int64) int {
	for {
		word := c.live.Bits[c.word]
		if count := int64(bits.OnesCount64(word)); c.before+count <= row {
			c.word++
			c.before += count
			continue
		}
		for range row - c.before {
			word &= word - 1
		}
		return c.word*64 + bits.TrailingZeros64(word)
	}
}

// rowsIn counts the live ones of n positions.
func (c *liveColumn) rowsIn(position, n int) (rows int) {
	end := position + min(n, c.live.Len-position)
	words := c.live.Bits[position/64 : (end+63)/64]
	rows = words.Count() - bits.OnesCount64(words[0]&(1<<(position%64)-1))
	if end%64 > 0 {
		rows -= bits.OnesCount64(words[len(words)-1] >> (end % 64))
	}
	return rows
}

func (c *liveColumn) Span(row int64) (int, error) {
	position := c.positionOf(row)
	span, err := c.Column.Span(int64(position))
	if err != nil {
		return 0, err
	}
	// A batch ends with a word of the bitmap, since the next is then picked without shifts.
	return c.rowsIn(position, min(span, vector.BatchRows-position%64)), nil
}

// ZoneAt implements [scan.BoundedColumn].
func (c *liveColumn) ZoneAt(row int64) scan.Zone {
	bounded, ok := c.Column.(scan.BoundedColumn)
	if !ok {
		return scan.Zone{Rows: int64(c.live.Count) - row}
	}
	position := c.positionOf(row)
	zone := bounded.ZoneAt(int64(position))
	zone.Rows = int64(c.rowsIn(position, int(zone.Rows)))
	return zone
}

func (c *liveColumn) Read(row int64, n int, picked *vector.Selection) (*vector.Vector, error) {
	first := c.positionOf(row)
	positions := c.positionOf(row+int64(n)-1) + 1 - first
	if positions > n {
		c.picked.ResetRange(c.live, first, positions)
		if picked != nil {
			c.picked.Narrow(picked.Bits)
		}
		picked = &c.picked
	}
	return c.Column.Read(int64(first), positions, picked)
}
