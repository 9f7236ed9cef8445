package iceberg_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sluice/sluice"
)

// vector writes a deletion vector, in as much of a Puffin file as is read.
func (b *table) vector(data entry, positions ...uint64) entry {
	bitmap := append([]byte{0xd1, 0xd3, 0x39, 0x64}, must(roaring64.BitmapOf(positions...).ToBytes())...)
	blob := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(bitmap))), bitmap...), crc32.ChecksumIEEE(bitmap))
	return entry{
		"content": 1, "file_path": b.put(fmt.Sprintf("data/%d.puffin", len(b.files)), append([]byte("PFA1"), blob...)), "file_format": "puffin",
		"record_count": len(positions), "file_size_in_bytes": 4 + len(blob), "partition": object{},
		"referenced_data_file": data.path(), "content_offset": 4, "content_size_in_bytes": len(blob),
	}
}

func TestScopeOfEqualityDeletes(t *testing.T) {
	b := newTable(t, id, name)
	byID, byName := []column{id}, part{2, "identity", "string"}
	four := func(name any) entry {
		return b.data(row{int64(1), name}, row{int64(2), name}, row{int64(3), name}, row{nil, name})
	}
	const query = "SELECT concat(name, coalesce(id, 0)) FROM t"
	b.append(four("u"))
	b.partitionBy(byName)
	b.append(four("a").in("a"), four("b").in("b"), four(nil).in(nil))

	b.commit("delete", b.equalityDelete(byID, ids(1)...).in("a"), b.equalityDelete(byID, row{nil}).in(nil), b.equalityDelete(byID, ids(1)...).in("u"))
	b.want(query, "u1 u2 u3 u0 a2 a3 a0 b1 b2 b3 b0 1 2 3")

	b.partitionBy(byName) // another spec, though its values are alike
	b.commit("delete", b.equalityDelete(byID, ids(2)...).in("b"))
	b.want(query, "u1 u2 u3 u0 a2 a3 a0 b1 b2 b3 b0 1 2 3")

	b.partitionBy(part{2, "void", "string"})
	b.commit("overwrite", b.equalityDelete(byID, ids(2)...).in(nil), four("n").in(nil))
	b.want(query, "u1 u3 u0 a3 a0 b1 b3 b0 1 3 n1 n2 n3 n0")

	b.partitionBy()
	b.commit("delete", b.equalityDelete(byID, ids(3)...), b.equalityDelete([]column{id, name}, row{nil, "b"}, row{int64(1), nil}))
	b.append(b.data(row{int64(3), "z"}), b.data(row{int64(2), "old"}, row{int64(1), "old"}).with("sequence_number", 4))
	b.want(query, "u1 u0 a0 b1 old1 n1 n2 n0 z3")
	b.want("SELECT count(*), max(id) FROM t WHERE name < 'z'", "8,2")
	if got := b.since("106/0"); got != "1 3" {
		t.Errorf("the last commit has added %s", got)
	}
}

func TestPartitionFieldsWithoutIDs(t *testing.T) {
	b := newTable(t, id, name)
	b.omitsPartitionIDs = true
	b.partitionBy(part{2, "identity", "string"})
	b.append(b.parquet([]column{id}, ids(1, 2)).in("a"), b.parquet([]column{id}, ids(1)).in("b"))
	b.commit("delete", b.equalityDelete([]column{id}, ids(1)...).in("a"))
	b.want("SELECT * FROM t", "2,a 1,b")
	b.parts = nil
	b.commit("delete", b.equalityDelete([]column{id}, ids(2)...))
	b.refuses("SELECT * FROM t", `lacks the partition field "p0"`)
}

// Each kind of delete has rows in every row group, and at both ends of the table.
func TestDeletedRowsStayDeletedUnderEveryShortcut(t *testing.T) {
	const rows = 12_000
	isDeleted := func(n int64) bool { return n%97 == 0 || n >= 4_990 && n < 10_010 || n == rows-1 }
	var all, live []row
	var deleted []uint64
	for n := range int64(rows) {
		all = append(all, row{n, fmt.Sprint(n % 1000)})
		if isDeleted(n) {
			all[n][1], deleted = "no number", append(deleted, uint64(n))
		} else {
			live = append(live, all[n])
		}
	}
	plain := newTable(t, id, name)
	plain.append(plain.data(live...))
	for _, kind := range []string{"positions", "vector", "equality"} {
		b := newTable(t, id, name)
		data := b.data(all...)
		b.append(data)
		b.commit("delete", b.deleting(kind, data, 0, deleted))
		for _, query := range []string{
			"SELECT count(*), count(name), min(id), max(id), max(name) FROM t", "SELECT sum(name::int) FROM t",
			"SELECT * FROM t ORDER BY id LIMIT 3", "SELECT * FROM t ORDER BY id DESC LIMIT 3", "SELECT * FROM t LIMIT 3 OFFSET 4937",
			"SELECT * FROM t WHERE id IN (97, 98, 10010)", "SELECT count(*) FROM t WHERE id >= 10000",
		} {
			b.want(query, plain.query(query))
		}
	}
}

// deleting returns a delete of some kind, for a file whose ids count up from first.
func (b *table) deleting(kind string, data entry, first int64, positions []uint64) entry {
	if kind == "vector" {
		return b.vector(data, positions...)
	}
	var places, keys []row
	for _, n := range positions {
		places, keys = append(places, row{data.path(), int64(n)}), append(keys, row{first + int64(n)})
	}
	if kind == "equality" {
		return b.equalityDelete([]column{id}, keys...)
	}
	return b.positionDelete(places...).with("referenced_data_file", data.path())
}

func TestEqualityDeletesOutliveChangesOfColumns(t *testing.T) {
	narrow := col(3, "key", "int")
	inner := column{id: 4, name: "s", fields: []column{col(5, "x", "string")}}
	b := newTable(t, id, narrow, inner)
	b.partitionBy(part{3, "truncate[10]", "int"})
	b.append(b.data(row{int64(1), int32(1), row{"a"}}, row{int64(2), int32(2), row{"a"}}, row{int64(3), int32(3), row{"a long text, of over 16 bytes"}},
		row{int64(4), int32(4), nil}, row{int64(5), int32(5), row{nil}}, row{int64(6), int32(6), row{"a"}}).in(0))
	b.commit("delete", b.equalityDelete([]column{narrow}, row{int32(1)}).in(0))

	wide, added := col(3, "renamed", "long"), column{id: 6, name: "added", kind: "long", initial: 7}
	b.alter(id, wide, inner, added)
	b.parts[0].avroType = "long"
	b.commit("delete", b.equalityDelete([]column{wide, added}, row{int64(2), int64(7)}, row{int64(6), nil}).in(0))
	b.want("SELECT id FROM t", "3 4 5 6")
	b.commit("delete", b.equalityDelete([]column{inner}, row{row{nil}}, row{row{"a long text, of over 16 bytes"}}).in(0))
	b.want("SELECT id FROM t", "6")

	b.alter(id, col(7, "renamed", "long"))
	b.want("SELECT * FROM t", "6,")
}

func TestScopeOfPositionDeletes(t *testing.T) {
	b := newTable(t, id)
	b.partitionBy(part{1, "truncate[10]", "long"})
	first, second, other, later := b.data(ids(1, 2, 3)...).in(0), b.data(ids(4, 5, 6)...).in(0), b.data(ids(11, 12)...).in(10), b.data(ids(7, 8)...).in(0)
	at := func(data entry, position int64) row { return row{data.path(), position} }
	b.commit("overwrite", first, second, other, b.positionDelete(at(first, 0), at(second, 2), at(later, 0)).in(0))
	b.append(later)
	b.want("SELECT * FROM t", "2 3 4 5 11 12 7 8")

	path := bounds(2147483546, []byte(other.path()))
	b.commit("delete", b.positionDelete(at(later, 1), at(first, 0)).in(0), b.positionDelete(at(other, 1)).in(10).with("lower_bounds", path).with("upper_bounds", path))
	b.want("SELECT * FROM t", "2 3 4 5 11 7")

	b.commit("delete", b.vector(second, 0).in(0)) // which stands for all of that file's deletes
	b.want("SELECT * FROM t", "2 3 5 6 11 7")

	b.opens("")
	b.want("SELECT * FROM t WHERE id > 10", "11")
	if got := b.opens(".parquet"); got != 2 {
		t.Errorf("one data file and its deletes are %d files", got)
	}
	b.commit("delete", b.vector(second, 1).in(0))
	b.refuses("SELECT * FROM t", "has two deletion vectors")
}

func TestManyDeletes(t *testing.T) {
	const rows = 30_000
	b := newTable(t, id, name)
	var all, even, fifths []row
	var sum, left int64
	for n := range int64(rows) {
		all = append(all, row{n, fmt.Sprint("the name of row ", n)})
		if n%2 == 0 {
			even = append(even, all[n][1:])
		} else if n%5 != 0 {
			sum, left = sum+n, left+1
		}
	}
	data := b.data(all...)
	for n := int64(0); n < rows; n += 5 {
		fifths = append(fifths, row{data.path(), n})
	}
	b.append(data)
	b.commit("delete", b.equalityDelete([]column{name}, even...), b.positionDelete(fifths...))
	b.want("SELECT count(*), sum(id), min(id) FROM t", fmt.Sprintf("%d,%d,1", left, sum))
	b.want("SELECT id FROM t WHERE id >= 20000 LIMIT 3 OFFSET 1", "20003 20007 20009")

	b.commit("delete", slices.Repeat([]entry{b.equalityDelete([]column{name}, all[0][1:], all[1][1:])}, 2)...)
	b.commit("delete", slices.Repeat([]entry{b.equalityDelete([]column{name}, even...)}, 40)...)
	b.want("SELECT min(id) FROM t", "3")
	b.refuses("SELECT * FROM t", "more than half of sluice.Memory", sluice.Memory(64<<20))
}
