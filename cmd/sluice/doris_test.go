package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/testserver/doristest"
)

func TestDorisScripts(t *testing.T) {
	cluster := doristest.Start(t, doristest.StarRocks, "region varchar(20)", "revenue decimal(9,2)", "day date")
	scripts(t, "testdata/doris", "DB="+cluster.URL())
	t.Cleanup(func() { // the scripts run after this function
		if got, want := cluster.Rows(), []string{"north|17.50|2022-01-08", "south|4.25|2019-07-23"}; !slices.Equal(got, want) {
			t.Errorf("the table has %q", got)
		}
	})
}

// Each run is killed during its second load, which is then committed, aborted or not begun.
func TestKilledDorisLoadResumes(t *testing.T) {
	const rows = 1500
	folder, cluster := t.TempDir(), doristest.Start(t, doristest.Doris, "n int")
	var want []string
	for n := range rows {
		want = append(want, strconv.Itoa(n))
	}
	if err := os.WriteFile(filepath.Join(folder, "t.csv"), []byte("n\n"+strings.Join(want, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	faults := []doristest.Fault{doristest.CutRunning, doristest.CutRunning, doristest.CutBeforeBegin, doristest.CutCommitted}
	for run := 0; run <= len(faults); run++ {
		command := exec.CommandContext(t.Context(), "sluice", "load", "--to", cluster.URL(), "--progress-dir", "progress",
			"--rate", fmt.Sprint(1000+run*run*200), "SELECT * FROM 't.csv'") // the rate decides the size of packets
		command.Dir = folder
		fatal, struck := len(cluster.Loads())+2, make(chan struct{})
		cluster.Script(func(load doristest.Load) doristest.Fault {
			switch {
			case run == len(faults) || load.Number < fatal:
				return doristest.None
			case load.Number == fatal:
				return faults[run]
			case load.Number == fatal+1:
				close(struck)
			}
			return doristest.Unavailable
		})
		if run == len(faults) {
			if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "with earlier runs: 1500 loaded") {
				t.Fatalf("%v: %s", err, output)
			}
			break
		}
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		go func() { ended <- command.Wait() }()
		select {
		case err := <-ended:
			t.Fatalf("run %d ended by itself: %v", run, err)
		case <-struck:
			_ = command.Process.Kill()
			<-ended
		}
		cluster.End(run == 0)
	}
	if got := cluster.Rows(); !slices.Equal(got, want) {
		t.Errorf("the table has %d rows: %v", len(got), got)
	}
}
