package agg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

const (
	// exactHashes is as many as a sketch keeps whole. The library's own sparse form takes
	// ten times as long a row, and gives equal sets different bytes.
	exactHashes = 1 << 10

	// The first byte of a sketch's encoding says what follows.
	sortedHashes = 0 // of 8 bytes each, little-endian
	registers    = 1 // as the library encodes them

	precision = 14
)

// A distinctSketch is a set of hashes, and once those are too many a HyperLogLog of 2^14
// registers, whose standard error is 0.81%.
type distinctSketch struct {
	slots []uint64 // probed linearly; no hash is 0
	count int
	// dense is the library's encoding, which ends in the registers. Its InsertHash would take most of a query's time.
	dense     []byte
	registers *[1 << precision]uint8
}

func insertHash(registers *[1 << precision]uint8, hash uint64) {
	register := &registers[hash>>(64-precision)]
	if rank := uint8(bits.LeadingZeros64(hash<<precision|1<<(precision-1))) + 1; rank > *register {
		*register = rank
	}
}

func (d *distinctSketch) add(hash uint64) {
	if d.dense != nil {
		insertHash(d.registers, hash)
		return
	}
	mask := uint64(len(d.slots) - 1)
	at := hash & mask
	for ; d.slots[at] != 0; at = (at + 1) & mask {
		if d.slots[at] == hash {
			return
		}
	}
	d.slots[at] = hash
	d.count++
	if 2*d.count > len(d.slots) {
		d.grow(d.count > exactHashes)
	}
}

func (d *distinctSketch) grow(toDense bool) {
	hashes := d.slots
	if toDense {
		dense, _ := hyperloglog.NewNoSparse().MarshalBinary() // which fails only for a sketch without a precision
		*d = distinctSketch{dense: dense, registers: (*[1 << precision]uint8)(dense[len(dense)-1<<precision:])}
	} else {
		*d = distinctSketch{slots: make([]uint64, 2*len(hashes))}
	}
	for _, hash := range hashes {
		if hash != 0 {
			d.add(hash)
		}
	}
}

func (d *distinctSketch) merge(encoded []byte) error {
	if len(encoded) > 0 && encoded[0] == registers {
		if d.dense == nil {
			d.grow(true)
		}
		others, ok := bytes.CutPrefix(encoded[1:], d.dense[:len(d.dense)-len(d.registers)])
		if !ok || len(others) != len(d.registers) {
			return errors.New("its registers are of another form")
		}
		for i, rank := range others {
			d.registers[i] = max(d.registers[i], rank)
		}
		return nil
	}
	if len(encoded)%8 != 1 || encoded[0] != sortedHashes {
		return errors.New("its form is unknown")
	}
	for hash := range slices.Chunk(encoded[1:], 8) {
		d.add(binary.LittleEndian.Uint64(hash))
	}
	return nil
}

// encode gives equal sets equal bytes, by which a state tells that a group has not changed.
func (d *distinctSketch) encode(dst []byte) []byte {
	if d.dense != nil {
		return append(append(dst, registers), d.dense...)
	}
	hashes := slices.DeleteFunc(slices.Clone(d.slots), func(hash uint64) bool { return hash == 0 })
	slices.Sort(hashes)
	return append(append(dst, sortedHashes), mem.Cast[byte](hashes)...)
}

func estimateDistinct(encoded []byte) (int64, error) {
	if len(encoded) == 0 || encoded[0] == sortedHashes {
		return int64(len(encoded) / 8), nil
	}
	var dense hyperloglog.Sketch
	err := dense.UnmarshalBinary(encoded[1:])
	return int64(dense.Estimate()), err
}

type distinctSketches struct {
	sketches[*distinctSketch]
	floats []float64
	hashes []uint64
}

func (d *distinctSketches) Update(ids []uint32, args []*vector.Vector) error {
	for row, hash := range d.hash(args[0]) {
		if s := d.groups[ids[row]]; s != nil && s.registers != nil && d.sizes[ids[row]] == d.fullSize {
			insertHash(s.registers, max(hash, 1))
		} else {
			d.grow(ids[row], 1).add(max(hash, 1))
		}
	}
	return nil
}

// hash takes what is stored of each value, but for floats that are equal. It is a part of the stored format.
func (d *distinctSketches) hash(v *vector.Vector) []uint64 {
	d.hashes = mem.Resize(d.hashes, v.Len)
	switch hashes, width := d.hashes, v.Kind.Width(); v.Kind {
	case vector.Bytes:
		for row := range hashes {
			hashes[row] = xxh3.Hash(v.Bytes(row))
		}
	case vector.Bool, vector.Float32, vector.Float64:
		var word [8]byte
		for row, value := range widen(&d.floats, v) {
			if value != value {
				value = math.NaN()
			}
			hashes[row] = xxh3.Hash(binary.LittleEndian.AppendUint64(word[:0], math.Float64bits(value+0))) // -0 + 0 is 0
		}
	default:
		for row := range hashes {
			hashes[row] = xxh3.Hash(v.Data[row*width:][:width])
		}
	}
	return d.hashes
}

func newDistinctSketches() Accumulator {
	create := func() *distinctSketch { return &distinctSketch{slots: make([]uint64, 4)} }
	return &distinctSketches{sketches: sketches[*distinctSketch]{create: create, emptySize: 80, valueSize: 16, fullSize: 16 << 10}}
}

func approxCountDistinct(t arrow.DataType) (Recipe, error) {
	return Recipe{
		Result: arrow.PrimitiveTypes.Int64,
		Parts:  []Part{{name: "hyperloglog", New: newDistinctSketches}},
		Finish: func(dst *vector.Buffer, parts []State) (_ *vector.Vector, err error) {
			out := dst.Flat(arrow.PrimitiveTypes.Int64, parts[0][0].Len)
			for i, counts := 0, vector.Values[int64](out); i < len(counts) && err == nil; i++ {
				counts[i], err = estimateDistinct(parts[0][0].Bytes(i))
			}
			return out, err
		},
	}, mustBeFlat(t)
}
