//go:build integration

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/s3test"
)

func TestS3(t *testing.T) {
	var sales bytes.Buffer
	if err := parquet.Write(&sales, []sale{{Region: "north"}, {Region: "south"}}); err != nil {
		t.Fatal(err)
	}
	numbers := []byte("n,padding\n")
	for n := range 100_000 {
		numbers = fmt.Appendf(numbers, "%d,x%090d\n", n, n)
	}
	server := s3test.Start(t)
	server.Put(t, "sales/_SUCCESS", nil)
	server.Put(t, "sales/year=2025/000000_0", sales.Bytes())
	server.Put(t, "sales/year=2026/000000_0", sales.Bytes())
	server.Put(t, "numbers.csv", numbers)
	scripts(t, "testdata/s3", "URL="+dbtest.PostgreSQL(t).URL, "AWS_ENDPOINT_URL="+server.URL,
		"AWS_ACCESS_KEY_ID="+s3test.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+s3test.SecretAccessKey)
}

// TestKilledWritesOfS3 kills each run at one of its requests, and loses some replies.
func TestKilledWritesOfS3(t *testing.T) {
	var left, requests atomic.Int64
	moment := make(chan time.Time, 1)
	url := s3test.Start(t).Proxy(t, func(server http.Handler, w http.ResponseWriter, r *http.Request) {
		if left.Add(-1) == 0 {
			moment <- time.Now()
		}
		if r.Method != http.MethodGet && r.Method != http.MethodHead && requests.Add(1)%41 == 0 {
			server.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		server.ServeHTTP(w, r)
	})
	c := newFolderChaos(t, "s3://"+s3test.Bucket+"/chaos", "AWS_ENDPOINT_URL="+url, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID="+s3test.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+s3test.SecretAccessKey)
	c.moment = func() <-chan time.Time {
		left.Store(0)
		select {
		case <-moment:
		default:
		}
		left.Store(1 + c.random.Int64N(130))
		return moment
	}
	c.runAll(12)
}
