//go:build unix

package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the output that the manual shows")

// A promptedCommand starts with "$ ", and goes on past a line's end after a backslash or within quotes.
var promptedCommand = regexp.MustCompile(`(?m)^\$ ((?:\\\n|\\.|"[^"]*"|'[^']*'|#.*|.)*)\n`)

// asOnATerminal has a query print a table, unless it names a format or an output.
const asOnATerminal = `sluice() {
	case "$*" in
	query*" --format "* | query*" -o "* | query*" --output"*) command sluice "$@" ;;
	query*) command sluice "$@" --format table ;;
	*) command sluice "$@" ;;
	esac
}
`

// varying matches what differs between runs or machines: times, speeds, sizes, packets, tokens and ids.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|[\d.]+ ?([µm]?s|[kM]?B|million|a second)\b|(_ns"|"bytes"|packets"?): \d+|v1\.[\w-]+|\b[0-9a-f]{16,}\b`)

// The console blocks of a page run in order, in a copy of docs/examples, and show what they print.
func TestDocsShowRealOutput(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		if len(blocks(text, "console")) == 0 {
			return
		}
		t.Parallel()
		folder := must(filepath.EvalSymlinks(t.TempDir()))
		must(0, os.CopyFS(folder, os.DirFS(repository+"/docs/examples")))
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
