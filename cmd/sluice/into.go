package main

import (
	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
)

// into tells a query which table it is for. What is wrong with the query or the flags is
// left for the load to report.
func (c *loadFlags) into(url string, text *textFlags) []sluice.Option {
	to, err := c.destination(url)
	if err != nil {
		return nil
	}
	syntax, err := sql.Parse(text.SQL, text.values()...)
	if err != nil {
		return nil
	}
	if to.Table, err = c.tableFor(query.Statement{Syntax: syntax}.Path()); err != nil {
		return nil
	}
	return []sluice.Option{sluice.Into(to)}
}
