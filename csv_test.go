package sluice

import (
	"bytes"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/scan"
)

func TestCSVOutputEndsItsLastLine(t *testing.T) {
	for _, nulls := range []int{1, 2, 3, 200_000} {
		text := "a,b\n1,x\n" + strings.Repeat(",\n", nulls)
		files := FS(fstest.MapFS{"t.csv": {Data: []byte(text)}})
		result, err := Query(t.Context(), "SELECT * FROM 't.csv'", files, Text(scan.TextOptions{KeepEmptyRows: true}))
		if err != nil {
			t.Fatal(err)
		}
		var written bytes.Buffer
		if _, err := result.Write(t.Context(), &written, bridge.CSV); err != nil || written.String() != text {
			t.Errorf("%d rows of NULLs: got %d of %d bytes, and %v, want the same text", nulls, written.Len(), len(text), err)
		}
		_ = result.Close()
	}
}
