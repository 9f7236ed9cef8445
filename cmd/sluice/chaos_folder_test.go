package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A folderChaos kills runs that write partitions, at seeded moments.
type folderChaos struct {
	*testing.T
	root   string   // of the outputs
	env    []string // for their store
	home   string
	random *rand.Rand
	// moment returns what tells when to kill the run that is about to start.
	moment func() <-chan time.Time
	took   time.Duration // by the latest whole run
	kills  int
}

func newFolderChaos(t *testing.T, root string, env ...string) *folderChaos {
	c := &folderChaos{T: t, root: root, env: env, home: t.TempDir(), random: rand.New(rand.NewPCG(5, 6))}
	c.moment = func() <-chan time.Time { return time.After(time.Duration(c.random.Float64() * float64(c.took))) }
	return c
}

// sluice returns a command's output, and whether it has succeeded.
func (c *folderChaos) sluice(kill <-chan time.Time, flags, query string) (string, bool) {
	var output bytes.Buffer
	command := exec.Command("sluice", append(strings.Fields("query "+flags), query)...)
	command.Dir, command.Env, command.Stdout, command.Stderr = c.home, append(os.Environ(), c.env...), &output, &output
	if err := command.Start(); err != nil {
		c.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case <-ended:
	case <-kill:
		_ = command.Process.Kill() // it may have ended
		<-ended
	}
	if command.ProcessState.ExitCode() < 0 {
		c.kills++
	}
	return output.String(), command.ProcessState.Success()
}

// run has each round bring new rows, which replace the old ones or, with a state, join them.
func (c *folderChaos) run(name, flags string, kills int) {
	const rows = 3000
	output, input := c.root+"/"+name, filepath.Join(c.home, "in-"+name)
	flags += " --partition-by k --max-file-size 20KB --output " + output
	totals := func(round int) string { return fmt.Sprintf("%d,%[1]d\n", round*rows) }
	read := func() (string, bool) {
		return c.sluice(nil, "--no-output-header", "SELECT count(*), count(DISTINCT n) FROM '"+output+"' WHERE k = n % 5")
	}
	query := "SELECT n, md5(n::text) AS s, n % 5 AS k FROM '" + input + "'"
	if err := os.Mkdir(input, 0o777); err != nil {
		c.Fatal(err)
	}
	for round, goal := 1, c.kills+kills; c.kills < goal; round++ {
		c.sluice(nil, fmt.Sprintf("-o %s/%d.parquet", input, round), fmt.Sprintf("SELECT range AS n FROM range(%d, %d)", round*rows, (round+1)*rows))
		for range 2 {
			c.sluice(c.moment(), flags, query)
			if got, ok := read(); ok && got != totals(round) && got != totals(round-1) {
				c.Fatalf("%s: after a kill in round %d, the folder reads as %s", name, round, got)
			}
		}
		start := time.Now()
		said, ok := c.sluice(nil, flags, query)
		c.took = time.Since(start)
		if got, _ := read(); !ok || got != totals(round) {
			c.Fatalf("%s: after round %d, the folder reads as %s%s", name, round, got, said)
		}
	}
}

func (c *folderChaos) runAll(kills int) {
	c.run("replaced", "--overwrite", kills)
	c.run("added", "--state state", kills)
}

func TestKilledWritesOfPartitions(t *testing.T) { newFolderChaos(t, t.TempDir()).runAll(6) }
