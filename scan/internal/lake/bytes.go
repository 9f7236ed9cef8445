package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sluice/sluice/scan"
)

// RequestsAtOnce is more than the cores, since a remote store is slow to answer.
const RequestsAtOnce = 16

// ReadRange returns some bytes of a file. One whose Size is 0 is looked up first.
func ReadRange(ctx context.Context, store scan.Store, file scan.Entry, offset, length int64) (_ []byte, err error) {
	if file.Size == 0 {
		if file, err = store.Stat(ctx, file.Path); err != nil {
			return nil, err
		}
	}
	if offset < 0 || length < 0 || length > file.Size-offset {
		return nil, fmt.Errorf("%w: it has no %d bytes at byte %d", scan.ErrTruncated, length, offset)
	}
	object, err := store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data := make([]byte, length)
	return data, scan.ReadAt(object, data, offset)
}

// Blame names a file in an error that names none yet. It returns nil for nil.
func Blame(path string, err error) error {
	if err == nil || errors.As(err, new(*scan.Error)) {
		return err
	} else if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return &scan.Error{Path: path, Err: err}
}
