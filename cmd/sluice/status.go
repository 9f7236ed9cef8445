package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/query/incremental/store"
	"github.com/sluice/sluice/scan/kafka"
)

// shownFiles is how many of a job's files are listed, unless all are asked for.
const shownFiles = 5

type statusCommand struct {
	To            string `xor:"what" placeholder:"URL" help:"The database, as for sluice load."`
	Table         string `placeholder:"NAME" help:"The table whose loads to show."`
	ProgressTable string `placeholder:"NAME" help:"The table that records progress, if the loads named one (default: sluice_progress)."`
	ProgressDir   string `placeholder:"DIR" help:"The folder that records progress, if the loads named one."`
	State         string `xor:"what" placeholder:"DIR" help:"Show this state folder instead of a table."`
	AllFiles      bool   `help:"List every file, and not only the last five of each job."`
}

func (*statusCommand) Help() string {
	return `Name a table with --to and --table, or a state folder with --state. The command changes nothing,
and may run during a load.

Example:

  sluice load --to sqlite:sales.db --table sales --create "SELECT region, qty FROM 'sales'"
  sluice status --to sqlite:sales.db --table sales`
}

func (c *statusCommand) Run(ctx context.Context) error {
	if c.State != "" && c.Table == "" {
		return c.showState()
	} else if c.To == "" || c.Table == "" {
		return usageError{errors.New("status needs --to and --table, or --state")}
	}
	flags := loadFlags{Table: c.Table, ProgressTable: c.ProgressTable, ProgressDir: c.ProgressDir, DryRun: true}
	to, err := flags.destination(c.To)
	if err != nil {
		return usageError{err}
	}
	return c.showTable(ctx, to)
}

func (c *statusCommand) showTable(ctx context.Context, to sluice.Destination) error {
	remembered, err := inventory.Recall(ctx, to)
	if err != nil {
		cause := strings.TrimSuffix(err.Error(), "; --create makes it") // which is advice for a load
		return fmt.Errorf("reading the history of table %q: %s", to.Table, cause)
	} else if len(remembered.Jobs) == 0 {
		show("table %s has no recorded loads", to.Table)
		return nil
	}
	show("table %s", to.Table)
	if remembered.Emptied && slices.ContainsFunc(remembered.Jobs, func(job inventory.Job) bool { return job.Loaded > 0 }) {
		show("  The table has no rows. If another program has emptied it, the next load forgets these jobs.")
	}
	for _, job := range remembered.Jobs {
		show("")
		c.showJob(job)
	}
	return nil
}

func (c *statusCommand) showJob(job inventory.Job) {
	show("job %s", job.ID)
	if job.Name != "" {
		show("  name        %s", job.Name)
	}
	if job.Path != "" {
		show("  reads       %s", job.Path)
	}
	if !job.Began.IsZero() {
		show("  mode        %s", job.Mode)
		show("  last start  %s", job.Began.UTC().Format(time.RFC3339))
	}
	if len(job.Files) > 0 || len(job.Unfinished) == 0 {
		show("  finished    %s", countRows(job.Loaded))
		c.showFiles(job.Files)
	}
	for _, open := range job.Unfinished {
		show("  unfinished  %s loaded and %d rejected so far", countRows(open.Loaded), open.Rejected)
		c.showFiles(open.Files)
	}
	if len(job.Unfinished) > 0 {
		show(howToResume)
	}
}

const howToResume = "  Unless it is still running, run the same command again to finish it."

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
	show("  files       %d", len(s.Files))
	c.showFiles(s.Files)
	if len(s.Pending) > 0 {
		show("  unfinished  a run of these files")
		c.showFiles(s.Pending)
		show(howToResume)
	}
	return nil
}

func (c *statusCommand) showFiles(files []inventory.File) {
	if !c.AllFiles && len(files) > shownFiles {
		show("    (%d more, which --all-files lists)", len(files)-shownFiles)
		files = files[len(files)-shownFiles:]
	}
	for _, f := range files {
		switch offsets := kafka.NextOffsets(f.Version); {
		case offsets != nil:
			show("    %s, up to the offsets %v", f.Place, offsets)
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
