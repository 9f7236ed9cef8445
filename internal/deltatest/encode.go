package deltatest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"
)

// encodeRows writes the columns in the order of their names, which need not be the table's.
func (d *Table) encodeRows(rows [][]any) []byte {
	nodes := map[string]parquet.Node{
		"long": parquet.Int(64), "double": parquet.Leaf(parquet.DoubleType), "string": parquet.Encoded(parquet.String(), &parquet.RLEDictionary),
		"boolean": parquet.Leaf(parquet.BooleanType), "date": parquet.Date(),
	}
	group := parquet.Group{}
	for _, c := range d.columns {
		if !slices.Contains(d.partitions, c.name) {
			group[c.name] = parquet.Optional(nodes[c.kind])
		}
	}
	schema := parquet.NewSchema("table", group)
	var content bytes.Buffer
	w := parquet.NewWriter(&content, schema, parquet.MaxRowsPerRowGroup(int64(cmp.Or(d.GroupRows, len(rows)))),
		parquet.PageBufferSize(cmp.Or(d.PageBytes, 1<<18)), parquet.DataPageStatistics(true), parquet.Compression(&parquet.Snappy))
	stored := make([]parquet.Row, len(rows))
	for r := range stored {
		stored[r] = make(parquet.Row, len(group))
	}
	for i, c := range d.columns {
		leaf, ok := schema.Lookup(c.name)
		for r := 0; ok && r < len(rows); r++ {
			stored[r][leaf.ColumnIndex] = parquet.NullValue().Level(0, 0, leaf.ColumnIndex)
			if value := rows[r][i]; value != nil {
				stored[r][leaf.ColumnIndex] = d.valueOf(c.kind, value).Level(0, 1, leaf.ColumnIndex)
			}
		}
	}
	_, err := w.WriteRows(stored)
	d.check(cmp.Or(err, w.Close()))
	return content.Bytes()
}

func (d *Table) valueOf(kind string, value any) parquet.Value {
	if kind == "date" {
		day, err := time.Parse(time.DateOnly, value.(string))
		d.check(err)
		return parquet.Int32Value(int32(day.Unix() / 86400))
	} else if n, ok := value.(int); ok && kind == "double" {
		value = float64(n)
	}
	return parquet.ValueOf(value)
}

func (d *Table) statsOf(rows [][]any) action {
	least, greatest, nulls := action{}, action{}, action{}
	for i, c := range d.columns {
		var values []any
		for _, row := range rows {
			if row[i] != nil {
				values = append(values, row[i])
			}
		}
		if slices.Contains(d.partitions, c.name) {
			continue
		} else if nulls[c.name] = len(rows) - len(values); len(values) > 0 && c.kind != "boolean" {
			least[c.name], greatest[c.name] = slices.MinFunc(values, compare), slices.MaxFunc(values, compare)
		}
	}
	return action{"numRecords": len(rows), "minValues": least, "maxValues": greatest, "nullCount": nulls}
}

func compare(a, b any) int {
	number := func(value any) float64 {
		if n, ok := value.(int); ok {
			return float64(n)
		}
		return value.(float64)
	}
	if text, ok := a.(string); ok {
		return cmp.Compare(text, b.(string))
	}
	return cmp.Compare(number(a), number(b))
}

// Vector returns the data of a deletion vector.
func Vector(positions ...uint64) []byte {
	bitmap := roaring64.BitmapOf(positions...)
	bitmap.RunOptimize()
	data := bytes.NewBuffer(binary.LittleEndian.AppendUint32(nil, 1681511377))
	_, _ = bitmap.WriteTo(data) // a buffer takes all
	return data.Bytes()
}

// InlineVector returns the member deletionVector of an add action.
func InlineVector(positions ...uint64) map[string]any {
	data := Vector(positions...)
	return action{"storageType": "i", "pathOrInlineDv": z85(data), "sizeInBytes": len(data), "cardinality": len(positions)}
}

func (d *Table) writeVector(positions []uint64) action {
	described := InlineVector(positions...)
	if d.InlineVectors {
		return described
	}
	data, id := Vector(positions...), make([]byte, 16)
	_, _ = rand.Read(id)
	content := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(data))), data...)
	content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(data))
	d.save(fmt.Sprintf("dv/deletion_vector_%x-%x-%x-%x-%x.bin", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), content)
	described["storageType"], described["pathOrInlineDv"], described["offset"] = "u", "dv"+z85(id), 1
	return described
}

func z85(data []byte) string {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var text []byte
	for four := range slices.Chunk(data, 4) {
		word := binary.BigEndian.Uint32(append(slices.Clone(four), 0, 0, 0))
		for power := uint32(85 * 85 * 85 * 85); power > 0; power /= 85 {
			text = append(text, digits[word/power%85])
		}
	}
	return string(text)
}

// A checkpointRow has the members of JSON actions under the same names.
type checkpointRow struct {
	Protocol *struct {
		MinReaderVersion int32    `parquet:"minReaderVersion"`
		MinWriterVersion int32    `parquet:"minWriterVersion"`
		ReaderFeatures   []string `parquet:"readerFeatures,list"`
		WriterFeatures   []string `parquet:"writerFeatures,list"`
	} `parquet:"protocol"`
	MetaData *struct {
		ID               string   `parquet:"id"`
		SchemaString     string   `parquet:"schemaString"`
		PartitionColumns []string `parquet:"partitionColumns,list"`
	} `parquet:"metaData"`
	Add *struct {
		Path             string            `parquet:"path"`
		PartitionValues  map[string]string `parquet:"partitionValues"`
		Size             int64             `parquet:"size"`
		ModificationTime int64             `parquet:"modificationTime"`
		Stats            string            `parquet:"stats"`
		DeletionVector   *struct {
			StorageType    string `parquet:"storageType"`
			PathOrInlineDv string `parquet:"pathOrInlineDv"`
			Offset         *int32 `parquet:"offset"`
			SizeInBytes    int32  `parquet:"sizeInBytes"`
			Cardinality    int64  `parquet:"cardinality"`
		} `parquet:"deletionVector"`
	} `parquet:"add"`
}

func (d *Table) encodeCheckpoint(actions []action) []byte {
	var rows []checkpointRow
	var content bytes.Buffer
	d.check(json.Unmarshal(d.encode(actions), &rows))
	d.check(parquet.Write(&content, rows))
	return content.Bytes()
}

// CommitCheckpointed is [Table.Commit] for add actions, with a checkpoint that has no other files.
func (d *Table) CommitCheckpointed(adds ...map[string]any) {
	d.Commit(adds...)
	d.save(d.logName(d.Version, "checkpoint.parquet"), d.encodeCheckpoint(slices.Concat(d.header, adds)))
}
