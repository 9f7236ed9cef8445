//go:build unix

package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/dbtest"
)

// A watching is a command that runs in the background, over the folder "in".
type watching struct {
	*testing.T
	*exec.Cmd
	folder string
	log    *bufio.Scanner
}

func startWatching(t *testing.T, args ...string) watching {
	w := watching{T: t, Cmd: exec.CommandContext(t.Context(), "sluice", append(args, "--watch", "20ms")...), folder: t.TempDir()}
	w.Dir, w.Stdout = w.folder, new(strings.Builder)
	w.log = bufio.NewScanner(must(w.StderrPipe()))
	must(0, os.Mkdir(filepath.Join(w.folder, "in"), 0o700))
	must(0, w.Start())
	return w
}

func (w watching) deliver(name, text string) {
	writeFile(w.T, filepath.Join(w.folder, "in", name), text)
}

// await passes over the lines of the log before one that has a phrase.
func (w watching) await(phrase string) {
	w.Helper()
	var passed []string
	for w.log.Scan() {
		if strings.Contains(w.log.Text(), phrase) {
			return
		}
		passed = append(passed, w.log.Text())
	}
	w.Fatalf("the log ended without %q: %q", phrase, passed)
}

func (w watching) terminate() {
	w.Helper()
	must(0, w.Process.Signal(syscall.SIGTERM))
	for w.log.Scan() {
		w.Errorf("one more line: %s", w.log.Text())
	}
	if err := w.Wait(); err != nil {
		w.Errorf("got %v, want status 0", err)
	}
}

func TestAWatchedLoadLogsCountsAndEndsCleanly(t *testing.T) {
	db := dbtest.SQLite(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	must(0, listener.Close())
	w := startWatching(t, "load", "--to", db.URL, "--table", "t", "--create", "--metrics", address, "--report", "report", "FROM 'in'")
	w.deliver("a.csv", "n\n1\n2\n")
	w.await("loaded 2 rows into t")
	w.deliver("b.csv", "n\n3\n")
	w.await("loaded 1 row into t")
	response, err := http.Get("http://" + address + "/metrics")
	must(0, err)
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	for _, want := range []string{"\nsluice_rows_loaded_total 3\n", "\nsluice_rows_rejected_total 0\n", "\nsluice_last_success_timestamp_seconds 1"} {
		if !strings.Contains(text, want) {
			t.Errorf("the metrics lack %q:\n%s", want, text)
		}
	}
	w.terminate()
	db.Want(t, "SELECT n FROM t", "1\n2\n3")
	if report := string(must(os.ReadFile(filepath.Join(w.folder, "report")))); !strings.Contains(report, `"rows_loaded": 3,`) {
		t.Errorf("the report does not sum the rounds: %s", report)
	}
}

func TestARoundThatWaitsForAFileLetsTheLagGrow(t *testing.T) {
	var m metrics
	m.addRound(sluice.Round{Began: time.Now().Add(-time.Hour)})
	m.addRound(sluice.Round{Began: time.Now(), Idle: true, Awaits: "in/a.csv"})
	if text := string(m.text()); !strings.Contains(text, "\nsluice_lag_seconds 36") {
		t.Errorf("the lag is not an hour:\n%s", text)
	}
}

func TestAWatchedQueryWritesOneHeader(t *testing.T) {
	w := startWatching(t, "query", "--state", "state", "SELECT count(*) AS c FROM 'in'")
	w.deliver("a.csv", "n\n1\n2\n")
	w.await("wrote 1 row; 2 read")
	w.deliver("b.csv", "n\n3\n")
	w.await("wrote 1 row; 1 read")
	w.terminate()
	if got, want := w.Stdout.(*strings.Builder).String(), "c\n2\n3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
