package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// A planner lists a table's files, for reading with one of its schemas.
type planner struct {
	*metadata
	options    scan.FeedOptions
	mover      mover
	avro       avroReader
	partitions *partitions

	names   nameMapping
	schemas []schema // the one to read with, and then the others from the newest on
	columns []lake.Field
	table   *lake.Table

	listBytes, keyBytes atomic.Int64 // that the files take, and the equality deletes that have been read
}

func newPlanner(m *metadata, schemaID int, mover mover, options scan.FeedOptions) (_ *planner, err error) {
	chosen := m.schema(schemaID)
	if chosen == nil {
		return nil, fmt.Errorf("the metadata is damaged: it lacks the schema %d", schemaID)
	}
	p := &planner{metadata: m, options: options, mover: mover, schemas: slices.Concat(m.Schemas, []schema{*chosen})}
	slices.Reverse(p.schemas)
	if p.names, err = parseNameMapping(m.Properties.NameMapping); err != nil {
		return nil, err
	} else if p.columns, err = p.names.columns(chosen); err != nil {
		return nil, err
	}
	p.table, p.partitions = lake.NewTable(p.columns, true, options), newPartitions(m.Specs, p.typeOf)
	return p, nil
}

// typeOf returns the type of a primitive field, or nil.
func (p *planner) typeOf(id int32) arrow.DataType {
	column, err := p.names.alone(p.schemas, id)
	if err != nil {
		return nil
	}
	return leafOf(&column).Type
}

func isLive(e *entry) (bool, error) { return e.Status != statusDeleted, nil }

// allFiles returns the files of a snapshot, the oldest first.
func (p *planner) allFiles(ctx context.Context, id int64) ([]scan.FeedFile, error) {
	if id == noSnapshot {
		return nil, nil
	}
	manifests, err := p.manifestsOf(ctx, p.snapshots[id])
	if err != nil {
		return nil, err
	}
	files, err := p.readManifests(ctx, manifests, isLive)
	if err != nil {
		return nil, err
	}
	return p.describe(files)
}

// readManifests returns the wanted files of all, by their sequence numbers.
func (p *planner) readManifests(ctx context.Context, manifests []*manifest, wanted func(*entry) (bool, error)) ([]*file, error) {
	each := make([][]*file, len(manifests))
	err := work.Each(ctx, len(manifests), lake.RequestsAtOnce, func(ctx context.Context, i int) (err error) {
		each[i], err = p.readManifest(ctx, manifests[i], wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.Reverse(each) // which is all the order that version 1 has
	files := slices.Concat(each...)
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.sequence, b.sequence) })
	return files, nil
}

// describe returns the data files among some, without the rows that the others delete.
func (p *planner) describe(files []*file) ([]scan.FeedFile, error) {
	deletes, err := p.indexDeletes(files)
	if err != nil {
		return nil, err
	}
	described := make([]scan.FeedFile, 0, len(files))
	for _, f := range files {
		if f.delete != nil {
			continue
		}
		data := p.dataFile(f)
		data.Bounds = func(column int) expr.Bounds { return f.bounds(&p.columns[column]) }
		data.Deleted = deletes.of(f)
		one, err := p.table.File(data)
		if err != nil {
			return nil, err
		}
		described = append(described, one)
	}
	return described, nil
}

// dataFile stands for all the rows of a file of any content.
func (p *planner) dataFile(f *file) lake.DataFile {
	return lake.DataFile{Path: p.mover.find(f.path), Size: f.size, Rows: f.rows, Format: f.format, Constant: f.partition.constant}
}
