package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
)

type schemaCommand struct {
	Path string `arg:"" help:"A file, a folder, a glob or a lake table."`
	readFlags
}

func (*schemaCommand) Help() string { return "Example:\n\n  sluice schema sales.parquet" }

func (c *schemaCommand) Run(ctx context.Context) error {
	schema, err := sluice.Schema(ctx, c.Path, c.options()...)
	if err != nil {
		return err
	}
	lines := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, field := range schema.Fields() {
		kind := format.TypeName(format.TypeOf(field))
		_, _ = fmt.Fprintf(lines, "%s\t%s\n", format.Printable(field.Name), format.Printable(kind))
	}
	return lines.Flush()
}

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
