package load

import (
	"context"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
)

// Describe returns all but the way to read the rows of some listed files.
func Describe(q *query.Query, listed []scan.Entry) (_ bridge.Source, err error) {
	o := &inventory.Origin{Hint: q.Hint(q.Settings.Params), RowByRow: q.Tree.Properties().RowByRow}
	o.Meaning, o.Family, err = logical.Meaning(q.Syntax, q.Opened())
	return bridge.Source{
		Schema: q.Schema(), Recipe: q.Recipe(), Files: query.Spell(listed),
		Settings: query.DescribeReading(q.Settings.File), Origin: o,
	}, err
}

// Offer offers the rows of some listed files to the loader, which then chooses among them.
// rewrite is as for [query.Query.StartLoad].
func Offer(ctx context.Context, q *query.Query, listed []scan.Entry, to bridge.Destination, rewrite query.Rewrite) (bridge.Source, error) {
	source, err := Describe(q, listed)
	if err != nil {
		return source, err
	}
	how := query.Load{Seeks: source.Files != nil, MaxBadRows: to.MaxRejects}
	source.Read = func(place []byte) (bridge.Reading, error) {
		how.From = place
		return q.StartLoad(rewrite, how)
	}
	o := source.Origin
	o.Narrows, o.FileAt = true, pushdown.FileAt
	if source.Files == nil {
		return source, nil
	} else if o.Outline, err = q.Table.Outline(); err != nil {
		return source, err
	}
	l, err := NewLocator(ctx, q.Path(), listed, q.Settings.Table.Stores)
	if err != nil {
		return source, err
	}
	o.Path = l.path
	o.Choose = func(ctx context.Context, files []int) (err error) {
		if how.Files, err = findOpened(q.Table, listed, files); err != nil {
			return err
		}
		return MarkEmpty(ctx, q.Table.Subset(how.Files), o.Listing, files)
	}
	o.Listing, err = l.List(ctx, listed, nil)
	return source, err
}

// findOpened returns where some listed files are among a table's.
func findOpened(table *scan.Table, listed []scan.Entry, files []int) ([]int, error) {
	opened := make(map[string]int)
	for i, entry := range table.Files() {
		opened[entry.Path] = i
	}
	found := []int{}
	for _, file := range files {
		i, ok := opened[listed[file].Path]
		if !ok {
			return nil, inventory.ErrUnopened
		}
		found = append(found, i)
	}
	return found, nil
}
