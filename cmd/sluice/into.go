package main

import (
	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/query"
)

// into tells a query which table it is for. What is wrong with the query or the flags is
// left for the load to report.
func (c *loadFlags) into(url string, text *textFlags) []sluice.Option {
	to, err := c.destination(url)
	if err != nil {
		return nil
	}
	s := query.Settings{Params: text.values()}
	for name, path := range text.sources() {
		s.SetSource(name, query.Named{Path: path})
	}
	statement, err := query.Parse(text.SQL, &s)
	if err != nil {
		return nil
	}
	if to.Table, err = c.tableFor(statement.Path()); err != nil {
		return nil
	}
	return []sluice.Option{sluice.Into(to)}
}
