package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/vector"
)

const (
	sizedFiles = 4 // the largest, which stand for all
	// batchMemory is about what a column's vectors take on their way through a cursor.
	batchMemory = 128 << 10
)

// fileMemory is what a file takes beside its path, in its table and in a scan's plan.
const fileMemory = 448

func listedSize(file Entry) int64 { return int64(fileMemory + len(file.Path)) }

// listMemory returns what a list of files takes.
func listMemory(sources []*source) (bytes int64) {
	for _, s := range sources {
		bytes += listedSize(s.entry)
	}
	return bytes
}

// openAccount reserves for the cursor's vectors, and gives each column a meter for the rest.
func (c *cursor) openAccount() {
	long := 0
	for _, s := range c.slots {
		if kind := vector.KindOf(c.table.columns[s.index].valueType()); kind.Width() == 0 && kind != vector.Bool {
			long++
		}
	}
	c.memory = c.account.Sub()
	c.memory.Grow(int64(len(c.slots)) * batchMemory)
	reader := budget.NewReader(c.memory, c.queue.workers, long)
	reader.MayCheckLate = c.pushed.Drained
	c.chunkMeter = reader.NewMeter()
	for _, s := range c.slots {
		s.meter = reader.NewMeter()
	}
}

// ReaderMemory implements [pushdown.Scan].
func (s *scanner) ReaderMemory(ctx context.Context, harmless int64) (int64, error) {
	need, err := s.ownMemory(ctx, harmless)
	if s.late == nil || err != nil {
		return need, err
	}
	later, err := s.late.ownMemory(ctx, harmless)
	return max(need, later), err
}

func (s *scanner) ownMemory(ctx context.Context, harmless int64) (int64, error) {
	var largest []*source
	for _, source := range s.table.sources {
		if !source.isSequence() || !source.format.GuessesTypes && !source.isPipe() && !source.remote {
			largest = append(largest, source)
			slices.SortStableFunc(largest, bySizeDescending)
			largest = largest[:min(len(largest), sizedFiles)]
		}
	}
	var needs [sizedFiles]int64
	err := each(ctx, len(largest), s.table.parallel, func(ctx context.Context, i int) (err error) {
		if needs[i], err = s.memoryFor(ctx, largest[i], harmless); err != nil {
			return largest[i].blame(ctx, err)
		}
		return nil
	})
	return slices.Max(needs[:]), err
}

func bySizeDescending(a, b *source) int { return cmp.Compare(b.entry.Size, a.entry.Size) }

func (s *scanner) memoryFor(ctx context.Context, source *source, harmless int64) (int64, error) {
	if source.isSequence() {
		return s.memoryForChunks(ctx, source)
	}
	file, release, err := source.use(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	sized, ok := file.(SizedFile)
	if !ok {
		return 0, nil
	}
	columns, open := s.storedColumns(source, file, nil), make([]bool, len(s.conditions))
	need := int64(len(columns)) * batchMemory
	bulkiest, most := -1, harmless-need
	for group := range source.groups {
		bounds := func(column int) expr.Bounds { return s.table.columns[column].bounds(source, file, group) }
		if bulk := sized.Bulk(group, columns); bulk > most && s.judge(open, bounds) {
			bulkiest, most = group, bulk
		}
	}
	if bulkiest < 0 {
		return 0, nil
	}
	held, passing := make([]int64, len(columns)), make([]int64, len(columns)+1)
	err = each(ctx, len(columns), s.table.parallel, func(_ context.Context, i int) error {
		held[i], passing[i] = sized.Footprint(bulkiest, columns[i])
		return nil
	})
	for _, size := range held {
		need += size
	}
	return need + slices.Max(passing), err
}

// memoryForChunks counts all columns, whether they are read or not. So it only serves to
// have fewer workers, and never gives so much that the query would be refused.
func (s *scanner) memoryForChunks(ctx context.Context, source *source) (int64, error) {
	p := source.unread.Swap(nil)
	if p != nil {
		defer source.unread.Store(p)
	} else {
		var err error
		if p, err = source.openPass(ctx, lead{}); err != nil {
			return 0, err
		}
		defer p.leave()
	}
	sized, ok := p.Sequence.(budget.Sized)
	if !ok {
		return 0, nil
	}
	return min(sized.ChunkSize(), s.account.Limit()/2), nil
}

// storedColumns returns the file's numbers of the columns that are read of it, those
// of the open conditions first. If t is nil, they are those of any group.
func (s *scanner) storedColumns(source *source, file File, t *task) (numbers []int) {
	var columns []int
	for i, condition := range s.conditions {
		if t == nil || t.open[i] {
			columns = append(columns, condition.columns...)
		}
	}
	seen := make(map[int]bool)
	for _, column := range append(columns, s.request.Columns...) {
		if t != nil {
			if _, ok := s.metadataAggregateOf(t, file, column); ok {
				continue
			}
		}
		if c := s.table.columns[column]; !seen[column] && c.isStored(source) {
			numbers, seen[column] = append(numbers, c.number(source, file)), true
		}
	}
	return numbers
}
