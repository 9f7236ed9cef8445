package main

import (
	"context"
	"errors"
	"fmt"
)

type commitCommand struct {
	planFlag
	DryRun bool `help:"Only check that the merges could write to the folder."`
	outputFlags
}

func (*commitCommand) Help() string {
	return `Pass the same output flags as to the merges. No reader sees their files until this command has run.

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
		fmt.Fprintf(remarks, "wrote %d rows\n", rows)
	}
	return err
}
