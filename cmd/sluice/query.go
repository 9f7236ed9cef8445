package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/parquet"
	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wholefile"
)

var formats = map[string]bridge.Format{
	"table":   bridge.Table,
	"csv":     bridge.CSV,
	"jsonl":   bridge.JSONLines,
	"arrow":   bridge.ArrowStream,
	"parquet": parquet.Format,
}

var extensions = map[string]string{
	".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl",
	".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow", ".parquet": "parquet",
}

// unwritten are extensions that promise what no format gives.
var unwritten = []string{".orc", ".avro", ".tsv", ".xls", ".xlsx", ".db", ".sqlite", ".gz", ".zst", ".bz2", ".xz", ".zip"}

type queryCommand struct {
	outputFlags
	runFlags
	answerFlags
	rejectFlags
}

// rejectFlags say what becomes of bad rows.
type rejectFlags struct {
	MaxRejects int64  `group:"Bad rows" placeholder:"N" help:"Go on past this many bad rows in the whole job."`
	Rejects    string `group:"Bad rows" placeholder:"FILE" help:"Add the bad rows to this file, as JSON Lines."`
}

// outputFlags say where and how to write rows.
type outputFlags struct {
	Format *string `enum:"table,csv,jsonl,arrow,parquet" placeholder:"FORMAT" help:"One of table, csv, jsonl, arrow and parquet. By default the output's extension decides, else table on a terminal, else csv."`
	Output string  `short:"o" placeholder:"FILE" help:"Write to this file, which appears whole or not at all."`
}

func (*queryCommand) Help() string {
	return `Examples:

  sluice query "SELECT region, sum(price) FROM 'sales.parquet' GROUP BY ALL"
  sluice query -o air.parquet "SELECT * FROM 'sales' WHERE mode = 'AIR'"
  sluice query --state seen "SELECT day, count(*) FROM 'sales' GROUP BY day"`
}

func (c *queryCommand) Run(ctx context.Context) error {
	c.table = c.answerOptions()
	if c.table != nil && c.State == nil {
		return usageError{errors.New("--archived, --overwritten, --skip-known and --again need --state")}
	}
	if wholefile.Leads(c.Rejects)(c.Output) {
		return usageError{errors.New("--rejects and --output name the same file")}
	}
	c.table = append(c.table, sluice.Rejects(c.MaxRejects, c.Rejects))
	return c.write(ctx, func(ctx context.Context, consume consumer) error {
		return c.run(ctx, func(result *sluice.Result, m *meter) (int64, error) {
			rows, err := consume(result, m)
			m.stop()
			if err == nil && c.Watch != nil {
				c.noteOutput(result, rows)
			} else if err == nil && result.Rejected() > 0 {
				fmt.Fprintf(os.Stderr, "sluice: rows rejected: %d, which are in %s\n", result.Rejected(), text.Printable(c.Rejects))
			}
			return rows, err
		})
	})
}

// write writes the rows of a run.
func (c *outputFlags) write(ctx context.Context, run runner) error {
	if extension := c.extension(); c.Format == nil && slices.Contains(unwritten, extension) {
		return usageError{fmt.Errorf("cannot write %s files; choose another name, or pass --format", extension)}
	}
	toTerminal := c.Output == "" && term.IsTerminal(int(os.Stdout.Fd()))
	name := c.formatName(toTerminal)
	if toTerminal && (name == "arrow" || name == "parquet") {
		return usageError{fmt.Errorf("%s is a binary format; pass --output or redirect it", name)}
	}
	format := formats[name]
	if name == "arrow" && c.Output != "" && c.extension() != ".arrows" {
		format = bridge.ArrowFile
	} else if width, _, _ := term.GetSize(int(os.Stdout.Fd())); name == "table" && toTerminal && width > 0 {
		format = bridge.TableWithin(width)
	}
	return run(ctx, func(result *sluice.Result, m *meter) (rows int64, err error) {
		if isReplaced(c.Output) {
			return result.WriteFile(ctx, c.Output, format)
		}
		err = writeOutput(ctx, c.Output, func(w io.Writer) (err error) {
			if file, ok := w.(*os.File); ok && !isFile(file) {
				w = interruptibleWriter{w, ctx}
				if file == os.Stdout && m.columns > 0 { // a pipe may well end on the terminal too
					w = yieldingWriter{w, m}
				}
			}
			rows, err = result.Write(ctx, w, format)
			return err
		})
		return rows, err
	})
}

func (c *outputFlags) extension() string { return strings.ToLower(filepath.Ext(c.Output)) }

func (c *outputFlags) formatName(toTerminal bool) string {
	switch byExtension := extensions[c.extension()]; {
	case c.Format != nil:
		return *c.Format
	case byExtension != "":
		return byExtension
	case toTerminal:
		return "table"
	default:
		return "csv"
	}
}

func isFile(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
