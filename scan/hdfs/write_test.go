//go:build integration

package hdfs

import (
	"errors"
	"io"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/testserver/foldertest"
)

func (l *lake) testWrites(t *testing.T) {
	store := storeFor(t, FromEnvironment())
	option := sluice.Store("hdfs", store)
	foldertest.Kills(t, store, "hdfs://lake/kills", true, true)

	const query = "SELECT range AS n, md5(range::text) AS s, ['', '..', 'a:b/é'][range % 3 + 1] AS k FROM range(100000)"
	result := must(sluice.Query(t.Context(), query, option))
	defer result.Close()
	must(result.WriteFolder(t.Context(), sluice.Folder{Path: "hdfs:///out/odd", PartitionBy: []string{"k"}}))
	for range 2 {
		must(result.WriteFile(t.Context(), "hdfs:///out/blocks.csv", bridge.CSV))
	}
	for _, path := range []string{"hdfs:///out/odd", "hdfs:///out/blocks.csv"} {
		if must(foldertest.Read(t.Context(), "FROM '"+path+"' ORDER BY n", option)) != must(foldertest.Read(t.Context(), query)) {
			t.Errorf("%s has other rows", path)
		}
	}

	_, err := store.Stage(t.Context(), "", "hdfs:///out/.draft", func(w io.Writer) error {
		must(w.Write(l.content))
		return io.ErrClosedPipe
	})
	if left := must(store.List(t.Context(), "hdfs:///out")); !errors.Is(err, io.ErrClosedPipe) || len(left) != 2 {
		t.Errorf("got %v, and the entries %v", err, left)
	}
}
