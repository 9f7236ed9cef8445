//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// queryOf returns a command that copies a CSV file of that many rows.
func queryOf(t *testing.T, rows int, flags ...string) *exec.Cmd {
	query := exec.CommandContext(t.Context(), "sluice", append([]string{"query", "SELECT * FROM 'in.csv'"}, flags...)...)
	query.Dir = t.TempDir()
	writeFile(t, filepath.Join(query.Dir, "in.csv"), "n\n"+strings.Repeat("7\n", rows))
	return query
}

func writeFile(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOutputToStandardOutputKeepsWhatTheShellAppendsTo(t *testing.T) {
	query := queryOf(t, 1, "--output", "/dev/stdout")
	path := filepath.Join(query.Dir, "log")
	writeFile(t, path, "old\n")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	query.Stdout = log
	err = query.Run()
	if got, _ := os.ReadFile(path); err != nil || string(got) != "old\nn\n7\n" {
		t.Errorf("got %q, %v, want the rows after the old line", got, err)
	}
}

func TestOutputKeepsItsPermissions(t *testing.T) {
	query := queryOf(t, 1, "--output", "out.csv")
	path := filepath.Join(query.Dir, "out.csv")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o666)); err != nil {
		t.Fatal(err)
	}
	if err := query.Run(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("got %v, %v, want the mode 0666", info, err)
	}
}

func TestOneSignalEndsAQueryWhoseReaderHasStalled(t *testing.T) {
	query := queryOf(t, 1<<20)
	pipe, err := query.StdoutPipe()
	if err == nil {
		err = query.Start()
	}
	if err == nil {
		_, err = io.ReadFull(pipe, make([]byte, 100))
	}
	if err == nil {
		err = query.Process.Signal(syscall.SIGTERM)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := query.Wait(); query.ProcessState.ExitCode() != failedJob {
		t.Errorf("got %v, want the exit code %d", err, failedJob)
	}
}

func TestAClosedPipeEndsAQueryQuietly(t *testing.T) {
	var said strings.Builder
	query := queryOf(t, 1<<20)
	query.Stderr = &said
	pipe, err := query.StdoutPipe()
	if err == nil {
		err = errors.Join(query.Start(), pipe.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	err = query.Wait()
	if status := query.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGPIPE || said.Len() > 0 {
		t.Errorf("got %v, and the message %q, want SIGPIPE and none", err, said.String())
	}
}

func TestAnInterruptEndsTheWaitForTheReaderOfAPipe(t *testing.T) {
	for _, args := range [][]string{
		{"query", "--rejects", "pipe"}, {"query", "--output", "pipe"}, {"load", "--to", "sqlite:db", "--create", "--rejects", "pipe"},
	} {
		folder := t.TempDir()
		for _, name := range []string{"pipe", "in"} {
			if err := syscall.Mkfifo(filepath.Join(folder, name), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var said strings.Builder
		command := exec.CommandContext(t.Context(), "sluice", append(args, "SELECT * FROM 'in'")...)
		command.Dir, command.Stderr = folder, &said
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(folder, "in"), "n\n7\n") // which waits until signals are handled
		time.Sleep(200 * time.Millisecond)                  // for the wait to begin; the outcome is the same before it
		_ = command.Process.Signal(os.Interrupt)
		_ = command.Wait()
		if !strings.Contains(said.String(), "interrupted") {
			t.Errorf("%s: got %q, want word of the interrupt", args, said.String())
		}
	}
}
