package scan

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/wording"
)

// placedSplitRows is about the size of every split of a scan that names places. It
// bounds what a scan that starts at one reads for a second time.
const placedSplitRows = 1 << 17

// A place is where a split starts. Users store places, in tokens and progress tables.
type place struct {
	file, group uint64 // indexes
	at          uint64 // a row of the group, or a chunk of a sequence
	offset      int64  // of the first record of that chunk to read, if its records have any
}

func (p place) offsetIn(t *task) int64 {
	if uint64(t.file) != p.file {
		return 0
	}
	return p.offset
}

// The bytes that may follow the three numbers of a place.
const (
	withoutTotals = 1
	withOffset    = 2 // and then that
)

func parsePlace(data []byte) (p place, err error) {
	if data == nil {
		return p, nil
	}
	for _, field := range []*uint64{&p.file, &p.group, &p.at} {
		var n int
		*field, n = binary.Uvarint(data)
		if n <= 0 {
			return p, errors.New("the place to start at is malformed")
		}
		data = data[n:]
	}
	if len(data) > 0 && data[0] == withOffset {
		p.offset, _ = binary.Varint(data[1:])
	}
	return p, nil
}

// find returns where a stored place lies among the table's files. That counts all the files of a
// feed, since a later run may have other statistics, and rule out more or fewer.
func (t *Table) find(stored place) place {
	at, isKept := slices.BinarySearch(t.ranks, int(stored.file))
	if t.ranks != nil && !isKept {
		return place{file: uint64(at)}
	} else if isKept {
		stored.file = uint64(at)
	}
	return stored
}

// PlaceAt implements [pushdown.Scan].
func (s *scanner) PlaceAt(part int, offset int64) []byte {
	s.queue.placing.Lock()
	defer s.queue.placing.Unlock()
	p := s.queue.places[part]
	p.offset = offset
	return s.spell(p)
}

// Place implements [pushdown.Scan].
func (s *scanner) Place(part int) []byte {
	if part == 0 && s.start.offset > 0 { // which lies in the first part
		return s.PlaceAt(0, s.start.offset)
	}
	return s.PlaceAt(part, 0)
}

// spell adds a byte to the place of a chunk whose first rows are left out as totals. A place
// without it is of a load that counted those rows.
func (s *scanner) spell(p place) []byte {
	file := p.file
	if file < uint64(len(s.table.ranks)) {
		file = uint64(s.table.ranks[file])
	}
	data := binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, file), p.group), p.at)
	if p.at == 0 && p.file < uint64(len(s.table.sources)) && s.table.sources[p.file].dropsTop {
		data = append(data, withoutTotals)
	} else if p.offset > 0 {
		data = binary.AppendVarint(append(data, withOffset), p.offset)
	}
	return data
}

var errCountedTotals = wording.New("the load began with the totals at the top of a file among its rows, " +
	"so going on would lose some; --again starts over, before which an append's rows should be deleted")

// seek drops the tasks before the scan's first place, and starts the queue inside the next.
func (s *scanner) seek() {
	var rows int64
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		switch file, group := uint64(t.file), uint64(t.index); {
		case file < s.start.file || file == s.start.file && group < s.start.group:
			rows += t.Rows
			return true
		case file > s.start.file || group > s.start.group:
		case t.source.isSequence():
			s.queue.chunks = int(s.start.at)
		default:
			s.queue.row = min(int64(s.start.at), t.Rows)
			rows += s.queue.row
			t.done.Store(s.queue.row)
		}
		return false
	})
	s.passed.Store(rows)
}

// note records where a split that is being dealt starts.
func (q *queue) note(s split) {
	q.current.Store(s.task)
	if q.dealt == 0 && q.chunks > 1 { // it has passed over the chunks before
		q.passedBytes.Store(s.task.source.reached.Load())
	}
	if !q.placed {
		return
	}
	p := place{file: uint64(s.task.file), group: uint64(s.task.index), at: uint64(s.from)}
	if s.chunk != nil {
		p.at = uint64(q.chunks - 1)
	}
	q.placing.Lock()
	defer q.placing.Unlock()
	q.places = append(q.places, p)
}
