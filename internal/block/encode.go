// Package block is the byte form of a batch, for spill files, stored state and
// partial results. Users store it, so a change needs a new [Version].
//
// A block is a batch's length and then its columns. A column is its length, or -1
// if it is nil; three sections, which are its validity, data and offsets; and its
// children. A section is a size and that many bytes, padded to whole words, or else
// minus the size of bytes that are all zero. Numbers are little-endian words.
//
// Whatever outlives a process lies in a frame, which adds a version and a checksum.
package block

import (
	"bytes"
	"encoding/binary"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// zeros is the longest section that can be left out. Nothing writes to it.
var zeros [16 * vector.BatchRows / 8]uint64

// Encoder encodes batches, for one goroutine. The zero Encoder is ready for use.
type Encoder struct{ builders []vector.Builder }

// Append appends the block of a batch, whose columns may have any form or be nil.
func (e *Encoder) Append(dst []byte, batch *vector.Batch) ([]byte, error) {
	dst, e.builders = appendNumber(dst, batch.Len), mem.ExtendTo(e.builders, len(batch.Columns))
	for i, v := range batch.Columns {
		if v != nil && (v.Dict != nil || v.Kind.Width() == 0) {
			b := &e.builders[i]
			b.Reset(v.Type)
			if err := b.Append(v); err != nil {
				return nil, err
			}
			v = b.Vector()
		}
		dst = appendVector(dst, v)
	}
	return dst, nil
}

func appendVector(dst []byte, v *vector.Vector) []byte {
	if v == nil {
		return appendNumber(dst, -1)
	}
	dst = appendSection(appendSection(appendNumber(dst, v.Len), v.Valid.Bytes()), v.Data)
	dst = appendSection(dst, mem.Cast[byte](v.Starts[:len(v.Starts)+min(len(v.Starts), 1)]))
	for _, child := range v.Children {
		dst = appendVector(dst, child)
	}
	return dst
}

func appendNumber(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

func appendSection(dst, data []byte) []byte {
	zeros := mem.Cast[byte](zeros[:])
	if bytes.HasPrefix(zeros, data) {
		return appendNumber(dst, -len(data))
	}
	return append(append(appendNumber(dst, len(data)), data...), zeros[:-len(data)&7]...)
}
