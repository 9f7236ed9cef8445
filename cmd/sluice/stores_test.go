//go:build integration

package main

import (
	"bytes"
	"fmt"
	"testing"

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
