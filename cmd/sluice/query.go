package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	text "github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wholefile"
)

type queryCommand struct {
	outputFlags
	runFlags
	answerFlags
	rejectFlags
}

// rejectFlags say what becomes of bad rows.
type rejectFlags struct {
	MaxRejects int64  `group:"Bad rows" placeholder:"N" help:"Set aside up to this many bad rows in the whole job, instead of stopping at the first. Needs --rejects."`
	Rejects    string `group:"Bad rows" placeholder:"FILE" help:"Write the bad rows to this file, as JSON Lines."`
}

// noteRejects speaks under --quiet too.
func noteRejects(rows int64, path string) {
	if rows > 0 {
		fmt.Fprintf(os.Stderr, "sluice: rows rejected: %d, which are in %s\n", rows, text.Printable(path))
	}
}

func (*queryCommand) Help() string {
	return `Examples:

  sluice query "SELECT region, sum(price) FROM 'sales.parquet' GROUP BY ALL"
  sluice query -o air.parquet "SELECT * FROM 'sales' WHERE mode = 'AIR'"
  sluice query -o lake --partition-by region --compression zstd "SELECT * FROM 'sales'"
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
	if err := c.checkWatch(); err != nil {
		return usageError{err}
	}
	c.table = append(c.table, sluice.Rejects(c.MaxRejects, c.Rejects))
	return c.write(ctx, func(ctx context.Context, consume consumer) error {
		return c.run(ctx, func(result *sluice.Result, m *meter) (int64, error) {
			rows, err := consume(result, m)
			m.stop()
			if err == nil && c.Watch != nil {
				c.noteOutput(result, rows)
			} else if err == nil {
				noteRejects(result.Rejected(), c.Rejects)
			}
			return rows, err
		})
	}, func(result *sluice.Result) folderWriter { return result })
}

// checkWatch refuses an output that could not take a second round.
func (c *queryCommand) checkWatch() error {
	switch name := c.form().name; {
	case c.Watch == nil || c.isFolder():
		return nil
	case isReplaced(c.Output) && c.Emit != "all":
		return errors.New("with --watch, each round would replace the file; pass --emit all, or name a folder with a slash at its end")
	case !isReplaced(c.Output) && (name == "parquet" || name == "arrow"):
		return fmt.Errorf("with --watch, the rounds cannot share one stream of %s; write csv or jsonl, or pass --output", name)
	default:
		return nil
	}
}

// A folderWriter is a result, or a division of one.
type folderWriter interface {
	WriteFolder(context.Context, sluice.Folder) (rows int64, err error)
}

// write writes the rows of a run. writer says what writes them to a folder.
func (c *outputFlags) write(ctx context.Context, run runner, writer func(*sluice.Result) folderWriter) error {
	folder, err := c.folder()
	if err != nil {
		return err
	}
	var headed []string // the names that an earlier round has written
	return run(ctx, func(result *sluice.Result, m *meter) (rows int64, err error) {
		if c.isFolder() {
			return writer(result).WriteFolder(ctx, folder)
		} else if isReplaced(c.Output) {
			return result.WriteFile(ctx, c.Output, folder.Format)
		}
		format, names := folder.Format, namesOf(result.Schema())
		if slices.Equal(names, headed) {
			format = c.headless(format)
		}
		headed = names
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

func namesOf(schema *arrow.Schema) (names []string) {
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func isFile(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
