package openmldbtest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// An entry puts a row under a key and a time in one index.
type entry struct {
	key     []byte
	time    int64
	block   int32 // in the partition's rows
	index   int16
	segment int16
}

// A partition has two views of its rows: the leader's index, and the one that followers
// and recovery derive from the binlog. A real tablet never compares them.
type partition struct {
	*table
	id int

	mu      sync.Mutex
	rows    [][]byte
	leader  []entry // in the order of insertion
	replica []entry
	binlog  int
	expires bool
	tablet  int
	load    *load // that is open

	complaints []string
	cells      [][]byte
	scratch    []byte
}

func (p *partition) complain(format string, args ...any) {
	if len(p.complaints) < 10 {
		p.complaints = append(p.complaints, fmt.Sprintf("partition %d: ", p.id)+fmt.Sprintf(format, args...))
	}
}

type dimension struct {
	key   []byte
	index int
}

// replay adds a binlog entry to the replica, as a follower would. It also requires the
// dimensions to be the row's keys in this partition, all of them and no others.
func (p *partition) replay(block int, dimensions []dimension, time int64) {
	p.binlog++
	p.cells = p.table.cells(p.cells, p.rows[block])
	owned := 0
	for number, index := range p.Indexes {
		if index.Deleted {
			continue
		}
		p.scratch = p.key(p.scratch[:0], p.cells, number)
		if PartitionOf(p.scratch, p.Partitions) != p.id {
			continue
		}
		at := slices.IndexFunc(dimensions, func(d dimension) bool { return d.index == number })
		need(at >= 0 && bytes.Equal(dimensions[at].key, p.scratch), "a row lacks one of its keys")
		e := entry{dimensions[at].key, time, int32(block), int16(number), int16(SegmentOf(p.scratch, p.Segments))}
		if column := p.times[number]; column >= 0 {
			need(p.cells[column] != nil, "a row's time is NULL")
			e.time = signed(p.cells[column])
		}
		need(e.time >= 0, "a row's time is negative")
		p.replica, owned = append(grown(p.replica), e), owned+1
	}
	need(owned > 0 && owned == len(dimensions), "a row has a key that is not this partition's")
}

// grown doubles a full slice, where append would add a quarter.
func grown[T any](s []T) []T {
	if len(s) < cap(s) {
		return s
	}
	return slices.Grow(s, len(s))
}

func (p *partition) put(request []byte) builder {
	const shape = "-nbnnb---nn"
	f := readFlat(request, shape)
	var dimensions []dimension
	for r := read(request, shape); r.next(); {
		if r.field == 6 {
			key, _, index := readPair(r.bytes, "bn")
			dimensions = append(dimensions, dimension{key, int(index)})
			if len(key) == 0 || index >= uint64(len(p.Indexes)) {
				p.complain("Put has a bad dimension")
				return answer(115, "invalid dimension parameter")
			}
		}
	}
	time := int64(f.numbers[2])
	if f.numbers[11] != 0 {
		need(p.Indexes[0].Clustered && len(dimensions) == 1 && dimensions[0].index == 0, "check_exists is only for a clustered index")
		if p.hasPrimaryKey(dimensions[0].key, time) {
			return answer(0, "exists")
		}
		return answer(109, "key not found")
	}
	need(time > 0, "Put has no time")
	p.rows = append(p.rows, f.bytes[3])
	before := len(p.replica)
	p.replay(len(p.rows)-1, dimensions, time)
	if first := p.replica[before]; p.Indexes[first.index].Clustered && p.hasPrimaryKey(first.key, first.time) {
		p.complain("Put repeats a primary key")
	}
	p.leader = append(grown(p.leader), p.replica[before:]...)
	if p.OnDisk {
		p.leader = p.onDisk(p.leader, len(p.replica)-before)
		p.replica = slices.Clone(p.leader)
	}
	return answer(0, "")
}

// onDisk lets the last entries replace those of their key and time. They are lost if
// the tablet has the wrong inner index for them.
func (p *partition) onDisk(entries []entry, last int) []entry {
	kept := entries[:len(entries)-last]
	for _, e := range slices.Clone(entries[len(kept):]) {
		if inner := p.innerOf[e.index]; inner != p.stale && slices.Contains(p.inner[inner], int(e.index)) {
			kept = append(slices.DeleteFunc(kept, func(old entry) bool {
				return old.index == e.index && old.time == e.time && bytes.Equal(old.key, e.key)
			}), e)
		}
	}
	return kept
}

const getShape = "nnbnbn"

// get looks for a row of a key: at a time, before it, or any if the time is 0.
func (p *partition) get(request []byte) builder {
	f := readFlat(request, getShape)
	time, isBefore := int64(f.numbers[4]), f.numbers[6] == 2
	for number, index := range p.Indexes {
		if index.Deleted || indexName(number) != string(f.bytes[5]) {
			continue
		} else if 0 < time && time < index.From {
			return answer(307, "invalid args")
		}
		need(PartitionOf(f.bytes[3], p.Partitions) == p.id, "Get asks the wrong partition")
		if slices.ContainsFunc(p.leader, func(e entry) bool {
			return int(e.index) == number && bytes.Equal(e.key, f.bytes[3]) && (time == 0 || isBefore && e.time < time || !isBefore && e.time == time)
		}) {
			return answer(0, "")
		}
		return answer(109, "key not found")
	}
	return answer(108, "idx name not found")
}

func (p *partition) hasPrimaryKey(key []byte, time int64) bool {
	return slices.ContainsFunc(p.leader, func(e entry) bool {
		return e.index == 0 && bytes.Equal(e.key, key) && (p.times[0] < 0 || e.time == time)
	})
}

func (p *partition) status(tablet int) builder {
	records := 0
	for i := range p.leader {
		if p.leader[i].index == 0 {
			records++
		}
	}
	mode := 1
	if tablet != p.tablet {
		mode = 2
	}
	status := fields().number(1, p.ID).number(2, p.id).number(3, p.binlog).number(4, mode).number(5, 1).number(9, records)
	if !p.OnDisk {
		status = status.flag(7, p.expires).number(10, len(p.leader))
	}
	return fields().child(1, status).number(2, 0)
}

// traversal orders entries as a reader meets them: the latest, and then the last, first.
func traversal(entries []entry) []entry {
	ordered := slices.Clone(entries)
	slices.Reverse(ordered)
	slices.SortStableFunc(ordered, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.segment, b.segment), bytes.Compare(a.key, b.key), cmp.Compare(b.time, a.time))
	})
	return ordered
}

// check compares the two views.
func (p *partition) check() (problems []string) {
	problems = slices.Clone(p.complaints)
	same := func(a, b entry) bool {
		return a.index == b.index && a.segment == b.segment && a.time == b.time && a.block == b.block && bytes.Equal(a.key, b.key)
	}
	if !slices.EqualFunc(traversal(p.leader), traversal(p.replica), same) {
		problems = append(problems, fmt.Sprintf("partition %d: the leader's index differs from the binlog's", p.id))
	}
	if p.load != nil || !p.expires {
		problems = append(problems, fmt.Sprintf("partition %d: a load is still open, or expiry is off", p.id))
	}
	return problems
}
