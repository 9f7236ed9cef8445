package parquet

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// An encoder copies a packet's rows, and makes pages of them once it has all.
type encoder struct {
	copier bridge.Encoder
	fields []arrow.Field
	leaves []leaf
	varied []atomic.Bool
	limit  dictionaryLimit

	pager
	bounder
	spare            *bridge.Packet // for the next rows
	shredder         shredder
	numbering        hashtable.Strings
	found            []int // how many values that had for each leaf's last page
	present          vector.Selection
	rows, levels     []uint32
	dense, converted vector.Buffer
	sliced           vector.Buffer
}

// A body is the content of a packet.
type body struct {
	unsealed *bridge.Packet // the copier's, until there are pages
	pages    []page         // for each leaf
	rawBytes int
	err      error
}

func (e *encoder) Encode(p *bridge.Packet, batch *vector.Batch) error {
	if err := checkRanges(e.fields, batch); err != nil {
		return err
	}
	b, ok := p.Body.(*body)
	if !ok {
		b = &body{pages: make([]page, len(e.leaves))}
		p.Body = b
	}
	if b.unsealed == nil {
		b.unsealed, e.spare = e.spare, nil
	}
	if b.unsealed == nil {
		b.unsealed = &bridge.Packet{Limit: p.Limit}
	}
	b.unsealed.Rows = p.Rows
	err := e.copier.Encode(b.unsealed, batch)
	p.Rows, p.BodyBytes = b.unsealed.Rows, b.unsealed.BodyBytes
	return err
}

// Seal is called by package bridge once a packet is full.
func (e *encoder) Seal(p *bridge.Packet) {
	b := p.Body.(*body)
	e.spare, b.unsealed, b.rawBytes = b.unsealed, nil, p.BodyBytes
	next := 0
	e.shredder.leaf = func(v *vector.Vector, entries []entry) error {
		next++
		return e.fill(&b.pages[next-1], next-1, e.setLevels(&b.pages[next-1], &e.leaves[next-1], v, entries))
	}
	columns := e.spare.Body.([]vector.Builder)
	for i := 0; i < len(columns) && b.err == nil; i++ {
		if v := columns[i].Vector(); v.Kind.Nested() {
			b.err = e.shredder.shred(v)
		} else {
			b.err = e.fill(&b.pages[next], next, e.setFlatLevels(&b.pages[next], v))
			next++
		}
	}
}

// setLevels starts a page, and returns the values that are present.
func (e *encoder) setLevels(p *page, l *leaf, v *vector.Vector, entries []entry) *vector.Vector {
	p.entries, p.levels = len(entries), p.levels[:0]
	e.rows, e.levels = mem.Resize(e.rows, len(entries)), mem.Resize(e.levels, len(entries))
	rows, levels, n := e.rows, e.levels[:len(entries)], 0
	if l.repetition > 0 {
		for i, entry := range entries {
			levels[i] = uint32(entry.repetition)
		}
		p.levels = appendSized(p.levels, func(dst []byte) []byte { return appendRun(dst, levels, bits.Len(uint(l.repetition))) })
	}
	for i, entry := range entries {
		levels[i], rows[n] = uint32(entry.definition), uint32(entry.row)
		n += int(kernel.Bit(entry.row != absent))
	}
	p.levels = appendSized(p.levels, func(dst []byte) []byte { return appendRun(dst, levels, bits.Len(uint(l.definition))) })
	if n < v.Len {
		return e.dense.Take(v, rows[:n])
	}
	return v
}

// setFlatLevels is setLevels for a column that is not nested, whose validity is its levels.
func (e *encoder) setFlatLevels(p *page, v *vector.Vector) *vector.Vector {
	p.entries = v.Len
	p.levels = appendSized(p.levels[:0], func(dst []byte) []byte {
		if nulls := v.Nulls(); nulls == 0 || nulls == v.Len {
			return append(binary.AppendUvarint(dst, uint64(v.Len)<<1), byte(kernel.Bit(nulls == 0)))
		}
		groups := (v.Len + 7) / 8
		return append(binary.AppendUvarint(dst, uint64(groups)<<1|1), v.Valid.Bytes()[:groups]...)
	})
	if v.Valid == nil {
		return v
	}
	e.present.Reset(v.Valid, v.Len)
	return e.dense.Select(v, &e.present)
}

// appendSized puts the size of what add appends before it.
func appendSized(dst []byte, add func([]byte) []byte) []byte {
	start := len(dst)
	dst = add(append(dst, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// fill gives a page its values.
func (e *encoder) fill(p *page, leaf int, v *vector.Vector) (err error) {
	physical := e.leaves[leaf].physical
	p.nulls, p.distinct, p.bounds, p.varied = p.entries-v.Len, nil, bounds{}, &e.varied[leaf]
	if v.Len == 0 {
		e.sealData(p, p.levels, meta.Plain)
		return nil
	}
	v = asStored(&e.converted, v, physical)
	if physical != meta.Boolean && physical != meta.FixedLenByteArray && !p.varied.Load() {
		e.numbering.Expect(e.found[leaf])
		if p.distinct, err = e.number(p, v); err != nil {
			return err
		}
		e.found[leaf] = e.numbering.Len()
	}
	if p.distinct != nil {
		p.bounds = e.boundsOf(p.distinct)
		return nil
	}
	p.bounds = e.boundsOf(v)
	e.sealPlain(p, v, physical)
	return nil
}

// number sets the codes of a page, and returns the values that they stand for. It gives
// up, and returns nil, where those are too many for a dictionary.
func (e *encoder) number(p *page, v *vector.Vector) (*vector.Vector, error) {
	e.numbering.Reset()
	p.codes = mem.Resize(p.codes, v.Len)
	for from := 0; from < v.Len; from += vector.BatchRows {
		n := min(v.Len-from, vector.BatchRows)
		if err := e.numbering.Intern(p.codes[from:from+n], asKeys(e.sliced.Slice(v, from, n))); err != nil {
			return nil, err
		}
		if found := e.numbering.Len(); found > e.limit.entries() || from == 0 && found > vector.BatchRows/8*7 {
			return nil, nil
		}
	}
	values := e.numbering.Values()
	p.copied.Reset(values.Type)
	if err := p.copied.Append(values); err != nil {
		return nil, err
	}
	distinct := p.copied.Vector()
	distinct.Type, distinct.Kind = v.Type, v.Kind
	p.plainBytes = plainBytes(v)
	return distinct, nil
}

// asKeys views numbers as their bits, so that a hash table keeps -0 and 0 apart.
func asKeys(v *vector.Vector) *vector.Vector {
	keys := *v
	switch v.Kind.Width() {
	case 4:
		keys.Type = arrow.PrimitiveTypes.Int32
	case 8:
		keys.Type = arrow.PrimitiveTypes.Int64
	default:
		keys.Type = arrow.BinaryTypes.Binary
	}
	keys.Kind = vector.KindOf(keys.Type)
	return &keys
}
