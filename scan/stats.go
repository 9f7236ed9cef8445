package scan

// Stats counts what a scan has done so far. Each count that ends in Pruned is a
// part of the one before it, which the filter has ruled out without decoding.
type Stats struct {
	Ignored       int // hidden files and folders, and empty files
	FoldersPruned int // what lies in these is in no other count

	Bytes int64 // of the files that were opened

	Files, FilesPruned   int   // the groups and rows of those that a log rules out are in no count
	Groups, GroupsPruned int   // row groups or stripes
	Pages, PagesPruned   int   // of the filter's columns, in the indexes that were read
	Rows, RowsPruned     int64 // those of a sequence count as they are read
	RowsRead, RowsKept   int64 // of the others: met, and passed by the filter
}

func (s *scanner) Stats() (stats Stats) {
	s.count(func(now *Stats) { stats = *now })
	stats.Rows += s.streamed.Load()
	stats.RowsRead, stats.RowsKept = s.read.Load(), s.kept.Load()
	return stats
}

func (s *scanner) count(update func(*Stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.stats)
}

func (s *scanner) Done() float64 {
	t := s.queue.current.Load()
	if t == nil {
		return 0
	}
	stats := s.Stats()
	done, all := stats.RowsRead, stats.Rows-stats.RowsPruned-s.passed.Load()
	if t.source.isSequence() {
		done, all = t.source.reached.Load()-s.queue.passedBytes.Load(), -s.queue.passedBytes.Load()
		for _, other := range s.tasks {
			all += other.source.entry.Size
			if other.order < t.order {
				done += other.source.entry.Size
			}
		}
	}
	if all <= 0 {
		return 0
	}
	return min(float64(done)/float64(all), 1)
}
