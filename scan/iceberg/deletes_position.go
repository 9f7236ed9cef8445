package iceberg

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
	"github.com/sluice/sluice/vector"
)

// The columns of a position delete file.
const (
	pathID     = 2147483546
	positionID = 2147483545
)

// targetOf returns the only data file of a position delete file, or "".
func targetOf(e *entry) string {
	if e.File.Referenced != nil {
		return *e.File.Referenced
	}
	least := slices.IndexFunc(e.File.Lower, func(b lowerBound) bool { return b.ID == pathID })
	greatest := slices.IndexFunc(e.File.Upper, func(b upperBound) bool { return b.ID == pathID })
	if least < 0 || greatest < 0 || !bytes.Equal(e.File.Lower[least].Value, e.File.Upper[greatest].Value) {
		return ""
	}
	return string(e.File.Lower[least].Value)
}

func (p *planner) vectorDeleter(f *file) deleter {
	return func(ctx context.Context, _ *file, deleted *roaring64.Bitmap) error {
		store, path, err := p.options.StoreOf(p.mover.find(f.path))
		if err != nil {
			return err
		}
		positions, err := lake.ReadVector(ctx, store, scan.Entry{Path: path}, f.delete.offset, f.delete.length)
		if err == nil {
			deleted.Or(positions)
		}
		return err
	}
}

// A positionSet is the position delete files of one scope, which are read together and once.
type positionSet struct {
	files   []*file
	targets map[string]int64 // the sequence numbers of the data files, by their recorded paths
	load    func(context.Context) (map[string]*roaring64.Bitmap, error)
}

func (p *planner) newPositionSet() *positionSet {
	s := &positionSet{targets: map[string]int64{}}
	s.load = once(func(ctx context.Context) (map[string]*roaring64.Bitmap, error) { return p.readPositions(ctx, s) })
	return s
}

func (s *positionSet) delete(ctx context.Context, data *file, deleted *roaring64.Bitmap) error {
	byPath, err := s.load(ctx)
	if positions := byPath[data.path]; positions != nil {
		deleted.Or(positions)
	}
	return err
}

func (p *planner) readPositions(ctx context.Context, s *positionSet) (map[string]*roaring64.Bitmap, error) {
	table := lake.NewTable([]lake.Field{
		{Field: arrow.Field{Name: "file_path", Type: arrow.BinaryTypes.String, Nullable: true}, ID: pathID, Names: []string{"file_path"}},
		{Field: arrow.Field{Name: "pos", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, ID: positionID, Names: []string{"pos"}},
	}, true, p.options)
	byPath := map[string]*roaring64.Bitmap{}
	var buffers [2]vector.Buffer
	for _, f := range s.files {
		data := p.dataFile(f)
		err := table.Read(ctx, data, func(batch *vector.Batch) error {
			paths, positions := buffers[0].Flatten(batch.Columns[0]), buffers[1].Flatten(batch.Columns[1])
			values := vector.Values[uint64](positions)[:batch.Len]
			if paths.Nulls()+positions.Nulls() > 0 || slices.ContainsFunc(values, func(v uint64) bool { return int64(v) < 0 }) {
				return damaged(errors.New("a delete lacks its path or its position"))
			}
			for from, to := 0, 0; from < batch.Len; from = to {
				path := paths.Bytes(from)
				for to < batch.Len && bytes.Equal(paths.Bytes(to), path) {
					to++
				}
				if sequence, ok := s.targets[string(path)]; !ok || f.sequence < sequence {
					continue
				} else if byPath[string(path)] == nil {
					byPath[string(path)] = roaring64.New()
				}
				byPath[string(path)].AddMany(values[from:to])
			}
			return nil
		})
		if err != nil {
			return nil, lake.Blame(data.Path, err)
		}
	}
	return byPath, nil
}
