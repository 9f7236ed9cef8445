package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

// A checkpointFile is Parquet with a struct column for each kind of action, and an action in each row.
type checkpointFile struct {
	scan.File
	reader io.ReaderAt
}

func (a *actions) readParquet(ctx context.Context, r io.ReaderAt, size int64, wanted detail, memory int64) error {
	opened, err := parquet.Format.Open(r, size, scan.FileOptions{Timestamps: scan.MicrosecondTimestamps, Memory: memory})
	if err != nil {
		return err
	}
	f := checkpointFile{opened, r}
	if wanted == headerOnly {
		return errors.Join(
			f.each(ctx, "protocol", []string{"minReaderVersion", "readerFeatures"}, func(v []any) {
				a.protocol = &protocol{number(v[0]), texts(v[1])}
			}),
			f.each(ctx, "metaData", []string{"id", "schemaString", "partitionColumns", "configuration"}, func(v []any) {
				a.metadata = &metadata{text(v[0]), text(v[1]), texts(v[2]), pairs(v[3])}
			}))
	}
	if _, t := f.find("add.path"); t == nil {
		if _, t := f.find("sidecar.path"); t == nil {
			return errors.New("this is no checkpoint: it has no column add.path")
		}
	}
	members := []string{
		"path", "size", "modificationTime", "partitionValues", "stats", "deletionVector.storageType",
		"deletionVector.pathOrInlineDv", "deletionVector.offset", "deletionVector.sizeInBytes", "deletionVector.cardinality",
	}
	layout := f.parsedStatsLayout()
	if layout != nil {
		members = append(members, "stats_parsed.numRecords", "stats_parsed.minValues", "stats_parsed.maxValues", "stats_parsed.nullCount")
	}
	return errors.Join(
		f.each(ctx, "sidecar", []string{"path"}, func(v []any) { a.sidecars = append(a.sidecars, text(v[0])) }),
		f.each(ctx, "add", members, func(v []any) {
			file := &add{Size: number(v[1]), ModificationTime: number(v[2]), PartitionValues: pairs(v[3]), Stats: text(v[4])}
			file.Path = text(v[0])
			if storage := text(v[5]); storage != "" {
				file.DeletionVector = &deletionVector{storage, text(v[6]), number(v[7]), number(v[8]), number(v[9])}
			}
			if layout != nil {
				file.parsedStats = &parsedStats{layout, v[10], lasting(v[11]), lasting(v[12]), lasting(v[13])}
			}
			a.added = append(a.added, file)
		}))
}

// parsedStatsLayout returns nil unless the file has its statistics as structs alone.
func (f checkpointFile) parsedStatsLayout() *statsLayout {
	asText, t := f.find("add.stats")
	for group := 0; t != nil && group < len(f.Groups()); group++ {
		if !f.Bounds(group, asText).AllNulls {
			return nil
		}
	}
	structOf := func(name string) *arrow.StructType {
		_, t := f.find("add.stats_parsed." + name)
		if fields, ok := t.(*arrow.StructType); ok {
			return fields
		}
		return arrow.StructOf()
	}
	return &statsLayout{structOf("minValues"), structOf("maxValues"), structOf("nullCount")}
}

// find returns the number and the type of a member such as add.path. The type is nil if there is none.
func (f checkpointFile) find(path string) (column int, t arrow.DataType) {
	names := strings.Split(path, ".")
	places := f.Schema().FieldIndices(names[0])
	if len(places) == 0 {
		return 0, nil
	}
	column, t = places[0], f.Schema().Field(places[0]).Type
	for _, name := range names[1:] {
		parent, isStruct := t.(*arrow.StructType)
		if !isStruct {
			return 0, nil
		}
		place, ok := parent.FieldIdx(name)
		if !ok {
			return 0, nil
		}
		column, t = f.File.(scan.MemberFile).Member(column, place), parent.Field(place).Type
	}
	return column, t
}

// each visits some members of the actions of a kind, of which the first is never NULL. Those
// that the file lacks are nil.
func (f checkpointFile) each(ctx context.Context, kind string, members []string, visit func(values []any)) error {
	numbers := make([]int, len(members))
	for i, member := range members {
		column, t := f.find(kind + "." + member)
		numbers[i] = column
		if t == nil || t.ID() == arrow.NULL {
			numbers[i] = -1
		}
	}
	for group := 0; numbers[0] >= 0 && group < len(f.Groups()); group++ {
		if f.Bounds(group, numbers[0]).AllNulls {
			continue
		} else if err := f.eachInGroup(ctx, group, numbers, visit); err != nil {
			return fmt.Errorf("column %q in row group %d: %w", kind, group, err)
		}
	}
	return nil
}

func (f checkpointFile) eachInGroup(ctx context.Context, group int, numbers []int, visit func([]any)) (err error) {
	columns := make([]scan.Column, len(numbers))
	var ranges []scan.Range
	for i, column := range numbers {
		if column < 0 {
			continue
		} else if columns[i], err = f.OpenColumn(group, column, nil); err != nil {
			return err
		}
		more, _ := f.File.(scan.RangedFile).Ranges(group, column) // a fault is left for Read to meet
		ranges = append(ranges, more...)
	}
	if remote, ok := f.reader.(scan.Prefetcher); ok {
		defer remote.Prefetch(ranges)()
	}
	vectors, values := make([]*vector.Vector, len(columns)), make([]any, len(columns))
	rows := f.Groups()[group].Rows
	for first := int64(0); first < rows && ctx.Err() == nil; first += vector.BatchRows {
		n := int(min(rows-first, vector.BatchRows))
		for i, column := range columns {
			if column == nil || i > 0 && vectors[0].Nulls() == n {
				continue
			} else if vectors[i], err = column.Read(first, n, nil); err != nil {
				return err
			}
		}
		for row := range n {
			if vectors[0].IsNull(row) {
				continue
			}
			for i, v := range vectors {
				if v != nil {
					values[i] = v.Scalar(row)
				}
			}
			visit(values)
		}
	}
	return ctx.Err()
}

// These take what [vector.Vector.Scalar] gives, and return the zero value for NULL.

func number(value any) int64 {
	n, _ := value.(int64)
	return n
}

func text(value any) string {
	content, _ := value.([]byte)
	return string(content)
}

func texts(list any) (all []string) {
	items, _ := list.([]any)
	for _, item := range items {
		all = append(all, text(item))
	}
	return all
}

func pairs(list any) map[string]string {
	entries, _ := list.([]any)
	if len(entries) == 0 {
		return nil
	}
	all := make(map[string]string, len(entries))
	for _, entry := range entries {
		if pair, _ := entry.([]any); len(pair) == 2 {
			all[text(pair[0])] = text(pair[1])
		}
	}
	return all
}

// lasting returns the flat fields of a struct, in memory of their own.
func lasting(value any) []any {
	fields, _ := value.([]any)
	for i, field := range fields {
		switch field := field.(type) {
		case []byte:
			fields[i] = append([]byte{}, field...)
		case []any:
			fields[i] = nil
		}
	}
	return fields
}
