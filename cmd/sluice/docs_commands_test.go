//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/sql"
)

func init() { programs["sluice-parse"] = parseOnly }

// parseOnly checks a command line, its query and its target's URL, and connects to nothing.
func parseOnly() {
	parsed, err := parse(os.Args[1:])
	if err == nil {
		for _, argument := range parsed.Selected().Positional {
			if argument.Name == "sql" {
				_, err = sql.Parse(argument.Target.String())
			}
		}
		if c, ok := parsed.Selected().Target.Addr().Interface().(*loadCommand); ok && err == nil {
			_, err = c.destination(c.To)
		}
	}
	if err != nil {
		os.Exit(report(os.Stderr, err))
	}
}

// A shownCommand goes on past a line's end after a backslash or within quotes.
var shownCommand = regexp.MustCompile(`(?m)^ *sluice (?:\\\n|\\.|"[^"]*"|'[^']*'|#.*|.)*`)

// needsServer also has the commands that never end.
const needsServer = "*://*|*--watch*"

// runShown runs the sluice commands of some text in order, beside the files that they name.
// Those that match a shell's pattern are only parsed.
func runShown(t *testing.T, text, onlyParsed string) {
	script := `sluice() { case "$*" in ` + onlyParsed + `) sluice-parse "$@" ;; *) command sluice "$@" ;; esac; }` + "\nset -ex\n"
	shown := shownCommand.FindAllString(text, -1)
	if len(shown) == 0 {
		return
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", script+strings.Join(shown, "\n"))
	shell.Dir = sampleFolder(t)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + shell.Dir}
	if said, err := shell.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, said)
	}
}

// lookups are small tables, which the manual's queries also read by their names.
var lookups = map[string]string{
	"countries": "code,continent\nNO,Europe\n", "users": "user_id,plan,email\n0,team,a@example.com\n",
	"orders": "id\n1\n", "refunds": "order_id,amount\n1,200\n", "rates": "currency,since,rate\nNOK,2026-01-01T00:00:00Z,0.1\n",
}

// sampleFolder has the files that the manual names. Content decides the format, so
// Parquet stands in for ORC.
func sampleFolder(t *testing.T) string {
	type row struct {
		sale
		Discount float64 `parquet:"discount"`
		Segment  string  `parquet:"C_MKTSEGMENT"`
		Phone    string  `parquet:"C_PHONE"`
		User     int64   `parquet:"user_id"`
		Time     int64   `parquet:"ts,timestamp"`
		URL      string  `parquet:"url"`
		Amount   float64 `parquet:"amount"`
		Country  string  `parquet:"country"`
		Currency string  `parquet:"currency"`
		Product  string  `parquet:"product"`
	}
	folder := t.TempDir()
	must(0, os.Mkdir(filepath.Join(folder, "sales"), 0o700))
	for _, name := range []string{"sales.parquet", "sales.orc", "sales/0.parquet", "customer.parquet", "events", "events.parquet"} {
		must(0, parquet.WriteFile(filepath.Join(folder, name), []row{{sale: sale{Region: "north", Mode: new("AIR"), Qty: 12}}}))
	}
	for name, text := range lookups {
		writeFile(t, filepath.Join(folder, name+".csv"), text)
	}
	writeFile(t, filepath.Join(folder, "export.csv"), "day,price\n31/01/2026,1.5\n03/04/2026,NA\n")
	writeFile(t, filepath.Join(folder, "logs.jsonl"), `{"kind":"buy","http":{"latency_ms":41}}`)
	writeFile(t, filepath.Join(folder, "baskets"), `{"order_id":1,"tags":["gift"],"items":[{"sku":"a","qty":2,"price":1.5}]}`)
	writeFile(t, filepath.Join(folder, "payloads"), `{"order_id":1,"body":"{\"kind\":\"buy\",\"items\":[{\"sku\":\"a\",\"qty\":2}]}"}`)
	writeFile(t, filepath.Join(folder, "report.sql"), "SELECT * FROM 'sales.orc' WHERE qty > ?")
	return folder
}

func TestDocsCommandsRun(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		shown := blocks(text, "sh", "")
		command := "sluice query --source events=events --source sales=sales"
		for name := range lookups {
			command += " --source " + name + "=" + name + ".csv"
		}
		for _, block := range blocks(text, "sql") {
			for query := range strings.SplitSeq(block, "\n\n") {
				if !strings.Contains(block, "...") { // as a grammar has
					shown = append(shown, command+" '"+strings.ReplaceAll(query, "'", `'\''`)+"'\n")
				}
			}
		}
		runShown(t, strings.Join(shown, ""), needsServer)
	})
}

func TestEachCommandsHelpHasAnExampleThatRuns(t *testing.T) {
	text := description
	for _, c := range commands() {
		help := c.new().(interface{ Help() string }).Help()
		if !strings.Contains(help, "  sluice "+c.name+" ") {
			t.Errorf("the help of %s has no example", c.name)
		}
		text += "\n" + strings.ReplaceAll(help, "| source", "") // which is fish's
	}
	runShown(t, text, needsServer+"|partial*|merge*|commit*") // they take a table of many splits
}
