package iceberg_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/iceberg"
	"github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

// since returns the first column of the rows that are new since a version, or why those cannot be told.
func (b *table) since(version string) string {
	opened, err := scan.Open(b.Context(), folder, scan.Options{
		Formats: []scan.Format{parquet.Format}, Feeds: []scan.FeedKind{iceberg.Kind}, Stores: map[string]scan.Store{"mem": b},
		Between: func(string) (from, to string) { return version, "" },
	})
	if err != nil {
		return "error: " + err.Error()
	}
	defer opened.Close()
	if cause := opened.Span().Rewritten; cause != "" {
		return cause
	}
	var values []string
	rows, err := opened.Scan(scan.Request{Columns: []int{0}, Workers: 1})
	if err == nil {
		err = vector.Drain(b.Context(), rows, func(batch *vector.Batch) error {
			for row := range batch.Len {
				values = append(values, fmt.Sprint(batch.Columns[0].Scalar(row)))
			}
			return nil
		})
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(values, " ")
}

func (b *table) expire(id int64) {
	b.root["snapshots"] = slices.DeleteFunc(b.list("snapshots"), func(s object) bool { return s["snapshot-id"] == id })
}

func TestWhatIsNew(t *testing.T) {
	compact := func(b *table) {
		b.manifests = nil
		b.commit("replace", b.data(ids(1, 2)...))["summary"] = object{"operation": "replace", "added-records": "2", "deleted-records": "2"}
	}
	summarized := func(summary object, entries func(*table) []entry) func(*table, entry) {
		return func(b *table, _ entry) {
			b.list("snapshots")[1]["summary"].(object)["total-data-files"] = "2"
			b.commit("", entries(b)...)["summary"] = summary
		}
	}
	overwrite := func(total string, entries func(*table) []entry) func(*table, entry) {
		return summarized(object{"operation": "overwrite", "added-data-files": "1", "total-data-files": total}, entries)
	}
	third := func(b *table) []entry { return []entry{b.data(ids(3)...)} }
	emptyDelete := object{"operation": "delete", "total-data-files": "2"}
	const unproven = "snapshot 103 replaced files, and does not show that their rows are the same"
	// Snapshot 101 has added row 1 and has been read. Snapshot 102 has added row 2.
	for title, c := range map[string]struct {
		then func(b *table, second entry)
		want string
	}{
		"a compaction": {func(b *table, _ entry) { compact(b); b.append(b.data(ids(3)...)) }, "2 3"},
		"a merged manifest": {func(b *table, second entry) {
			b.manifests = b.manifests[1:]
			b.append(b.data(ids(3)...), second.with("snapshot_id", 102).with("sequence_number", 2))
		}, "2 3"},
		"a delete of nothing": {summarized(emptyDelete, func(*table) []entry { return nil }), "2"},
		"a delete by a file": {summarized(emptyDelete, func(b *table) []entry { return []entry{b.equalityDelete([]column{id}, ids(1)...)} }),
			"snapshot 103 deleted or updated rows"},
		"a replace without counts":  {summarized(object{"operation": "replace"}, third), unproven},
		"a replace that adds rows":  {summarized(object{"operation": "replace", "added-records": "1", "total-data-files": "3"}, third), unproven},
		"an overwrite of nothing":   {overwrite("3", third), "2 3"},
		"an overwrite of one file":  {overwrite("2", third), "snapshot 103 deleted or updated rows"},
		"an upsert":                 {overwrite("3", func(b *table) []entry { return append(third(b), b.equalityDelete([]column{id}, ids(1)...)) }), "snapshot 103 deleted or updated rows"},
		"a delete":                  {func(b *table, _ entry) { b.manifests = nil; b.commit("delete") }, "snapshot 103 deleted or updated rows"},
		"an unknown operation":      {func(b *table, _ entry) { b.commit("") }, "snapshot 103 deleted or updated rows"},
		"an append that removes":    {func(b *table, second entry) { b.append(second.with("status", 2)) }, "snapshot 103 deleted or updated rows"},
		"a rollback to the version": {func(b *table, _ entry) { b.root["current-snapshot-id"] = 101 }, ""},
		"a replaced table": {func(b *table, _ entry) { delete(b.root, "current-snapshot-id"); b.append() },
			"snapshot 101 was rolled back or replaced, and the table is now at snapshot 103"},
		"parents in a circle": {func(b *table, _ entry) { b.list("snapshots")[1]["parent-snapshot-id"] = 102 },
			"snapshot 101 was rolled back or replaced, and the table is now at snapshot 102"},
		"the version has expired": {func(b *table, _ entry) { b.expire(101) }, "2"},
		"a later one has expired": {func(b *table, _ entry) { b.append(); b.expire(102) }, "snapshot 102 has expired before it was read"},
		"a removed file":          {func(b *table, second entry) { compact(b); b.remove(second.path()) }, "the files of snapshot 102 have been removed"},
		"a removed list":          {func(b *table, _ entry) { compact(b); b.remove(location + "/metadata/snap-2.avro") }, "the files of snapshot 102 have been removed"},
		"an added column":         {func(b *table, _ entry) { b.alter(id, name) }, "2"},
		"a replaced column":       {func(b *table, _ entry) { b.alter(col(5, "ID", "long")) }, `column "ID" was replaced by another of that name`},
	} {
		b := newTable(t, id)
		b.append(b.data(ids(1)...))
		second := b.data(ids(2)...)
		b.append(second)
		c.then(b, second)
		b.save()
		if got := b.since("101/0"); got != c.want {
			t.Errorf("%s: got %q, want %q", title, got, c.want)
		}
	}
}

func TestVersions(t *testing.T) {
	b := newTable(t, id)
	feed := must(b.feed())
	read := func(from, to, want string) {
		t.Helper()
		s, err := feed.Read(t.Context(), from, to)
		if _, ok := errors.AsType[*scan.Rewritten](err); ok && err.Error() == want {
			return
		} else if err != nil {
			t.Fatal(err)
		} else if got := fmt.Sprintf("%s: %d columns, %d files", s.Version, s.Schema.NumFields(), len(s.Files)); got != want {
			t.Errorf("from %q to %q: got %s, want %s", from, to, got, want)
		}
	}
	read("", "", "-1/0: 1 columns, 0 files")
	b.append(b.data(ids(1)...))
	b.commit("overwrite", b.data(ids(2)...))
	b.alter(id, name)
	read("-1/0", "", "102/1: 2 columns, 2 files")
	read("", "101/0", "101/0: 1 columns, 1 files")
	read("102/0", "", "102/1: 2 columns, 0 files")

	b.opens("")
	read("102/1", "", "102/1: 2 columns, 0 files")
	if opened := b.opens(""); opened > 0 || feed.ID() != "iceberg:u1" {
		t.Errorf("with nothing new, %s opened %d files", feed.ID(), opened)
	}
	b.expire(101)
	b.save()
	read("", "101/0", "snapshot 101 has expired")
	clear(b.files)
	b.root["table-uuid"] = "u2"
	b.save()
	read("102/1", "", "the table was dropped and made anew")
}

func TestAStateFollowsTheTable(t *testing.T) {
	b, state := newTable(t, id), t.TempDir()
	run := func(want string) {
		t.Helper()
		if got := b.query("SELECT count(*), sum(id) FROM t", sluice.State(state)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	first := b.data(ids(1, 2)...)
	b.append(first)
	run("2,3")
	b.opens("")
	b.append(b.data(ids(4)...))
	run("3,7")
	if got := b.opens(".parquet"); got != 1 {
		t.Errorf("the second run opened %d files", got)
	}
	b.commit("delete", b.vector(first, 0))
	run("2,6")
}
