package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
)

func TestDemoPrintsTheRevenueOfEachRegion(t *testing.T) {
	const rows = 20_000
	var out strings.Builder
	if err := run(t.Context(), &out, t.TempDir(), rows); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "sales.parquet")
	if err := dataset.Sales(path, rows, 1); err != nil {
		t.Fatal(err)
	}
	want, err := answer.Rowwise(dataset.Revenue(path), 1)
	if err != nil || len(want.Rows) != 5 {
		t.Fatalf("the oracle gave %v, %v", want, err)
	}
	for _, row := range want.Rows {
		fraction := strings.TrimRight(fmt.Sprintf("%04d", row[1].Int()%10_000), "0")
		line := fmt.Sprintf(`(?m)^%s +%d\.?%s0*$`, row[0].Bytes(), row[1].Int()/10_000, fraction)
		if !regexp.MustCompile(line).MatchString(out.String()) {
			t.Errorf("no line matches %s in:\n%s", line, &out)
		}
	}
}
