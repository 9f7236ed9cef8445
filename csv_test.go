package sluice

import (
	"bytes"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
)

func TestLastRowsOfNullsReadBack(t *testing.T) {
	for _, nulls := range []int{1, 2, 3, 200_000} {
		text := []byte("a,b\n1,x\n" + strings.Repeat(",\n", nulls))
		for _, keep := range []bool{true, false} {
			files := FS(fstest.MapFS{"t.csv": {Data: text}})
			result, err := Query(t.Context(), "SELECT * FROM 't.csv'", files, Text(scan.TextOptions{KeepEmptyRows: keep}))
			if err != nil {
				t.Fatal(err)
			}
			var written bytes.Buffer
			if rows, err := result.Write(t.Context(), &written, bridge.CSV); err != nil || rows != int64(1+nulls) {
				t.Errorf("got %d of %d rows, and %v", rows, 1+nulls, err)
			}
			text, _ = written.Bytes(), result.Close()
		}
	}
}
