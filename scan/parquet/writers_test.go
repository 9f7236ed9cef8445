package parquet

import (
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

func TestStatisticsOfDictionaryArraysFollowTheirWriter(t *testing.T) {
	type row struct {
		Text  *string `parquet:"text,dict"`
		Coded *int64  `parquet:"coded,dict"`
		Plain *int64  `parquet:"plain,plain"`
	}
	text, number := "a", int64(1)
	mark := func(b expr.Bounds) string {
		if b.Min != nil || b.Max != nil || b.NoNulls {
			return "+"
		}
		return "-"
	}
	for writer, want := range map[[2]string]string{ // for each column: the footer, a page's header and the index
		{"parquet-cpp", "1.5.1-SNAPSHOT"}:              "--- +++ +++ ",
		{"parquet-cpp-arrow", "9.0.0"}:                 "--- +++ +++ ",
		{"parquet-cpp-arrow", "10.0.1"}:                "--- +++ +++ ",
		{"parquet-cpp-arrow", "11.0.0"}:                "+-- +++ +++ ",
		{"parquet-cpp-arrow", "12.0.0"}:                "+++ +++ +++ ",
		{"another", "1.0"}:                             "+-+ +-+ +-+ ",
		{"parquet-go", "18.5.1"}:                       "+-- +-- +++ ",
		{"github.com/parquet-go/parquet-go", "0.25.0"}: "+++ +++ +++ ",
	} {
		opened, err := openBytes(write(t, []row{{&text, &number, &number}}, pq.CreatedBy(writer[0], writer[1], ""), pq.DataPageStatistics(true)))
		if err != nil {
			t.Fatal(err)
		}
		f, got := opened.(*file), ""
		for column := range 3 {
			c, err := f.OpenColumn(0, column, nil)
			if err == nil {
				_, err = c.Span(0)
			}
			zones, indexErr := f.Zones(0, column)
			if err != nil || indexErr != nil {
				t.Fatal(err, indexErr)
			}
			zones = append(zones, scan.Zone{})
			got += mark(f.Bounds(0, column)) + mark(c.(scan.BoundedColumn).ZoneAt(0).Bounds) + mark(zones[0].Bounds) + " "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", writer, got, want)
		}
	}
}

func TestBoundsOfSixteenBytesFollowTheirWriter(t *testing.T) {
	type row struct{ ID [16]byte }
	for writer, want := range map[string]bool{"github.com/parquet-go/parquet-go": false, "parquet-mr": true} {
		f, err := openBytes(write(t, []row{{}}, pq.CreatedBy(writer, "1.0", "")))
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Bounds(0, 0).Min != nil; got != want {
			t.Errorf("whether those of %s are used is %v", writer, got)
		}
	}
}
