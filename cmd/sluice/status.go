package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query/incremental/store"
)

// shownFiles is how many of a job's files are listed, unless all are asked for.
const shownFiles = 5

type statusCommand struct {
	To            string `xor:"what" placeholder:"URL" help:"The database, as for sluice load."`
	Table         string `placeholder:"NAME" help:"The table."`
	ProgressTable string `placeholder:"NAME" help:"Where its loads record their progress, if not in sluice_progress."`
	ProgressDir   string `placeholder:"DIR" help:"The same for targets without transactions."`
	State         string `xor:"what" placeholder:"DIR" help:"A state folder, in place of a table."`
	AllFiles      bool   `help:"List every file, and not only the last five of each job."`
}

func (*statusCommand) Help() string {
	return `It changes nothing, and may run beside a load.

Example:

  sluice load --to sqlite:sales.db --table sales --create "SELECT region, qty FROM 'sales'"
  sluice status --to sqlite:sales.db --table sales`
}

func (c *statusCommand) Run(ctx context.Context) error {
	if c.State != "" {
		return c.showState()
	} else if c.To == "" || c.Table == "" {
		return usageError{errors.New("status needs --to and --table, or --state")}
	}
	flags := loadFlags{Table: c.Table, ProgressTable: c.ProgressTable, ProgressDir: c.ProgressDir}
	to, err := flags.destination(c.To)
	if err != nil {
		return usageError{err}
	}
	return c.showTable(ctx, to)
}

func (c *statusCommand) showTable(ctx context.Context, to sluice.Destination) error {
	remembered, err := inventory.Recall(ctx, to)
	if err != nil {
		return fmt.Errorf("reading the history of table %q: %w", to.Table, err)
	} else if len(remembered.Jobs) == 0 {
		show("table %s remembers no job", to.Table)
		return nil
	}
	show("table %s", to.Table)
	if remembered.Emptied {
		show("  It has no rows now, so the next load forgets these jobs.")
	}
	for _, job := range remembered.Jobs {
		show("")
		show("job %s", strings.TrimSpace(job.ID+" "+job.Name))
		if !job.Began.IsZero() {
			show("  last began  %s, as %s of %s", job.Began.UTC().Format(time.RFC3339), job.Mode, job.Path)
		}
		show("  finished    %s", countRows(job.Loaded))
		c.showFiles(job.Files)
		for _, open := range job.Unfinished {
			show("  unfinished  %s loaded and %d rejected; it is running, or the same command goes on with it", countRows(open.Loaded), open.Rejected)
			c.showFiles(open.Files)
		}
	}
	return nil
}

func (c *statusCommand) showState() error {
	s, err := store.Peek(c.State)
	if err != nil {
		return err
	}
	show("state %s", c.State)
	show("  query       %s", strings.Join(strings.Fields(s.Query), " "))
	if s.Table != "" {
		show("  feeds       table %s", s.Table)
	}
	show("  runs        %d", s.Runs)
	c.showFiles(s.Files)
	if len(s.Pending) > 0 {
		show("  unfinished  a run; it is under way, or the same command goes on with it")
		c.showFiles(s.Pending)
	}
	return nil
}

func (c *statusCommand) showFiles(files []inventory.File) {
	if !c.AllFiles && len(files) > shownFiles {
		show("    and %d earlier files, which --all-files lists", len(files)-shownFiles)
		files = files[len(files)-shownFiles:]
	}
	for _, f := range files {
		switch {
		case f.IsFeed:
			show("    %s, up to version %s", f.Place, f.Version)
		case f.Archived:
			show("    %s, archived", f.Place)
		default:
			show("    %s", f.Place)
		}
	}
}

// show prints a line that has users' text.
func show(text string, args ...any) { fmt.Println(format.Printable(fmt.Sprintf(text, args...))) }
