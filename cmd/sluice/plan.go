package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// targetFlags are a load that a step may or may not have.
type targetFlags struct {
	To string `env:"SLUICE_TO" placeholder:"URL" help:"The database to load: postgres://user@host/database or mysql://user@host/database."`
	loadFlags
}

func (f *targetFlags) check() error {
	if f.To == "" && !reflect.DeepEqual(f.loadFlags, loadFlags{Mode: string(bridge.Append)}) {
		return usageError{errors.New("the flags of a load need --to")}
	}
	return nil
}

type planCommand struct {
	Output    string `short:"o" placeholder:"FILE" help:"Write the plan to this file, and not to standard output."`
	SplitRows int64  `placeholder:"ROWS" help:"Cut the input into splits of about this many rows (default: 1048576)."`
	Divisions int    `placeholder:"N" help:"Divide the result among at most this many merges (default: one for every four splits, up to 256)."`
	targetFlags
	queryFlags
	workFlags
}

func (*planCommand) Help() string {
	return `A split is a part of the input, which one sluice partial reads. A division is a part of the result,
which one sluice merge finishes. With --to, the command also prepares the table. The plan is JSON, and
does not contain the URL of --to.

Example:

  sluice plan -o plan.json --divisions 2 "SELECT region, sum(price) FROM 'sales' GROUP BY region"
  sluice partial --plan plan.json --splits 0-3 -o pieces     # and so on, for all its splits
  sluice merge --plan plan.json --division 0 -o 0.csv pieces # and for all its divisions`
}

func (c *planCommand) Run(ctx context.Context) error {
	if c.SplitRows < 0 || c.Divisions < 0 || c.Divisions > sluice.MaxDivisions {
		return usageError{fmt.Errorf("--divisions must be from 1 to %d, and --split-rows at least 1", sluice.MaxDivisions)}
	}
	limits, err := c.limits()
	if err = errors.Join(err, c.check()); err != nil {
		return err
	}
	var to sluice.Destination
	if c.To != "" {
		if to, err = c.destination(c.To); err != nil {
			return usageError{err}
		} else if err := c.checkReport(to); err != nil {
			return err
		}
	}
	if err := checkReplaces("--output", c.Output, "plan"); err != nil {
		return err
	}
	cut := sluice.Cut{SplitRows: c.SplitRows, Divisions: c.Divisions, Mode: to.Mode, Key: to.Key}
	options := append(c.options(), limits...)
	into, _ := c.into(c.To, &c.textFlags) // planning has its own words for any fault
	plan, err := sluice.NewPlan(ctx, c.SQL, cut, append(into, options...)...)
	if err != nil {
		return err
	}
	return writeOutput(ctx, c.Output, func(w io.Writer) error {
		if c.To != "" {
			if err := c.prepare(ctx, plan, to, options); err != nil {
				return err
			}
		}
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", " ")
		return encoder.Encode(plan)
	})
}

func (c *planCommand) prepare(ctx context.Context, plan *sluice.Plan, to sluice.Destination, options []sluice.Option) (err error) {
	if to.Table, err = c.tableFor(plan.Path()); err != nil {
		return err
	}
	report, err := plan.Prepare(ctx, to, options...)
	if report.AlreadyLoaded {
		summarize(remarks, &to, report, err)
	}
	return errors.Join(err, writeReport(ctx, c.Report, report, err))
}

// stepFlags are what partial and merge share.
type stepFlags struct {
	planFlag
	workFlags
}

type planFlag struct {
	Plan string `required:"" placeholder:"FILE" help:"The file that sluice plan wrote."`
}

func (f *planFlag) readPlan() (*sluice.Plan, error) {
	data, err := os.ReadFile(f.Plan)
	if err != nil {
		return nil, err
	}
	plan := new(sluice.Plan)
	if err := plan.UnmarshalJSON(data); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Plan, err)
	}
	return plan, nil
}
