package main

import (
	"context"
	"fmt"

	"github.com/sluice/sluice"
)

type explainCommand struct {
	Analyze bool `help:"Run the query, and add each operator's rows, time, memory and spill."`
	queryFlags
	resourceFlags
}

func (*explainCommand) Help() string {
	return `Example:

  sluice explain "SELECT count(*) FROM 'sales' WHERE day >= '2026-01-01'"`
}

func (c *explainCommand) Run(ctx context.Context) error {
	limits, err := c.limits()
	if err != nil {
		return err
	}
	options := append(c.options(), limits...)
	if c.Analyze {
		options = append(options, sluice.Analyze())
	}
	plan, err := sluice.Explain(ctx, c.SQL, options...)
	if err == nil {
		_, err = fmt.Print(plan)
	}
	return err
}
