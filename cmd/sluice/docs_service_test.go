//go:build unix

package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

var execStart = regexp.MustCompile(`ExecStart=/usr/local/bin/((?:\\\n|.)*)`)

func TestDocsUnitLoadsAFileAndStopsCleanly(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	local := strings.NewReplacer("postgres://loader@db/shop", "sqlite:shop.db", "--watch 10s", "--watch 20ms", ":9464", ":0")
	command := local.Replace(execStart.FindStringSubmatch(textOf(repository, "docs/cookbook/service.md"))[1])

	service := exec.CommandContext(ctx, "sh", "-c", "mv incoming inbox && exec "+command)
	service.Dir = t.TempDir()
	must(0, os.CopyFS(service.Dir, os.DirFS(repository+"/docs/examples")))
	log := bufio.NewScanner(must(service.StderrPipe()))
	must(0, service.Start())
	var said string
	for log.Scan() {
		said += log.Text() + "\n"
		if strings.Contains(log.Text(), "loaded 6 rows into sales") {
			must(0, service.Process.Signal(syscall.SIGTERM))
		}
	}
	if err := service.Wait(); err != nil || !strings.Contains(said, "loaded 6 rows") {
		t.Errorf("%v:\n%s", err, said)
	}
}
