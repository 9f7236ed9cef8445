//go:build integration

package delta_test

import (
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/deltatest"
	"github.com/sluice/sluice/internal/testserver/s3test"
	"github.com/sluice/sluice/scan/s3"
)

func TestSeaweedFS(t *testing.T) {
	server, table := s3test.Start(t), deltatest.Create(t, t.TempDir(), "id long, p string", "p")
	table.Append([]any{1, "a b+%"}, []any{2, "a b+%"}, []any{3, "é"})
	table.Expire()
	table.Append([]any{4, nil})
	table.DeleteByVector(idIs(2))
	folder := os.DirFS(table.Folder)
	check(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			server.Put(t, "orders/"+name, must(fs.ReadFile(folder, name)))
		}
		return err
	}))
	server.Put(t, "plain/a.csv", []byte("id\n7\n"))

	var mu sync.Mutex
	var requests []string
	endpoint := server.Proxy(t, func(server http.Handler, w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		requests = append(requests, r.Method+" "+r.URL.Path+" "+r.URL.Query().Get("prefix"))
		mu.Unlock()
		server.ServeHTTP(w, r)
	})
	store := s3.New(s3.Config{Endpoint: endpoint, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey})
	defer store.Close()
	const root = "s3://" + s3test.Bucket + "/"
	want(t, root+"orders", "SELECT * FROM t", "1,a b+% | 3,é | 4,", sluice.Store("s3", store))
	want(t, root+"orders/", "SELECT count(*) FROM t AT (VERSION => 1)", "3", sluice.Store("s3", store))

	for _, c := range []struct {
		path, query, about string
		requests           int
	}{
		{"orders", "SELECT id FROM t WHERE id = 3", "part-", 2}, // to plan and to read, as for a plain file
		{"orders", "SELECT id FROM t", "HEAD /lake/orders/p=", 0},
		{"orders", "SELECT id FROM t", ".json", 2},
		{"plain/a.csv", "SELECT id FROM t", "_delta_log", 0},
		{"plain", "SELECT id FROM t", "_delta_log", 1},
	} {
		requests = nil
		got, _ := ask(t, root+c.path, c.query, sluice.Store("s3", store))
		mu.Lock()
		about := slices.DeleteFunc(slices.Clone(requests), func(request string) bool { return !strings.Contains(request, c.about) })
		if strings.HasPrefix(got, "error: ") || len(about) != c.requests {
			t.Errorf("%s of %s: got %s by %q, want %d requests about %s", c.query, c.path, got, requests, c.requests, c.about)
		}
		mu.Unlock()
	}
}
