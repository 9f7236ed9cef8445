package scan

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/hive"
)

// unfinished is the error of a folder that a run is writing, or has left half written.
type unfinished struct{}

func (unfinished) Error() string {
	return "sluice has not finished writing this folder (it has " + hive.Unfinished + "); wait for the run that writes it, or run that again"
}

// MayPass has a watch try again.
func (unfinished) MayPass() {}

// recordedKeys returns the partition keys of a folder that sluice has written, and else none.
func recordedKeys(ctx context.Context, store Store, folder string) ([]arrow.Field, error) {
	const longest = 1 << 20
	entry, err := store.Stat(ctx, join(folder, hive.Success))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && (entry.IsFolder || entry.Size <= 0 || entry.Size > longest) {
		return nil, nil
	} else if err != nil {
		return nil, errorAt(folder, "", err)
	}
	object, err := store.Open(ctx, entry)
	if err != nil {
		return nil, errorAt(entry.Path, "", err)
	}
	defer object.Close()
	content, err := io.ReadAll(io.NewSectionReader(object, 0, entry.Size))
	if err != nil {
		return nil, errorAt(entry.Path, "", err)
	}
	var record hive.Record
	if isOurs := json.Unmarshal(content, &record) == nil && record.Version > 0; !isOurs || record.Types == nil {
		return nil, nil
	}
	fields, err := decodeFields(record.Types)
	if err != nil {
		return nil, errorAt(entry.Path, "", errors.New("the types of the partitions are damaged"))
	}
	return fields, nil
}
