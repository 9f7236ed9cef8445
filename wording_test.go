package sluice_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/wording"
)

// The other tests quote messages as the manual does, with flags.
func init() { wording.UseFlags(true) }

func TestErrorsAndNoticesNameOptions(t *testing.T) {
	wording.UseFlags(false)
	defer wording.UseFlags(true)
	files := sluice.FS(fstest.MapFS{
		"--again.csv": {Data: []byte("day,n\n01/02/2026,1\n")},
		"na.csv":      {Data: []byte("id,n\n1,1\n2,2\n3,NA\n")},
	})
	_, err := sluice.Query(t.Context(), "SELECT day FROM '--again.csv'", files)
	if err == nil || !strings.HasPrefix(err.Error(), "--again.csv: ") || !strings.HasSuffix(err.Error(), "pass scan.DayFirst or scan.MonthFirst") {
		t.Errorf("got %v", err)
	}
	var notices string
	must(sluice.Query(t.Context(), "SELECT n FROM 'na.csv'", files, sluice.Notify(func(notice string) { notices += notice }))).Close()
	if !strings.HasSuffix(notices, "pass TextOptions.Nulls") {
		t.Errorf("got the notices %q", notices)
	}
}
