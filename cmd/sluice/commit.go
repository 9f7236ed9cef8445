package main

import (
	"context"
	"errors"
	"fmt"
	"os"
)

type commitCommand struct {
	planFlag
	DryRun bool `help:"Only check that the merges could write the folder."`
	outputFlags
}

func (*commitCommand) Help() string {
	return `It takes the flags for output that the merges had. Until it has run, no reader sees their files.

Example:

  sluice merge --plan plan.json --division 0 -o totals --partition-by region pieces # and so on
  sluice commit --plan plan.json -o totals --partition-by region`
}

func (c *commitCommand) Run(ctx context.Context) error {
	if !c.isFolder() {
		return usageError{errors.New("commit needs a folder: pass --partition-by or --max-file-size, or end --output with a slash")}
	}
	folder, err := c.folder()
	if err != nil {
		return err
	}
	plan, err := c.readPlan()
	if err != nil {
		return err
	} else if c.DryRun {
		return plan.CheckFolder(ctx, folder, stores()...)
	}
	rows, err := plan.CommitFolder(ctx, folder, stores()...)
	if err == nil {
		fmt.Fprintf(os.Stderr, "wrote %d rows\n", rows)
	}
	return err
}
