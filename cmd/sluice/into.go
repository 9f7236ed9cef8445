package main

import (
	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/query"
)

// into tells a query which table it is for.
func (c *loadFlags) into(url string, text *textFlags) ([]sluice.Option, error) {
	to, err := c.destination(url)
	if err != nil {
		return nil, err
	}
	s := query.Settings{Params: text.values()}
	for name, path := range text.sources() {
		s.SetSource(name, query.Named{Path: path})
	}
	statement, err := query.Parse(text.SQL, &s)
	if err != nil {
		return nil, err
	}
	if to.Table, err = c.tableFor(statement.Path()); err != nil {
		return nil, err
	}
	return []sluice.Option{sluice.Into(to)}, nil
}
