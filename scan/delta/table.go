package delta

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// A table has the columns of one version.
type table struct {
	*lake.Table
	log        *log
	fields     []lake.Field
	partitions []*lake.Field
	isWidened  bool // whether any column has had a narrower type
	repeated   map[string]bool
}

func newTable(l *log, m *metadata) (*table, error) {
	fields, err := m.fields()
	if err != nil {
		return nil, err
	}
	t := &table{Table: lake.NewTable(fields, m.mapping() == "id", l.options), log: l, fields: fields, repeated: make(map[string]bool)}
	t.isWidened = strings.Contains(m.SchemaString, "delta.typeChanges")
	t.noteRepeated(fields, false)
	for _, name := range m.PartitionColumns {
		at := slices.IndexFunc(fields, func(f lake.Field) bool { return strings.EqualFold(f.Name, name) })
		if at < 0 {
			return nil, fmt.Errorf("the table is partitioned by %q, which is not in its schema", name)
		}
		t.partitions = append(t.partitions, &fields[at])
	}
	return t, nil
}

func (t *table) fileOf(file *add) (scan.FeedFile, error) {
	data := lake.DataFile{Path: file.Path, Size: file.Size, Format: "Parquet"}
	if len(t.partitions) > 0 {
		values, err := t.partitionValues(file.PartitionValues)
		if err != nil {
			return scan.FeedFile{}, err
		}
		data.Constant = func(field *lake.Field) (any, bool) {
			if at := slices.Index(t.partitions, field); at >= 0 {
				return values[at], true
			}
			return nil, false
		}
	}
	if deleted := file.DeletionVector; deleted != nil {
		data.Deleted = func(ctx context.Context) (*roaring64.Bitmap, error) { return deleted.read(ctx, t.log) }
	}
	data.Bounds = func(column int) expr.Bounds { return t.bounds(file, &t.fields[column]) }
	return t.File(data)
}

func (t *table) partitionValues(texts map[string]string) ([]any, error) {
	values := make([]any, len(t.partitions))
	for i, field := range t.partitions {
		var text string
		for name, stated := range texts {
			if strings.EqualFold(name, field.Names[0]) {
				text = stated
			}
		}
		if text == "" {
			continue
		}
		values[i] = parseValue(field.Type, []byte(text))
		if values[i] == nil {
			return nil, fmt.Errorf("the log gives the partition column %q the value %q, which is no %s",
				field.Name, text, format.TypeName(field.Type))
		}
	}
	return values, nil
}

// parseValue reads the text of a partition's value or of a bound, and returns nil if it is not of the type.
func parseValue(t arrow.DataType, text []byte) any {
	if t.ID() == arrow.BINARY {
		return unescapeBytes(text)
	}
	value, _ := lake.ParseValue(t, text)
	return value
}

// unescapeBytes reads bytes as delta-rs spells them, each like \u00ff. Spark writes them as they are.
func unescapeBytes(text []byte) (plain []byte) {
	const prefix = `\u00`
	for escape := range slices.Chunk(text, len(prefix)+2) {
		digits, isEscape := bytes.CutPrefix(escape, []byte(prefix))
		var err error
		if plain, err = hex.AppendDecode(plain, digits); err != nil || !isEscape || len(digits) == 0 {
			return text
		}
	}
	return plain
}
