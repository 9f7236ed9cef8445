//go:build integration

package s3_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/testserver/s3test"
	"github.com/sluice/sluice/scan/s3"
)

// BenchmarkLatency runs queries on each file that SLUICE_BENCH_FILES lists, from the
// disk and from SeaweedFS behind a proxy that adds 20 ms to every request. The aim is
// twice the local time plus half a second, of which it reports the share taken.
func BenchmarkLatency(b *testing.B) {
	paths := filepath.SplitList(os.Getenv("SLUICE_BENCH_FILES"))
	if len(paths) == 0 {
		b.Skip("SLUICE_BENCH_FILES is not set")
	}
	server := s3test.Start(b)
	var requests atomic.Int64
	slow := server.Proxy(b, func(server http.Handler, w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		time.Sleep(20 * time.Millisecond)
		server.ServeHTTP(w, r)
	})
	for _, path := range paths {
		server.Put(b, filepath.Base(path), must(os.ReadFile(path)))
		var all []string
		for _, field := range must(sluice.Schema(b.Context(), path)).Fields() {
			all = append(all, fmt.Sprintf("max(%q)", field.Name))
		}
		for _, columns := range [][]string{{all[0], all[len(all)-1]}, all} {
			b.Run(fmt.Sprint(filepath.Base(path), "/columns=", len(columns)), func(b *testing.B) {
				var local, remote time.Duration
				requests.Store(0)
				for b.Loop() {
					local += timeQuery(b, columns, path, slow)
					remote += timeQuery(b, columns, root+filepath.Base(path), slow)
				}
				runs := time.Duration(b.N)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric((local/runs).Seconds()*1e3, "local-ms")
				b.ReportMetric((remote/runs).Seconds()*1e3, "s3-ms")
				b.ReportMetric(100*remote.Seconds()/(2*local+runs*time.Second/2).Seconds(), "%-of-aim")
				b.ReportMetric(float64(requests.Load())/float64(b.N), "requests")
			})
		}
	}
}

// timeQuery starts with a new store, as the command does. With pruning, the footer would answer.
func timeQuery(b *testing.B, columns []string, path, endpoint string) time.Duration {
	start := time.Now()
	store := s3.New(s3.Config{Endpoint: endpoint, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey})
	defer store.Close()
	query := fmt.Sprintf("SELECT %s FROM '%s'", strings.Join(columns, ", "), path)
	result := must(sluice.Query(b.Context(), query, sluice.Store("s3", store), sluice.NoPruning()))
	defer result.Close()
	must(result.Write(b.Context(), io.Discard, bridge.CSV))
	return time.Since(start)
}
