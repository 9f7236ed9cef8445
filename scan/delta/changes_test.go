package delta_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/delta"
	"github.com/sluice/sluice/scan/parquet"
)

func openFeed(tb testing.TB, folder string) scan.Feed {
	storeOf := func(path string) (scan.Store, string, error) { return scan.Local(), path, nil }
	return must(delta.Kind.Open(tb.Context(), folder, scan.FeedOptions{StoreOf: storeOf, Formats: []scan.Format{parquet.Format}}))
}

func versionOf(tb testing.TB, table *deltatest.Table) string {
	return must(openFeed(tb, table.Folder).Read(tb.Context(), "", "")).Version
}

// wantBetween requires the numbers of the files between two versions, or why those cannot be told.
func wantBetween(t *testing.T, folder, from, to, want string) {
	t.Helper()
	var got []string
	snapshot, err := openFeed(t, folder).Read(t.Context(), from, to)
	if rewritten, ok := errors.AsType[*scan.Rewritten](err); ok {
		got = []string{rewritten.Cause}
	} else {
		check(t, err)
		for _, file := range snapshot.Files {
			_, name, _ := strings.Cut(file.Path, "part-0000")
			got = append(got, name[:1])
		}
		if to != "" && snapshot.Version != to {
			t.Errorf("got the version %s, want %s", snapshot.Version, to)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("from %q to %q: got %q, want %s", from, to, got, want)
	}
}

func TestWhatIsNew(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long")
	v := []string{versionOf(t, table)}
	for _, commit := range []func(){
		func() { table.Append(ids(0, 2)...) }, func() { table.Append(ids(2, 4)...) }, table.Compact,
		func() { table.AddColumns("note string") }, func() { table.Append([]any{4, "x"}, []any{5, "y"}) },
		func() { table.DeleteByVector(idIs(4)) }, func() { table.Delete(idIs(0)) },
	} {
		commit()
		v = append(v, versionOf(t, table))
	}
	table.Checkpoint()
	for _, c := range [][3]string{
		{"", v[2], "1 2"}, {"", v[5], "3 4"}, {v[0], v[5], "1 2 4"}, {v[1], v[3], "2"}, {v[2], v[4], ""}, {v[7], "", ""}, {v[3], v[3], ""},
		{v[1], "", "commit 6 deleted or updated rows"}, {v[6], "", "commit 7 deleted or updated rows"},
		{v[2], v[1], "commit 1 comes before commit 2, which was read already"},
		{"8-00000000", "", "commit 8 was read before, but the table's log now ends at commit 7"},
		{"soon", "", `"soon" is no version of a Delta Lake table`},
	} {
		wantBetween(t, table.Folder, c[0], c[1], c[2])
	}
	table.Vacuum()
	wantBetween(t, table.Folder, v[1], v[2], "the files that commit 2 appended have since been vacuumed")
	table.Append([]any{6, "z"})
	table.Expire()
	wantBetween(t, table.Folder, v[6], "", "commit 7 is no longer in the table's log")
	wantBetween(t, table.Folder, v[7], "", "6") // although that commit itself has expired
	table.Compact()
	wantBetween(t, table.Folder, v[7], "", "6")
	table.Vacuum()
	wantBetween(t, table.Folder, v[7], "", "the files that commit 8 appended have since been vacuumed")
}

func TestACopyThatWentAnotherWay(t *testing.T) {
	table, copied := deltatest.Create(t, t.TempDir(), "id long"), t.TempDir()
	table.Append(ids(0, 2)...)
	check(t, os.CopyFS(copied, os.DirFS(table.Folder)))
	shared := versionOf(t, table)
	table.Append(ids(2, 4)...)
	own := versionOf(t, table)
	other := deltatest.Create(t, t.TempDir(), "id long")
	if id := openFeed(t, table.Folder).ID(); id != openFeed(t, copied).ID() || id == openFeed(t, other.Folder).ID() {
		t.Errorf("%s is not the id of the table and its copy alone", id)
	}
	table.Folder, table.Version = copied, 1
	table.Append(ids(8, 9)...)
	wantBetween(t, copied, shared, "", "3")
	for _, span := range [][2]string{{own, ""}, {"", own}} {
		wantBetween(t, copied, span[0], span[1], "commit 2 is not the one that was read before, so the table has another history")
	}
}

func TestANameThatGoesToAnotherColumn(t *testing.T) {
	table := deltatest.Create(t, t.TempDir(), "id long, note string")
	table.Append([]any{1, "x"})
	before := versionOf(t, table)
	declare(table, nil, field("key", "long", "id"))
	wantBetween(t, table.Folder, before, "", "")
	declare(table, nil, field("key", "long", "id"), field("note", "string", "col-3"))
	wantBetween(t, table.Folder, before, "", fmt.Sprintf("commit 3 gave the name %q to another column", "note"))
}
