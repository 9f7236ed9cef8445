package iceberg_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/iceberg"
	sluiceparquet "github.com/sluice/sluice/scan/parquet"
)

// A table lies at folder. No store has the scheme of its location, so asking there is an error.
const (
	folder   = "mem://t"
	location = "s3://lake/t"
)

type object = map[string]any

// A table is written in memory, commit by commit. Snapshot n has the id 100+n and the sequence number n.
type table struct {
	testing.TB
	scan.Store
	files     fstest.MapFS
	root      object // the metadata
	columns   []column
	parts     []part
	manifests []object // of the current snapshot
	written   int      // metadata files
	commits   int64
	options   []sluice.Option // of each query

	omitsPartitionIDs bool

	mu     sync.Mutex
	opened []string
}

type column struct {
	id       int
	name     string
	kind     string // or "" for a struct
	fields   []column
	initial  any
	required bool
}

func col(id int, name, kind string) column { return column{id: id, name: name, kind: kind} }

// A part is a field of a partition spec, and the Avro type of its values.
type part struct {
	source              int
	transform, avroType string
}

func newTable(t testing.TB, columns ...column) *table {
	b := &table{TB: t, files: fstest.MapFS{}, root: object{"format-version": 2, "table-uuid": "u1", "location": location}}
	b.Store = scan.FS(b.files)
	b.partitionBy()
	b.alter(columns...)
	return b
}

func (b *table) Open(ctx context.Context, file scan.Entry) (scan.Object, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened = append(b.opened, file.Path)
	return b.Store.Open(ctx, file)
}

// opens counts the files with a suffix that were opened since the last call.
func (b *table) opens(suffix string) int {
	opened := slices.Compact(slices.Sorted(slices.Values(b.opened)))
	b.opened = nil
	return len(slices.DeleteFunc(opened, func(path string) bool { return !strings.HasSuffix(path, suffix) }))
}

func (b *table) list(key string) []object {
	list, _ := b.root[key].([]object)
	return list
}

// put stores a file below the table's folder, and returns its recorded path.
func (b *table) put(name string, content []byte) string {
	b.files["t/"+name] = &fstest.MapFile{Data: content}
	return location + "/" + name
}

func (b *table) remove(recorded string) { delete(b.files, "t"+strings.TrimPrefix(recorded, location)) }

func (b *table) save() {
	b.written++
	b.root["last-updated-ms"] = b.written
	b.put(fmt.Sprintf("metadata/v%d.metadata.json", b.written), must(json.Marshal(b.root)))
}

func (b *table) alter(columns ...column) {
	id := len(b.list("schemas"))
	b.columns, b.root["current-schema-id"] = columns, id
	b.root["schemas"] = append(b.list("schemas"), object{"type": "struct", "schema-id": id, "fields": fieldsOf(columns)})
	b.save()
}

func fieldsOf(columns []column) (fields []object) {
	for _, c := range columns {
		field := object{"id": c.id, "name": c.name, "required": c.required, "type": c.kind, "initial-default": c.initial}
		if c.kind == "" {
			field["type"] = object{"type": "struct", "fields": fieldsOf(c.fields)}
		} else if c.kind[0] == '{' {
			field["type"] = json.RawMessage(c.kind)
		}
		fields = append(fields, field)
	}
	return fields
}

func (b *table) partitionBy(parts ...part) {
	fields := []object{}
	for i, p := range parts {
		fields = append(fields, object{"source-id": p.source, "field-id": 1000 + i, "name": fmt.Sprint("p", i), "transform": p.transform})
	}
	b.parts = parts
	b.root["partition-specs"] = append(b.list("partition-specs"), object{"spec-id": len(b.list("partition-specs")), "fields": fields})
}

type row = []any

// An entry is the data_file of a manifest's record, and that record's own fields.
type entry object

func (e entry) path() string { return e["file_path"].(string) }

func (e entry) with(key string, value any) entry {
	e = maps.Clone(e)
	e[key] = value
	return e
}

func (e entry) in(partition ...any) entry {
	values := object{}
	for i, value := range partition {
		values[fmt.Sprint("p", i)] = value
	}
	return e.with("partition", values)
}

func (b *table) data(rows ...row) entry { return b.parquet(b.columns, rows) }

func (b *table) parquet(columns []column, rows []row) entry {
	var content bytes.Buffer
	w := parquet.NewWriter(&content, parquet.NewSchema("table", groupOf(columns)), parquet.MaxRowsPerRowGroup(5000))
	for _, r := range rows {
		check(w.Write(valuesOf(columns, r)))
	}
	check(w.Close())
	return b.stored(content.Bytes(), len(rows))
}

// stored puts a Parquet file among the table's data.
func (b *table) stored(content []byte, rows int) entry {
	return entry{
		"file_path":   b.put(fmt.Sprintf("data/%d %%41.parquet", len(b.files)), content),
		"file_format": "PARQUET", "record_count": rows, "file_size_in_bytes": len(content), "partition": object{},
	}
}

func groupOf(columns []column) parquet.Group {
	group := parquet.Group{}
	for _, c := range columns {
		node := map[string]parquet.Node{
			"": groupOf(c.fields), "int": parquet.Int(32), "long": parquet.Int(64), "string": parquet.String(), "date": parquet.Date(),
			"float": parquet.Leaf(parquet.FloatType), "double": parquet.Leaf(parquet.DoubleType), "uuid": parquet.UUID(),
			"decimal(9,2)": parquet.Decimal(2, 9, parquet.Int32Type), "decimal(20,2)": parquet.Decimal(2, 20, parquet.FixedLenByteArrayType(9)),
			"timestamp": parquet.TimestampAdjusted(parquet.Microsecond, false), "timestamptz": parquet.Timestamp(parquet.Microsecond),
			"timestamp_ns": parquet.TimestampAdjusted(parquet.Nanosecond, false), "timestamptz_ns": parquet.Timestamp(parquet.Nanosecond),
		}[c.kind]
		group[c.name] = parquet.FieldID(parquet.Optional(node), c.id)
	}
	return group
}

func valuesOf(columns []column, r row) object {
	values := object{}
	for i, c := range columns {
		values[c.name] = r[i]
		if fields, ok := r[i].(row); ok {
			values[c.name] = valuesOf(c.fields, fields)
		}
	}
	return values
}

// equalityDelete deletes by all the given columns, or by the one field in each.
func (b *table) equalityDelete(columns []column, rows ...row) entry {
	var ids []int
	for _, c := range columns {
		for c.kind == "" {
			c = c.fields[0]
		}
		ids = append(ids, c.id)
	}
	return b.parquet(columns, rows).with("content", 2).with("equality_ids", ids)
}

// positionDelete takes rows of a path and a position.
func (b *table) positionDelete(rows ...row) entry {
	return b.parquet([]column{col(2147483546, "file_path", "string"), col(2147483545, "pos", "long")}, rows).with("content", 1)
}

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ","))
}

func optional(id int, name, kind string) string {
	if kind[0] != '{' {
		kind = `"` + kind + `"`
	}
	return fmt.Sprintf(`{"field-id": %d, "name": %q, "type": ["null", %s], "default": null}`, id, name, kind)
}

func required(id int, name, kind string) string {
	if kind[0] != '{' {
		kind = `"` + kind + `"`
	}
	return fmt.Sprintf(`{"field-id": %d, "name": %q, "type": %s}`, id, name, kind)
}

func byColumn(id int, name string, keyID int, kind string) string {
	pair := record(fmt.Sprint("k", keyID), required(keyID, "key", "int"), required(keyID+1, "value", kind))
	return optional(id, name, `{"type": "array", "logicalType": "map", "items": `+pair+`}`)
}

func avroOf(schema string, records []object, options ...ocf.WriterOpt) []byte {
	var content bytes.Buffer
	w := must(ocf.NewWriter(&content, avro.MustParse(schema), options...))
	for _, r := range records {
		check(w.Encode(r))
	}
	check(w.Close())
	return content.Bytes()
}

// manifest writes entries of the current spec for the coming snapshot. They are added ones, unless they have a status.
func (b *table) manifest(content int, entries []entry) object {
	var parts []string
	for i, p := range b.parts {
		parts = append(parts, optional(1000+i, fmt.Sprint("p", i), p.avroType))
		if b.omitsPartitionIDs {
			parts[i] = strings.Replace(parts[i], "field-id", "other", 1)
		}
	}
	schema := record("manifest_entry", required(0, "status", "int"), optional(1, "snapshot_id", "long"), optional(3, "sequence_number", "long"),
		required(2, "data_file", record("r2", `{"field-id": 134, "name": "content", "type": "int", "default": 0}`,
			required(100, "file_path", "string"), required(101, "file_format", "string"), required(102, "partition", record("r102", parts...)),
			required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
			byColumn(110, "null_value_counts", 121, "long"), byColumn(125, "lower_bounds", 126, "bytes"), byColumn(128, "upper_bounds", 129, "bytes"),
			optional(131, "key_metadata", "bytes"), optional(135, "equality_ids", `{"type": "array", "items": "int"}`),
			optional(143, "referenced_data_file", "string"), optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))))
	records := make([]object, len(entries))
	for i, e := range entries {
		records[i] = object{"status": 1}
		maps.Copy(records[i], e)
		records[i]["data_file"] = object(e)
	}
	spec := len(b.list("partition-specs")) - 1
	file := avroOf(schema, records, ocf.WithBlockCount(100), ocf.WithMetadata(map[string][]byte{"partition-spec-id": fmt.Append(nil, spec)}))
	return object{
		"path": b.put(fmt.Sprintf("metadata/m%d.avro", len(b.files)), file), "length": len(file), "spec": spec, "content": content,
		"sequence": b.commits + 1, "by": 101 + b.commits, "added": len(entries), "existing": 0,
	}
}

// commit makes a snapshot that has the entries beside the current manifests, and returns its part of the metadata.
func (b *table) commit(operation string, entries ...entry) object {
	isDelete := func(e entry) bool { return e["content"] != nil }
	data := slices.DeleteFunc(slices.Clone(entries), isDelete)
	deletes := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !isDelete(e) })
	for content, some := range [][]entry{data, deletes} {
		for chunk := range slices.Chunk(some, 5000) {
			b.manifests = append([]object{b.manifest(content, chunk)}, b.manifests...)
		}
	}
	// These are not the usual names, since only the ids count.
	list := avroOf(record("manifest_file", required(500, "path", "string"), required(501, "length", "long"), required(502, "spec", "int"),
		required(517, "content", "int"), required(515, "sequence", "long"), required(503, "by", "long"),
		required(504, "added", "int"), required(505, "existing", "int")), b.manifests)
	b.commits++
	snapshot := object{
		"snapshot-id": 100 + b.commits, "parent-snapshot-id": b.root["current-snapshot-id"], "schema-id": b.root["current-schema-id"],
		"manifest-list": b.put(fmt.Sprintf("metadata/snap-%d.avro", b.commits), list), "summary": object{"operation": operation},
	}
	b.root["snapshots"], b.root["current-snapshot-id"] = append(b.list("snapshots"), snapshot), 100+b.commits
	b.save()
	return snapshot
}

func (b *table) append(entries ...entry) object { return b.commit("append", entries...) }

// query returns the rows with spaces between them, or an error's text. In the query, t stands for the table.
func (b *table) query(query string, options ...sluice.Option) string {
	options = append(slices.Concat(options, b.options), sluice.Store("mem", b))
	result, err := sluice.Query(b.Context(), strings.Replace(query+" ", " FROM t ", " FROM '"+folder+"' ", 1), options...)
	var text strings.Builder
	if err == nil {
		defer result.Close()
		_, err = result.Write(b.Context(), &text, bridge.CSV)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")[1:], " ")
}

func (b *table) want(query, rows string) {
	b.Helper()
	if got := b.query(query); got != rows {
		b.Errorf("%s:\n got %s\nwant %s", query, got, rows)
	}
}

func (b *table) refuses(query, words string, options ...sluice.Option) {
	b.Helper()
	if got := b.query(query, options...); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words) {
		b.Errorf("%s:\n got %s\nwant an error with %q", query, got, words)
	}
}

func (b *table) feed() (scan.Feed, error) {
	storeOf := func(path string) (scan.Store, string, error) { return b, path, nil }
	return iceberg.Kind.Open(b.Context(), folder, scan.FeedOptions{StoreOf: storeOf, Formats: []scan.Format{sluiceparquet.Format}})
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
