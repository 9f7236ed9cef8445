//go:build unix

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/sluice/sluice/bench/dataset"
)

var update = flag.Bool("update", false, "rewrite the output that the manual shows")

// A promptedCommand starts with "$ ", and goes on past a line's end after a backslash or within quotes.
var promptedCommand = regexp.MustCompile(`(?m)^\$ ((?:\\\n|\\.|"[^"]*"|'[^']*'|#.*|.)*)\n`)

// asOnATerminal has a query print a table, unless it names a format or an output.
const asOnATerminal = `sqlite3() { sqlite-shell "$@"; }
sluice() {
	case "$*" in
	query*" --format "* | query*" -o "* | query*" --output"*) command sluice "$@" ;;
	query*) command sluice "$@" --format table ;;
	*) command sluice "$@" ;;
	esac
}
`

func init() { programs["sqlite-shell"] = sqliteShell }

// sqliteShell stands in for `sqlite3 [-header] FILE STATEMENT`, so that the tests need only Go.
func sqliteShell() {
	args := os.Args[len(os.Args)-2:]
	db := must(sqlite3.Open(args[0]))
	defer db.Close()
	statement, _, err := db.Prepare(args[1])
	must(0, err)
	defer statement.Close()
	line := func(cell func(column int) string) {
		cells := make([]string, statement.ColumnCount())
		for column := range cells {
			cells[column] = cell(column)
		}
		fmt.Println(strings.Join(cells, "|"))
	}
	for row := 0; statement.Step(); row++ {
		if row == 0 && os.Args[1] == "-header" {
			line(statement.ColumnName)
		}
		line(statement.ColumnText)
	}
	must(0, statement.Err())
}

// varying matches what differs between runs or machines: times, speeds, sizes, packets, tokens and ids.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|[\d.]+ ?([µm]?s|[kM]?B|million|a second)\b|(_ns"|"bytes"|packets"?): \d+|v1\.[\w-]+|\b[0-9a-f]{16,}\b`)

// The console blocks of a page run in order, in a copy of docs/examples, and show what they print.
// Those of a page that says "cd demo" run among the demo's files.
func TestDocsShowRealOutput(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		if len(blocks(text, "console")) == 0 {
			return
		}
		t.Parallel()
		folder := must(filepath.EvalSymlinks(t.TempDir()))
		if strings.Contains(text, "\ncd demo\n") {
			must(dataset.Demo(folder, dataset.DemoRows))
		} else {
			must(0, os.CopyFS(folder, os.DirFS(repository+"/docs/examples")))
		}
		updated := fenced.ReplaceAllStringFunc(text, func(shown string) string {
			if !strings.HasPrefix(shown, "```console\n") {
				return shown
			}
			printed := "```console\n" + transcribe(t, folder, shown) + "```"
			if varying.ReplaceAllString(printed, "") == varying.ReplaceAllString(shown, "") {
				return shown
			} else if !*update {
				t.Errorf("the page shows\n%s\nbut the commands print\n%s\n-update rewrites the page", shown, printed)
			}
			return printed
		})
		if *update && updated != text {
			writeFile(t, path, updated)
		}
	})
}

// transcribe runs the commands of a block, and returns each with its output. The folder is called /data there.
func transcribe(t *testing.T, folder, block string) string {
	var transcript strings.Builder
	for _, command := range promptedCommand.FindAllStringSubmatch(block, -1) {
		shell := exec.CommandContext(t.Context(), "sh", "-c", asOnATerminal+command[1])
		shell.Dir = folder
		shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "GOMAXPROCS=" + os.Getenv("GOMAXPROCS")}
		printed, err := shell.CombinedOutput()
		if err != nil && !strings.Contains(string(printed), "sluice: ") { // a page may show an error
			t.Errorf("%s: %v", command[1], err)
		}
		transcript.WriteString(command[0] + strings.ReplaceAll(string(printed), folder, "/data"))
	}
	return transcript.String()
}
