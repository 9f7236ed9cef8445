package agg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const (
	// exactHashes is as many as a group keeps whole.
	exactHashes = 1 << 10

	// The start of a group's state says what follows.
	sortedHashes = "\x00"                                 // of 8 bytes each, little-endian
	allRegisters = "\x01\x02\x0e\x00\x00\x00\x00\x40\x00" // a byte each; after the 1, this is how axiomhq/hyperloglog stores them
)

// distinctSketches keep each group's hashes, and once those are too many a HyperLogLog. The hashes
// of all groups are appended to one list, since a set for each would miss the cache on every row.
type distinctSketches struct {
	dense      []*hyperLogLog // by group; nil while it has hashes
	denseCount int

	ids     []uint32 // the group of each hash
	hashes  []uint64 // none is 0
	thinned int      // how many of them the last thinning left

	router          batches.Router
	routed, ofBatch []uint64
	seen            []uint64
	floats          []float64
	text            []byte
	view            vector.Buffer
}

func (d *distinctSketches) Resize(n int) {
	if n == 0 {
		clear(d.dense)
		d.ids, d.hashes, d.thinned, d.denseCount = d.ids[:0], d.hashes[:0], 0, 0
	}
	d.dense = resized(d.dense, n)
}

func (d *distinctSketches) Size() int {
	const perHash = 4 + 8 + 8 // with its group, and its copy while it is thinned
	return perHash*len(d.hashes) + 8*len(d.dense) + d.denseCount*len(hyperLogLog{})
}

func (d *distinctSketches) Update(ids []uint32, args []*vector.Vector) error {
	for row, hash := range d.hash(args[0]) {
		if id := ids[row]; d.dense[id] != nil {
			d.dense[id].add(max(hash, 1))
		} else {
			d.ids, d.hashes = append(d.ids, id), append(d.hashes, max(hash, 1))
		}
	}
	d.tidy()
	return nil
}

func (d *distinctSketches) Merge(ids []uint32, other State) error {
	for row, id := range ids {
		hashes, registers, err := decodeDistinct(other[0].Bytes(row))
		if err != nil {
			return err
		} else if registers != nil {
			d.makeDense(id).merge(registers)
		}
		for hash := range slices.Chunk(hashes, 8) {
			d.ids, d.hashes = append(d.ids, id), append(d.hashes, binary.LittleEndian.Uint64(hash))
		}
	}
	d.tidy()
	return nil
}

func decodeDistinct(state []byte) (hashes []byte, _ *hyperLogLog, _ error) {
	if registers, ok := bytes.CutPrefix(state, []byte(allRegisters)); ok && len(registers) == len(hyperLogLog{}) {
		return nil, (*hyperLogLog)(registers), nil
	} else if hashes, ok = bytes.CutPrefix(state, []byte(sortedHashes)); ok && len(hashes)%8 == 0 {
		return hashes, nil, nil
	}
	return nil, nil, fmt.Errorf("%w: its form is unknown", errDamagedSketch)
}

func (d *distinctSketches) makeDense(id uint32) *hyperLogLog {
	if d.dense[id] == nil {
		d.dense[id] = new(hyperLogLog)
		d.denseCount++
	}
	return d.dense[id]
}

func (d *distinctSketches) tidy() {
	if len(d.hashes) > 4*(d.thinned+len(d.dense))+8*exactHashes {
		d.thin(func(uint32, []uint64) {})
	}
}

// thin drops the repeats, and visits each group with the hashes that it keeps.
func (d *distinctSketches) thin(visit func(id uint32, hashes []uint64)) {
	d.routed = mem.Resize(d.routed, len(d.hashes))
	batches.Scatter(&d.router, d.routed, d.hashes, d.ids, len(d.dense))
	d.ids, d.hashes = d.ids[:0], d.hashes[:0]
	offsets := d.router.Offsets()
	for id := range uint32(len(d.dense)) {
		hashes := d.routed[offsets[id]:offsets[id+1]]
		if d.dense[id] == nil {
			hashes = d.withoutRepeats(hashes)
		}
		if d.dense[id] != nil || len(hashes) > exactHashes {
			sketch := d.makeDense(id)
			for _, hash := range hashes {
				sketch.add(hash)
			}
			hashes = nil
		}
		visit(id, hashes)
		d.hashes = append(d.hashes, hashes...)
		for range hashes {
			d.ids = append(d.ids, id)
		}
	}
	d.thinned = len(d.hashes)
}

// withoutRepeats overwrites the hashes. Where it finds too many, it leaves the rest as they are.
func (d *distinctSketches) withoutRepeats(hashes []uint64) []uint64 {
	if len(hashes) < 2 {
		return hashes
	}
	d.seen = mem.Resize(d.seen, 4<<bits.Len(uint(min(len(hashes), exactHashes-1))))
	clear(d.seen)
	seen, mask, kept := d.seen, uint64(len(d.seen)-1), hashes[:0]
	for _, hash := range hashes {
		at := hash & mask
		for seen[at] != 0 && seen[at] != hash {
			at = (at + 1) & mask
		}
		if seen[at] == 0 {
			seen[at], kept = hash, append(kept, hash)
			if len(kept) > exactHashes {
				return hashes
			}
		}
	}
	return kept
}

// State gives equal sets equal bytes, by which a stored state tells that a group has not changed.
func (d *distinctSketches) State() State {
	out, offsets := d.view.Offsets(arrow.BinaryTypes.Binary, len(d.dense), nil)
	d.text, offsets[0] = slices.Grow(d.text[:0], d.denseCount*(len(allRegisters)+len(hyperLogLog{}))), 0
	d.thin(func(id uint32, hashes []uint64) {
		if sketch := d.dense[id]; sketch != nil {
			d.text = append(append(d.text, allRegisters...), sketch[:]...)
		} else if len(hashes) > 0 {
			d.text = append(append(d.text, sortedHashes...), mem.Cast[byte](d.sorted(hashes))...)
		}
		offsets[id+1] = uint32(len(d.text))
	})
	out.Data = d.text
	return State{out}
}

// sorted relies on hashes being spread evenly: their first bits put each close to its place.
func (d *distinctSketches) sorted(hashes []uint64) []uint64 {
	var memory [2*exactHashes + 1]uint16
	size := bits.Len(uint(len(hashes)))
	next := memory[:1<<size+1]
	for _, hash := range hashes {
		next[hash>>(64-size)+1]++
	}
	for i := range 1 << size {
		next[i+1] += next[i]
	}
	d.seen = mem.Resize(d.seen, len(hashes))
	for _, hash := range hashes {
		at := &next[hash>>(64-size)]
		d.seen[*at] = hash
		*at++
	}
	insertionSort(d.seen)
	return d.seen
}

// hash takes what is stored of each value, but for floats that are equal. It is a part of the stored format.
func (d *distinctSketches) hash(v *vector.Vector) []uint64 {
	d.ofBatch = mem.Resize(d.ofBatch, v.Len)
	switch hashes, width := d.ofBatch, v.Kind.Width(); v.Kind {
	case vector.Bytes:
		for row := range hashes {
			hashes[row] = xxh3.Hash(v.Bytes(row))
		}
	case vector.Bool, vector.Float32, vector.Float64:
		for row, value := range widen(&d.floats, v) {
			if value != value {
				value = math.NaN()
			}
			hashes[row] = hashWord(math.Float64bits(value+0), 8) // -0 + 0 is 0
		}
	case vector.Int32:
		for row, value := range vector.Values[uint32](v) {
			hashes[row] = hashWord(uint64(value)<<32|uint64(value), 4)
		}
	case vector.Int64:
		for row, value := range vector.Values[uint64](v) {
			hashes[row] = hashWord(value, 8)
		}
	default:
		for row := range hashes {
			hashes[row] = xxh3.Hash(v.Data[row*width:][:width])
		}
	}
	return d.ofBatch
}

// hashWord is XXH3 of 4 to 8 bytes, given their first four and their last four. The library's call takes three times as long.
func hashWord(ends, length uint64) uint64 {
	const secret, prime = 0x1cad21f72c81017c ^ 0xdb979083e96dd4de, 0x9fb21c651e98df25
	h := bits.RotateLeft64(ends, 32) ^ secret
	h = (h ^ bits.RotateLeft64(h, 49) ^ bits.RotateLeft64(h, 24)) * prime
	h = (h ^ (h>>35 + length)) * prime
	return h ^ h>>28
}

func approxCountDistinct(t arrow.DataType) (Recipe, error) {
	return Recipe{
		Result: arrow.PrimitiveTypes.Int64,
		Parts:  []Part{{name: "hyperloglog", New: func() Accumulator { return new(distinctSketches) }}},
		Finish: func(dst *vector.Buffer, parts []State) (*vector.Vector, error) {
			states := parts[0][0]
			out := dst.Flat(arrow.PrimitiveTypes.Int64, states.Len)
			counts := vector.Values[int64](out)
			for i := range counts {
				hashes, registers, err := decodeDistinct(states.Bytes(i))
				if err != nil && len(states.Bytes(i)) > 0 {
					return nil, err
				} else if counts[i] = int64(len(hashes) / 8); registers != nil {
					counts[i] = registers.estimate()
				}
			}
			return out, nil
		},
	}, mustBeFlat(t)
}
