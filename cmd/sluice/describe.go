package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/scan"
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
	var lines [][]string
	for _, field := range schema.Fields() {
		lines = append(lines, []string{field.Name, format.TypeName(format.TypeOf(field))})
	}
	return printColumns(lines)
}

// printColumns aligns some lines of users' text.
func printColumns(lines [][]string) error {
	aligned := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, cells := range lines {
		for i, cell := range cells {
			cells[i] = format.Printable(strings.ReplaceAll(cell, "\t", " "))
		}
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	return aligned.Flush()
}

type describeCommand struct {
	Path       string `arg:"" help:"A file, a folder, a glob or a lake table."`
	NoDistinct bool   `help:"Leave out the distinct counts, which need every row. The files' footers then answer the rest where they can."`
	readFlags
	resourceFlags
}

func (*describeCommand) Help() string {
	return "For each column, it shows the type, the count of NULLs, the least and the greatest value, and the count\n" +
		"of distinct values. That last count is exact up to 1,024, and within about 1% above.\n\nExample:\n\n  sluice describe sales.parquet"
}

func (c *describeCommand) Run(ctx context.Context) error {
	if info, err := os.Stat(c.Path); c.Path == "-" || err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return usageError{errors.New("describe cannot read a pipe; save the data to a file first")}
	}
	limits, err := c.limits()
	if err != nil {
		return err
	}
	options := slices.Concat(c.options(), limits)
	schema, err := sluice.Schema(ctx, c.Path, append(slices.Clip(options), sluice.Notify(nil))...)
	if err != nil {
		return err
	}
	items := []string{"count(*)"}
	for _, field := range schema.Fields() {
		items = append(items, c.measures(field)...)
	}
	values, stats, err := onlyRow(ctx, "SELECT "+strings.Join(items, ", ")+" FROM ?", append(options, sluice.Params(c.Path)))
	if err != nil {
		return err
	}
	fmt.Printf("files  %d\nrows   %s\nbytes  %s\n\n", stats.Files, values[0], humanize.Bytes(uint64(stats.Bytes)))
	lines := [][]string{{"column", "type", "nulls", "min", "max", "distinct"}}
	for i, field := range schema.Fields() {
		lines = append(lines, append([]string{field.Name, format.TypeName(format.TypeOf(field))}, values[1+i*measures:][:measures]...))
	}
	return printColumns(lines)
}

const measures = 4

// measures returns the expressions for a column's NULLs, least and greatest value, and distinct count.
func (c *describeCommand) measures(field arrow.Field) []string {
	name := lex.Quote(field.Name)
	items := []string{"count(*) - count(" + name + ")", "NULL", "NULL", "NULL"}
	if arrow.IsNested(field.Type.ID()) || field.Type.ID() == arrow.NULL {
		return items
	}
	asText := "::varchar"
	if format.TypeName(format.TypeOf(field)) == "uuid" { // an aggregate returns its bytes
		asText = "::uuid::varchar"
	}
	items[1], items[2] = "min("+name+")"+asText, "max("+name+")"+asText
	if !c.NoDistinct {
		items[3] = "approx_count_distinct(" + name + ")"
	}
	return items
}

// onlyRow returns the values of a query's one row as short texts.
func onlyRow(ctx context.Context, query string, options []sluice.Option) (texts []string, _ scan.Stats, _ error) {
	result, err := sluice.Query(ctx, query, options...)
	if err != nil {
		return nil, scan.Stats{}, err
	}
	defer result.Close()
	for row, err := range sluice.Rows[[]any](ctx, result) {
		if err != nil {
			return nil, scan.Stats{}, err
		}
		for _, value := range row {
			switch value {
			case nil:
				value = "-"
			case "", "-": // which would pass for no value
				value = fmt.Sprintf("%q", value)
			}
			text := fmt.Sprint(value)
			if short := fmt.Sprintf("%.40s", text); short != text {
				text = short + "..."
			}
			texts = append(texts, text)
		}
	}
	return texts, result.Stats(), nil
}
