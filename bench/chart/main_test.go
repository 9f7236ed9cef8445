package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const results = `goos: linux
BenchmarkQuery/case=sum/engine=sluice-2        1  1000000 ns/op  2000000 cpu-ns/op
BenchmarkQuery/case=sum/engine=sluice-2        1  9000000 ns/op  2000000 cpu-ns/op
BenchmarkQuery/case=sum/engine=sluice-2        1  2000000 ns/op  2000000 cpu-ns/op
BenchmarkQuery/case=sum/engine=arrow-go-2      1  6000000 ns/op  8000000 cpu-ns/op
BenchmarkSweep/area=sort/case=a<b/engine=sluice  1  1000000 ns/op  1000000 cpu-ns/op
BenchmarkSweep/area=sort/case=a<b/engine=duckdb  1   999000 ns/op  1000000 cpu-ns/op
PASS
`

func TestLossesComeFirstAndAreNamed(t *testing.T) {
	var out strings.Builder
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := run(strings.NewReader(results), &out, path); err != nil {
		t.Fatal(err)
	}
	const want = "sort/a<b duckdb 1.00 1.00 1.00 1.00 1.00 1.00 Query/sum arrow-go 3.00 2.00 6.00 4.00 2.00 8.00 sluice is slower in 1 of 2"
	if got := strings.Join(strings.Fields(out.String()), " "); !strings.Contains(got, want) {
		t.Errorf("got\n%s", &out)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	svg, err := os.ReadFile(path)
	if err == nil {
		err = xml.Unmarshal(svg, &chart)
	}
	if err != nil || !slices.Equal(chart.Texts[len(chart.Texts)-3:], []string{"Every loss", "sort, beside duckdb", "0.99× a<b"}) {
		t.Errorf("got %q, %v, want it to end with the one loss", chart.Texts, err)
	}
}

func TestUnsoundResultsAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"failed":             results + "    --- FAIL: BenchmarkSweep\n",
		"no time for sluice": strings.ReplaceAll(results, "sluice", "other"),
		"no line":            "PASS\n",
	} {
		if _, err := readComparisons(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
