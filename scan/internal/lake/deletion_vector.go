package lake

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// VectorFrame is how many bytes a stored deletion vector has around its data.
const VectorFrame = 8

const vectorMagic = 1681511377

// ReadVector reads a deletion vector as it lies in a Delta table's file or in a Puffin
// blob: a length, the data of [DecodeVector], and a checksum.
func ReadVector(ctx context.Context, store scan.Store, file scan.Entry, offset, length int64) (_ *roaring64.Bitmap, err error) {
	defer func() { err = Blame(file.Path, err) }()
	stored, err := ReadRange(ctx, store, file, offset, length)
	if err != nil {
		return nil, err
	} else if len(stored) < VectorFrame || int(binary.BigEndian.Uint32(stored)) != len(stored)-VectorFrame {
		return nil, errors.New("the deletion vector is damaged: its length is not as the log says")
	}
	data, sum := stored[4:len(stored)-4], stored[len(stored)-4:]
	if crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(sum) {
		return nil, errors.New("the deletion vector is damaged: its checksum is wrong")
	}
	return DecodeVector(data)
}

// DecodeVector reads a magic number and a 64-bit Roaring bitmap. That is a count, and then for each
// upper half of the positions a 32-bit bitmap of their lower halves, which may be empty.
func DecodeVector(data []byte) (*roaring64.Bitmap, error) {
	const headSize = 12
	if len(data) < headSize || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("the deletion vector is damaged, or has an encoding that is not supported")
	}
	positions, rest := roaring64.New(), bytes.NewReader(data[headSize:])
	for range binary.LittleEndian.Uint64(data[4:]) {
		var upper uint32
		lower := roaring.New()
		err := work.Catch(func() error { // the library trusts its input
			if err := binary.Read(rest, binary.LittleEndian, &upper); err != nil {
				return err
			} else if _, err := lower.ReadFrom(rest); err != nil {
				return err
			}
			return checkOrder(lower)
		})
		switch {
		case err != nil:
			return nil, errVector
		case lower.IsEmpty():
		case upper > 0:
			return nil, fmt.Errorf("the table has deleted row %d of the file, and the limit is 2^32 rows", uint64(upper)<<32+uint64(lower.Minimum()))
		case !positions.IsEmpty():
			return nil, errVector
		default:
			positions = roaring64.Roaring32AsRoaring64(lower)
		}
	}
	return positions, nil
}

var errVector = errors.New("the deletion vector is damaged: it is no Roaring bitmap")

// checkOrder makes sure that a bitmap's values rise, and are those that it claims. The
// library's Validate would take quadratic time.
func checkOrder(bitmap *roaring.Bitmap) error {
	var some [256]uint32
	var count uint64
	last, values := int64(-1), bitmap.ManyIterator()
	for n := values.NextMany(some[:]); n > 0; n = values.NextMany(some[:]) {
		for _, value := range some[:n] {
			if int64(value) <= last {
				return errVector
			}
			last = int64(value)
		}
		count += uint64(n)
	}
	if count != bitmap.GetCardinality() || !bitmap.IsEmpty() && int64(bitmap.Maximum()) != last {
		return errVector
	}
	return nil
}
