package openmldbtest

import (
	"bytes"
	"cmp"
	"slices"
)

const bulkLoadShape = "nnnbbbn"

// A load is the state between a partition's first data part and its eof.
type load struct {
	nextPart   int
	firstBlock int   // in the partition's rows
	replayed   []int // for each block, where its entries start in the replica
	matched    []bool
	unmatched  int // entries of the binlog that the index does not have yet
	firstEntry int // in the leader's index
}

// A crash is the panic of a request that would kill a real tablet.
type crash string

// bulkLoad follows the real handler step by step, also where that does harm.
func (p *partition) bulkLoad(request, attachment []byte, cheapOrder bool) builder {
	f := readFlat(request, bulkLoadShape)
	part := int(f.numbers[3])
	if f.counts[3] == 0 {
		part = -1
	}
	refuse := func(code int, text string) builder {
		p.complain("part %d: %s", part, text)
		return answer(code, text)
	}
	if len(attachment) > 0 {
		if part == 0 && p.load == nil {
			p.open()
		}
		if !p.takesPart(part) || !p.appendBlocks(request, attachment) {
			return refuse(126, "bulk load data region append failed")
		} else if f.counts[4] != f.counts[5] {
			return refuse(126, "bulk load data region and binlog info size mismatch")
		}
		p.writeBinlog(request, f.counts[4])
	} else if f.counts[4]+f.counts[5] > 0 {
		p.complain("part %d has blocks but no attachment", part)
	}
	if f.counts[6] > 0 {
		if p.OnDisk {
			panic(crash("an index part for a disk table"))
		}
		p.expires = false
		if !p.takesPart(part) || p.Indexes[0].Clustered || !p.insertIndex(request, cheapOrder) {
			return refuse(127, "bulk load to table failed")
		}
	}
	if f.numbers[7] != 0 {
		if p.load == nil || p.load.unmatched > 0 {
			p.complain("eof comes without a load, or before all of its index")
		}
		p.load, p.expires = nil, true
	}
	return answer(0, "")
}

func (p *partition) open() {
	p.load = (&load{firstBlock: len(p.rows), firstEntry: len(p.leader)})
	if len(p.replica) > 0 || len(p.leader) > 0 {
		p.complain("BulkLoad into a partition that is not empty")
	}
	if p.Snappy {
		p.complain("BulkLoad into a compressed table")
	}
}

func (p *partition) takesPart(part int) bool {
	if p.load == nil || part != p.load.nextPart {
		return false
	}
	p.load.nextPart++
	return true
}

func (p *partition) appendBlocks(request, attachment []byte) bool {
	for r := read(request, bulkLoadShape); r.next(); {
		if r.field != 4 {
			continue
		}
		length := uint64(0)
		for block := read(r.bytes, "nnn"); block.next(); {
			if block.field == 3 {
				length = block.number
			}
		}
		if length > uint64(len(attachment)) {
			p.complain("an attachment is short, so a row would be padded with uninitialised memory")
			length = uint64(len(attachment))
		}
		p.rows, attachment = append(grown(p.rows), attachment[:length]), attachment[length:]
		p.load.replayed = append(grown(p.load.replayed), len(p.replica))
	}
	return len(attachment) == 0
}

func (p *partition) writeBinlog(request []byte, blocks int) {
	l := p.load
	var dimensions []dimension
	expected := len(l.replayed) - blocks
	for r := read(request, bulkLoadShape); r.next(); {
		if r.field != 5 {
			continue
		}
		var time, block uint64
		dimensions = dimensions[:0]
		for info := read(r.bytes, "bbnn"); info.next(); {
			switch info.field {
			case 1:
				key, _, index := readPair(info.bytes, "bn")
				dimensions = append(dimensions, dimension{key, int(index)})
			case 3:
				time = info.number
			case 4:
				block = info.number
			}
		}
		if block != uint64(expected) {
			p.complain("the binlog names block %d for row %d", block, expected)
			if block >= uint64(len(l.replayed)) {
				return
			}
		}
		expected++
		l.replayed[block] = len(p.replica)
		if err := catch(func() { p.replay(l.firstBlock+int(block), dimensions, int64(time)) }); err != nil {
			p.complain("block %d: %v", block, err)
		}
		l.unmatched += len(p.replica) - l.replayed[block]
	}
}

// eachChild visits the messages in field 2, with the number or key in field 1.
func eachChild(message []byte, shape string, visit func(key []byte, number uint64, child []byte) bool) bool {
	key, number, _ := readPair(message, shape)
	for r := read(message, shape); r.next(); {
		if r.field == 2 && !visit(key, number, r.bytes) {
			return false
		}
	}
	return true
}

func (p *partition) insertIndex(request []byte, cheapOrder bool) bool {
	p.leader = slices.Grow(p.leader, max(p.load.unmatched, 0))
	p.load.matched = append(p.load.matched, make([]bool, len(p.replica)-len(p.load.matched))...)
	defer p.checkEntries(len(p.leader), cheapOrder)
	for r := read(request, bulkLoadShape); r.next(); {
		ok := r.field != 6 || eachChild(r.bytes, "nb", func(_ []byte, inner uint64, message []byte) bool {
			return eachChild(message, "nb", func(_ []byte, segment uint64, message []byte) bool {
				return eachChild(message, "bb", func(key []byte, _ uint64, message []byte) bool {
					return eachChild(message, "nb", func(_ []byte, list uint64, message []byte) bool {
						_, time, block := readPair(message, "nn")
						if block >= uint64(len(p.load.replayed)) {
							return false
						}
						index := p.indexAt(inner, segment, list, key)
						p.leader = append(p.leader, entry{key, int64(time), int32(p.load.firstBlock + int(block)), int16(index), int16(segment)})
						return true
					})
				})
			})
		})
		if !ok {
			return false
		}
	}
	return true
}

// indexAt follows the positions that a tablet uses unchecked.
func (p *partition) indexAt(inner, segment, list uint64, key []byte) int {
	if inner >= uint64(len(p.inner)) || segment >= uint64(p.Segments) || list >= uint64(len(p.inner[inner])) {
		panic(crash("an inner index, a segment or a list is out of range"))
	}
	isKey := func(e entry) bool { return p.innerOf[e.index] == int(inner) && bytes.Equal(e.key, key) }
	if len(p.inner[inner]) > 1 && !slices.ContainsFunc(p.leader, isKey) {
		panic(crash("a new key in an inner index of several lists"))
	}
	return p.inner[inner][list]
}

// checkEntries looks at the leader's entries from some place on. Their twins lie all over
// memory, and are found far sooner in a loop that does nothing else.
func (p *partition) checkEntries(from int, cheapOrder bool) {
	for i := max(from, p.load.firstEntry+1); cheapOrder && i < len(p.leader); i++ {
		last, e := &p.leader[i-1], &p.leader[i]
		if last.index == e.index && last.segment == e.segment && cmp.Or(bytes.Compare(last.key, e.key), cmp.Compare(e.time, last.time)) < 0 {
			p.complain("key %q at %d is out of the cheap order", e.key, e.time)
		}
	}
	for i := from; i < len(p.leader); i++ {
		if e := &p.leader[i]; !p.match(e) {
			p.complain("the binlog has no key %q at %d in segment %d of index %d", e.key, e.time, e.segment, e.index)
		}
	}
}

// match finds an entry's twin among those that the binlog gives.
func (p *partition) match(e *entry) bool {
	l := p.load
	for at := l.replayed[int(e.block)-l.firstBlock]; at < len(p.replica) && p.replica[at].block == e.block; at++ {
		twin := &p.replica[at]
		if twin.index == e.index && twin.segment == e.segment && twin.time == e.time && bytes.Equal(twin.key, e.key) && !l.matched[at] {
			l.matched[at] = true
			l.unmatched--
			return true
		}
	}
	return false
}
