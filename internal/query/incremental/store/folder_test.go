package store

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/inventory"
)

// The samples have read the first of these files, and were stopped on the second.
var (
	sampleJob   = Job{Query: "SELECT v FROM 't'", Recipe: "select v from 't'"}
	sampleFiles = []inventory.File{
		{Location: "t/1.csv", Place: "t/1.csv", Size: 4, Version: "1"}, {Location: "t/2.csv", Place: "t/2.csv", Size: 4, Version: "2"},
	}
)

func TestStoppedRunsOfVersion1(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := t.TempDir()
	must(os.CopyFS(folder, os.DirFS("testdata/stopped-v1")))
	t.Chdir(folder)

	load, err := Open("load", sampleJob)
	must(err)
	defer load.Close()
	files, unfinished := load.UnfinishedLoad()
	repeats, _, err := load.Begin(files, true, false)
	must(err)
	if !unfinished || !repeats || !slices.Equal(files, sampleFiles[1:]) || load.Target().Table != "totals" {
		t.Errorf("the load is %+v, after %+v", load.pending, load.base)
	}

	must(errors.Join(os.WriteFile("out.csv", []byte("v\n2\n"), 0o644), os.Chtimes("out.csv", time.Time{}, time.Unix(1e9, 0))))
	written, err := Open("output", sampleJob)
	must(err)
	defer written.Close()
	if !slices.Equal(written.Files(), sampleFiles) {
		t.Errorf("with its output in place, the state has read %v", written.Files())
	}
	rewound, err := written.Rewind("out.csv")
	must(err)
	if !rewound || !slices.Equal(written.Files(), sampleFiles[:1]) {
		t.Errorf("about to replace its output, the state has read %v", written.Files())
	}
}
