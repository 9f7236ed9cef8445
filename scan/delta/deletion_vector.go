package delta

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice/scan/internal/lake"
)

// A deletionVector says where the positions of a file's deleted rows are.
type deletionVector struct {
	StorageType string `json:"storageType"`
	// Place is the vector itself in Z85 (type i), a folder of the table and then
	// a UUID in Z85 (u), or a URI (p).
	Place       string `json:"pathOrInlineDv"`
	Offset      int64  `json:"offset"`
	Size        int64  `json:"sizeInBytes"`
	Cardinality int64  `json:"cardinality"`
}

// id is, with a path, what the log knows a file by.
func (d *deletionVector) id() string {
	if d == nil {
		return ""
	}
	return fmt.Sprint(d.StorageType, d.Place, "@", d.Offset)
}

func (d *deletionVector) read(ctx context.Context, l *log) (positions *roaring64.Bitmap, err error) {
	if d.StorageType == "i" {
		positions, err = d.readInline()
	} else {
		positions, err = d.readStored(ctx, l)
	}
	if err == nil && positions.GetCardinality() != uint64(d.Cardinality) {
		err = fmt.Errorf("its deletion vector has %d rows, and the log says %d", positions.GetCardinality(), d.Cardinality)
	}
	return positions, err
}

func (d *deletionVector) readInline() (*roaring64.Bitmap, error) {
	data, ok := decodeZ85(d.Place)
	if !ok || d.Size < 0 || d.Size > int64(len(data)) {
		return nil, errors.New("its deletion vector in the log is damaged")
	}
	return lake.DecodeVector(data[:d.Size])
}

func (d *deletionVector) readStored(ctx context.Context, l *log) (*roaring64.Bitmap, error) {
	path, err := d.path(l)
	if err != nil {
		return nil, err
	}
	store, entry, err := l.stat(ctx, path)
	if err != nil {
		return nil, err
	}
	const afterVersion = 1 // the file's first byte
	return lake.ReadVector(ctx, store, entry, max(d.Offset, afterVersion), d.Size+lake.VectorFrame)
}

func (d *deletionVector) path(l *log) (string, error) {
	const uuidLength = 20
	if d.StorageType == "p" {
		return l.resolve("", d.Place)
	} else if d.StorageType != "u" {
		return "", fmt.Errorf("a deletion vector of the storage type %q is not supported", d.StorageType)
	}
	split := max(len(d.Place)-uuidLength, 0)
	uuid, ok := decodeZ85(d.Place[split:])
	if !ok || len(d.Place) < uuidLength {
		return "", errors.New("the name of its deletion vector is damaged")
	}
	folder := l.root
	if split > 0 {
		folder += d.Place[:split] + "/"
	}
	return fmt.Sprintf("%sdeletion_vector_%x-%x-%x-%x-%x.bin", folder, uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:]), nil
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 makes four bytes of each five digits.
func decodeZ85(text string) (data []byte, ok bool) {
	for ; len(text) >= 5; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, text[i])
			if digit < 0 {
				return nil, false
			}
			word = word*85 + uint64(digit)
		}
		if word > math.MaxUint32 {
			return nil, false
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, text == ""
}
