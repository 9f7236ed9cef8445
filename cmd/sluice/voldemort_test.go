package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/testserver/voldemorttest"
)

// A voldemortJob runs the command in a folder that has words.csv, in which the last
// hundred rows repeat the keys of the first.
type voldemortJob struct {
	*testing.T
	*voldemorttest.Cluster
	folder  string
	process atomic.Pointer[os.Process]
}

const voldemortKeys = 5000

func newVoldemortJob(t *testing.T, adminOnly bool) *voldemortJob {
	t.Parallel()
	j := &voldemortJob{T: t, folder: t.TempDir(), Cluster: voldemorttest.Start(t, voldemorttest.Config{
		AdminOnly: adminOnly,
		Stores: []voldemorttest.Store{
			{Name: "words", Key: voldemorttest.JSON(`"string"`), Value: voldemorttest.JSON(`"int32"`), Replicas: 2},
		},
	})}
	text := []byte("n,word\n")
	for row := range voldemortKeys + 100 {
		text = fmt.Appendf(text, "%d,w%d\n", row, row%voldemortKeys)
	}
	if err := os.WriteFile(filepath.Join(j.folder, "words.csv"), text, 0o644); err != nil {
		t.Fatal(err)
	}
	return j
}

func (j *voldemortJob) run(flags, query string) (status int, messages string) {
	var output bytes.Buffer
	command := exec.Command("sluice", append(strings.Fields("load --progress-dir state --to "+j.URL()+" "+flags), query)...)
	command.Dir, command.Stderr = j.folder, &output
	if err := command.Start(); err != nil {
		j.Fatal(err)
	}
	j.process.Store(command.Process)
	_ = command.Wait()
	return command.ProcessState.ExitCode(), output.String()
}

func (j *voldemortJob) want(status int, phrase, flags, query string) {
	j.Helper()
	if got, messages := j.run(flags, query); got != status || !strings.Contains(messages, phrase) {
		j.Fatalf("got status %d and %q, want %d and %q", got, messages, status, phrase)
	}
}

// wantValues also checks that one job, with one time, has written them all.
func (j *voldemortJob) wantValues(value func(key int) int) {
	j.Helper()
	want, times := make(map[string]string), make(map[int64]bool)
	for key := range voldemortKeys {
		want[fmt.Sprint("w", key)] = fmt.Sprint(value(key))
	}
	for _, version := range j.Read("words") {
		times[version.Millis] = true
	}
	if got := j.Rows("words"); !maps.Equal(got, want) || len(times) != 1 {
		j.Errorf("got %d keys of %d times: %.100s", len(got), len(times), fmt.Sprint(got))
	}
}

func lastOfKey(key int) int {
	if key < 100 {
		return key + voldemortKeys
	}
	return key
}

func TestVoldemortAfterKills(t *testing.T) {
	j := newVoldemortJob(t, false)
	const flags, query = "--mode upsert --key word --memory 16MB --rate 8000", "SELECT * FROM 'words.csv'"
	kills := map[int]bool{1: true, 2500: true, 7000: true, 10_000: true}
	j.Inject(func(_, entry int) voldemorttest.Fault {
		if kills[entry] {
			_ = j.process.Load().Kill()
			return voldemorttest.HangUp
		}
		return voldemorttest.None
	})
	for range kills {
		j.want(-1, "", flags, query)
	}
	j.want(0, "", flags, query)
	j.wantValues(lastOfKey)
	if j.Entries() >= 4*voldemortKeys {
		t.Errorf("%d entries were sent, as if no run had resumed", j.Entries())
	}
}

func TestVoldemortDropsNothingUnnoticed(t *testing.T) {
	j := newVoldemortJob(t, true)
	const query = "SELECT word, n FROM 'words.csv'"
	j.want(0, "refuses the clients' protocol", "--limit 3000 --report report.json", query)
	var report struct{ Token string }
	if text, err := os.ReadFile(filepath.Join(j.folder, "report.json")); err != nil || json.Unmarshal(text, &report) != nil {
		t.Fatalf("the report is %q: %v", text, err)
	}
	j.want(1, `row 5001, column "word": "w0" repeats the key of row 1`, "--token "+report.Token, query)
	j.want(0, "", "--max-rejects 100 --rejects rejects", query)
	j.wantValues(func(key int) int { return key })

	j.want(0, "", "--name latest", "SELECT word, max(n) FROM 'words.csv' GROUP BY word")
	j.wantValues(lastOfKey)
	j.want(1, "no such store", "--table absent", query)
}
