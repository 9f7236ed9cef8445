package iceberg_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice"
)

var (
	id   = col(1, "id", "long")
	name = col(2, "name", "string")
)

func ids(values ...int64) (rows []row) {
	for _, value := range values {
		rows = append(rows, row{value})
	}
	return rows
}

func TestColumnsGoByTheirIDs(t *testing.T) {
	point := column{id: 7, name: "point", fields: []column{col(8, "x", "int"), col(9, "y", "int")}}
	b := newTable(t, col(1, "a", "int"), col(2, "b", "float"), col(3, "price", "decimal(9,2)"), col(4, "day", "date"), col(5, "note", "string"), point)
	b.append(b.data(row{int32(-1), float32(1.5), int32(-1420), int32(1), "old", row{int32(1), int32(2)}}).
		with("lower_bounds", bounds(1, int32(-1), 2, float32(1.5), 3, []byte{0xfa, 0x74}, 4, int32(1))).
		with("upper_bounds", bounds(1, int32(-1), 2, float32(1.5), 3, []byte{0xfa, 0x74}, 4, int32(1))))
	point.fields = []column{col(9, "x", "long"), {id: 10, name: "z", kind: "int", initial: 7}}
	b.alter(col(2, "a", "double"), col(1, "b", "long"), col(3, "price", "decimal(20,2)"), col(4, "day", "timestamp"), col(6, "note", "string"), point)
	b.append(b.data(row{2.5, int64(1) << 40, [9]byte{8: 1}, int64(1), "new", row{int64(3), int32(4)}}))

	b.want("SELECT a, b, price, day, note, point.x, point.z FROM t",
		"1.5,-1,-14.20,1970-01-02 00:00:00,,2,7 2.5,1099511627776,0.01,1970-01-01 00:00:00.000001,new,3,4")
	b.want("SELECT a, b, note, point.x FROM t AT (VERSION => 101)", "-1,1.5,old,1")
	b.refuses("SELECT * FROM t AT (VERSION => 1)", "no snapshot 1; in Iceberg, VERSION is the id of a snapshot that has not expired, such as the current 102")

	// The first file's bounds have the widths of its day.
	for condition, files := range map[string]int{
		"a = 1.5": 2, "b = -1": 2, "price = -14.20": 2, "day = '1970-01-02'": 2,
		"a < 1.5": 1, "b > -1": 1, "price > -14.20": 1, "day < '1970-01-02'": 1,
	} {
		b.opens("")
		if rows := b.query("SELECT count(*) FROM t WHERE " + condition); files == 2 && rows != "1" {
			t.Errorf("%s gave %s", condition, rows)
		}
		if got := b.opens(".parquet"); got != files {
			t.Errorf("%s opened %d files, want %d", condition, got, files)
		}
	}
}

func TestDefaults(t *testing.T) {
	for _, c := range []struct{ kind, initial, want string }{
		{"boolean", `true`, "true"},
		{"long", `9007199254740993`, "9007199254740993"},
		{"float", `0.1`, "0.1"},
		{"decimal(9, 2)", `"-14.20"`, "-14.20"},
		{"decimal(38,0)", `"2E+20"`, "200000000000000000000"},
		{"date", `"2017-11-16"`, "2017-11-16"},
		{"time", `"22:31:08.123456"`, "22:31:08.123456"},
		{"timestamp", `"2017-11-16T22:31:08"`, "2017-11-16 22:31:08"},
		{"timestamptz_ns", `"2017-11-16T22:31:08.123456789+00:00"`, "2017-11-16 22:31:08.123456789+00"},
		{"string", `"null"`, "null"},
		{"uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, "f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{"fixed[2]", `"4142"`, "AB"},
		{"unknown", `null`, ""},
		{`{"type": "list", "element-id": 3, "element": "int"}`, `[1]`, "[1]"},
		{`{"type": "map", "key-id": 3, "key": "int", "value-id": 4, "value": "int"}`, `{"keys": [1], "values": [2]}`, `"{""1"":2}"`},
		{`{"type": "struct", "fields": [{"id": 3, "name": "x", "type": "int", "initial-default": 5}]}`, `{}`, `"{""x"":5}"`},
	} {
		b := newTable(t, id)
		b.append(b.data(ids(1)...))
		b.alter(id, column{id: 2, name: "c", kind: c.kind, initial: json.RawMessage(c.initial)})
		b.want("SELECT id, c::VARCHAR FROM t", "1,"+c.want)
	}
	b := newTable(t, column{id: 1, name: "c", kind: "int", initial: 1 << 40})
	b.refuses("SELECT * FROM t", `the default of "c": "1099511627776" is not of the type`)
}

func TestNanoseconds(t *testing.T) {
	b := newTable(t, col(1, "at", "timestamp_ns"), col(2, "zoned", "timestamptz_ns"), col(3, "micro", "timestamp"))
	b.append(b.data(row{int64(-1), int64(1), int64(253402300799999999)}).with("lower_bounds", bounds(1, int64(-1))).with("upper_bounds", bounds(1, int64(-1))))
	b.want(`SELECT * FROM t WHERE "at" < '1970-01-01'`, "1969-12-31 23:59:59.999999999,1970-01-01 00:00:00.000000001+00,9999-12-31 23:59:59.999999")
}

func TestFilesWithoutIDs(t *testing.T) {
	b := newTable(t, id, name)
	b.append(b.parquet([]column{col(0, "id", "long"), col(0, "title", "string")}, []row{{int64(1), "a"}}))
	b.refuses("SELECT * FROM t", "no name mapping")
	b.root["properties"] = object{"schema.name-mapping.default": `[{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["name", "title"]}]`}
	b.save()
	b.want("SELECT * FROM t", "1,a")
}

func TestAWrongSizeNeedsTheRightRows(t *testing.T) {
	for _, off := range []int{-3, 3} {
		b := newTable(t, id)
		missized := func(e entry) entry { return e.with("file_size_in_bytes", e["file_size_in_bytes"].(int)+off) }
		data := missized(b.data(ids(1, 2)...))
		b.append(data, missized(b.positionDelete(row{data.path(), int64(0)})))
		b.want("SELECT * FROM t", "2")
		b.append(missized(b.data(ids(3)...)).with("record_count", 2))
		b.refuses("SELECT * FROM t", "bytes, and the table's log says")
	}
}

func TestVersion1WithoutManifestLists(t *testing.T) {
	b := newTable(t, id)
	b.partitionBy(part{1, "identity", "long"})
	var paths []any
	for n := range int64(2) {
		snapshot := b.append(b.parquet([]column{name}, []row{{"a"}}).in(n).with("snapshot_id", 101+n))
		paths = append([]any{b.manifests[0]["path"]}, paths...)
		b.remove(snapshot["manifest-list"].(string))
		delete(snapshot, "manifest-list")
		snapshot["manifests"] = paths
	}
	b.root["format-version"] = 1
	b.save()
	b.want("SELECT * FROM t", "0 1")
	if got := b.since("101/0"); got != "1" {
		t.Errorf("the second commit has added %s", got)
	}
}

// tableWithFileAt returns a table with the row 2, whose one data file is recorded at some path, and that file's content.
func tableWithFileAt(t *testing.T, tableLocation, recorded string) (*table, *fstest.MapFile) {
	b := newTable(t, id)
	b.root["location"] = tableLocation
	data := b.data(ids(1, 2)...)
	content := b.files["t"+strings.TrimPrefix(data.path(), location)]
	b.remove(data.path())
	b.append(data.with("file_path", recorded), b.positionDelete(row{recorded, int64(0)}))
	return b, content
}

func TestWhereFilesAreFound(t *testing.T) {
	for _, c := range []struct{ location, recorded, stored string }{
		{location, "s3a://lake/t/x", "t/x"},
		{location + "/", location + "/x", "t/x"},
		{"/t", "hdfs://node:8020/t/x", "t/x"},
		{location, "mem://lake/t2/x", "lake/t2/x"},
		{location, "mem://other/t/x", "other/t/x"},
		{location, "/beside/x", "t/beside/x"},
	} {
		b, content := tableWithFileAt(t, c.location, c.recorded)
		b.files[c.stored] = content
		b.want("SELECT * FROM t", "2")
	}
}

func TestOnlyALocalTableNamesLocalFiles(t *testing.T) {
	for _, scheme := range []string{"", "file:", "file://"} {
		disk := filepath.ToSlash(t.TempDir())
		b, content := tableWithFileAt(t, location, scheme+disk+"/a %20")
		check(os.CopyFS(disk, b.files))
		check(os.WriteFile(disk+"/a %20", content.Data, 0o600))
		b.want("SELECT * FROM '"+disk+"/t'", "2")
		if scheme != "" {
			b.refuses("SELECT * FROM t", "must not name a file of this machine")
		}
	}
}

func TestWhichMetadataIsCurrent(t *testing.T) {
	const uuid = "-0f8a3c1e-5b7d-4e2a-9c6f-1d3b5a7e9c0"
	// Each file is its table's UUID, and the one column that it has. They are written in this order.
	for _, c := range []struct {
		files []string
		want  string
	}{
		{[]string{"v9:u:old", "v10:u:new"}, "new"},
		{[]string{"v1:u:old", "v2.gz:u:new", "12345678-1234-4123-8123-123456789012:u:pending"}, "new"},
		{[]string{"00001" + uuid + "1:u:old", "00001" + uuid + "2:u:failed", "00002" + uuid + "1:u:new"}, "new"},
		{[]string{"v5:u:old", "00000" + uuid + "1:u:new"}, "new"},
		{[]string{"00007" + uuid + "1:u:old", "v1:u:new"}, "new"},
		{[]string{"00001" + uuid + "1:u:a", "00001" + uuid + "2:u:b"}, "have the same number"},
		{[]string{"00000" + uuid + "1:u:a", "00001" + uuid + "1:u:a", "00000" + uuid + "2:other:b"}, "are of different tables"},
		{[]string{"00008" + uuid + "1:u:a", "00009" + uuid + "1:u:a", "00000" + uuid + "2:other:b"}, "are of different tables"},
		{[]string{"v5:u:a", "00000" + uuid + "1:other:b"}, "two tables"},
		{[]string{"vfinal:u:a"}, "do not tell their order"},
	} {
		b := newTable(t, id)
		clear(b.files)
		b.put("metadata/version-hint.text", []byte("5"))
		for i, file := range c.files {
			parts := strings.Split(file, ":")
			b.root["table-uuid"], b.root["last-updated-ms"] = parts[1], i
			b.list("schemas")[0]["fields"] = fieldsOf([]column{col(1, parts[2], "int")})
			content := must(json.Marshal(b.root))
			if strings.HasSuffix(parts[0], ".gz") {
				content = gzipped(content)
			}
			b.put("metadata/"+parts[0]+".metadata.json", content)
			b.want(fmt.Sprintf("SELECT count(%s) FROM '%s/metadata/%s.metadata.json'", parts[2], folder, parts[0]), "0")
		}
		if c.want == "new" {
			b.want("SELECT count(new) FROM t", "0")
		} else {
			b.refuses("SELECT * FROM t", c.want)
		}
	}
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(content))
	check(w.Close())
	return packed.Bytes()
}

func TestAMetadataFileNamesItsTable(t *testing.T) {
	b := newTable(t, id)
	b.append(b.data(ids(1)...))
	b.append(b.data(ids(2)...))
	b.want("SELECT * FROM 'mem://t/metadata/v2.metadata.json'", "1")
	b.want("SELECT * FROM 'mem://t/'", "1 2")
}

func TestPlainFilesWithSuchNamesStayPlain(t *testing.T) {
	b := newTable(t, id)
	b.files["p/metadata/a.csv"] = &fstest.MapFile{Data: []byte("n\n1\n")}
	b.files["q/a.metadata.json"] = &fstest.MapFile{Data: []byte(`{"n": 2}` + "\n" + `{"n": 3}`)}
	b.want("SELECT n FROM 'mem://p'", "1")
	b.want("SELECT n FROM 'mem://q/a.metadata.json'", "2 3")
	b.want("SELECT n FROM 'mem://q/*.metadata.json'", "2 3")
}

func TestRefusals(t *testing.T) {
	deep := strings.Repeat(`{"type": "list", "element": `, 2000) + `"int"` + strings.Repeat("}", 2000)
	for words, spoil := range map[string]func(*table){
		"format version 4":                          func(b *table) { b.root["format-version"] = 4 },
		`"geometry(srid:4326)" is not`:              func(b *table) { b.alter(col(1, "g", "geometry(srid:4326)")) },
		`"decimal(39,0)" is not`:                    func(b *table) { b.alter(col(1, "g", "decimal(39,0)")) },
		"nested more than 100 deep":                 func(b *table) { b.alter(col(1, "g", deep)) },
		"uses Iceberg's encryption":                 func(b *table) { b.append(b.data().with("key_metadata", []byte("k"))) },
		"encryption, which":                         func(b *table) { b.append()["key-id"] = "k" },
		`"AVRO" is not supported`:                   func(b *table) { b.append(b.data().with("file_format", "AVRO")) },
		"the content 3":                             func(b *table) { b.append(b.data().with("content", 3)) },
		"the status 3":                              func(b *table) { b.append(b.data().with("status", 3)) },
		"lacks the current snapshot 7":              func(b *table) { b.root["current-snapshot-id"] = 7 },
		"no partition spec 0":                       func(b *table) { b.list("partition-specs")[0]["spec-id"] = 1 },
		"snap-1.avro: file does not":                func(b *table) { b.remove(location + "/metadata/snap-1.avro") },
		"the field 9: no schema":                    func(b *table) { b.commit("delete", b.equalityDelete([]column{col(9, "x", "long")}, ids(1)...)) },
		"lacks its path or its position":            func(b *table) { b.commit("delete", b.positionDelete(row{"a", nil})) },
		"v9.metadata.json: the metadata is damaged": func(b *table) { b.put("metadata/v9.metadata.json", []byte(`{"format-version": 2, "loc`)) },
		"avro: the file is truncated": func(b *table) { // between two blocks
			file := b.files["t"+strings.TrimPrefix(b.manifests[0]["path"].(string), location)]
			marker := file.Data[len(file.Data)-16:]
			file.Data = file.Data[:bytes.Index(file.Data, marker)+len(marker)]
		},
	} {
		b := newTable(t, id)
		b.append(b.data(ids(1)...))
		spoil(b)
		b.save()
		b.refuses("SELECT * FROM t", words)
	}
}

func TestTheListOfFilesHoldsToTheMemory(t *testing.T) {
	b := newTable(t, id)
	b.append(slices.Repeat([]entry{b.data().with("file_path", strings.Repeat("x", 1<<16))}, 400)...)
	b.refuses("SELECT * FROM t", "the table's list of files", sluice.Memory(64<<20))
}

// FuzzTable damages one file of a table, which may give an error but no panic.
func FuzzTable(f *testing.F) {
	build := func(t testing.TB) (*table, []string) {
		b := newTable(t, id, column{id: 2, name: "s", fields: []column{{id: 3, name: "at", kind: "timestamp", initial: "2020-01-01T00:00:00"}}})
		b.partitionBy(part{1, "bucket[4]", "int"}, part{1, "truncate[10]", "long"}, part{3, "month", "int"})
		data := b.data(row{int64(34), row{int64(1)}}).in(3, 30, 0).with("lower_bounds", bounds(1, int64(34)))
		b.append(data, b.vector(data, 5).in(3, 30, 0))
		b.commit("delete", b.equalityDelete([]column{id}, ids(1)...).in(3, 30, 0), b.positionDelete(row{data.path(), int64(7)}).in(3, 30, 0))
		names := []string{"t/metadata/v3.metadata.json", "t/metadata/snap-2.avro"}
		for _, m := range b.manifests {
			names = append(names, "t"+strings.TrimPrefix(m["path"].(string), location))
		}
		return b, names
	}
	b, names := build(f)
	for i, name := range names {
		f.Add(uint8(i), b.files[name].Data)
	}
	f.Fuzz(func(t *testing.T, which uint8, content []byte) {
		file := b.files[names[int(which)%len(names)]]
		defer func(whole []byte) { file.Data = whole }(file.Data)
		file.Data, b.TB, b.opened = content, t, nil
		for _, got := range []string{b.query("SELECT * FROM t WHERE id = 34"), b.since("101/0")} {
			if strings.Contains(got, "goroutine ") {
				t.Fatal(got)
			}
		}
	})
}
