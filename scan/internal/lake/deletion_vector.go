package lake

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice/internal/work"
)

// VectorFrame is how many bytes a stored deletion vector has around its data.
const VectorFrame = 8

const vectorMagic = 1681511377

// DecodeStoredVector reads a deletion vector as it lies in a Delta table's file or in a Puffin
// blob: a length, the data of [DecodeVector], and a checksum.
func DecodeStoredVector(stored []byte) (*roaring64.Bitmap, error) {
	if len(stored) < VectorFrame || int(binary.BigEndian.Uint32(stored)) != len(stored)-VectorFrame {
		return nil, errors.New("the deletion vector is damaged: its length is not as the log says")
	}
	data, sum := stored[4:len(stored)-4], stored[len(stored)-4:]
	if crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(sum) {
		return nil, errors.New("the deletion vector is damaged: its checksum is wrong")
	}
	return DecodeVector(data)
}

// DecodeVector reads a magic number and a 64-bit Roaring bitmap.
func DecodeVector(data []byte) (*roaring64.Bitmap, error) {
	const headSize = 12
	if len(data) < headSize || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("the deletion vector is damaged, or has an encoding that is not supported")
	}
	positions := roaring64.New()
	err := work.Catch(func() error { // the library trusts its input
		if binary.LittleEndian.Uint64(data[4:]) > uint64(len(data)) {
			return errors.New("it claims more bitmaps than it has bytes")
		}
		// Validate takes quadratic time, so a file checks the positions as it applies them.
		_, err := positions.ReadFrom(bytes.NewReader(data[4:]))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the deletion vector is damaged: %w", err)
	}
	return positions, nil
}
