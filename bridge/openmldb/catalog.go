package openmldb

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/wording"
)

// preAggregates is the database of the tables that long windows keep their buckets in.
const preAggregates = "__PRE_AGG_DB"

// A listing is what the cluster's catalog says of a table.
type listing struct {
	Table
	leaders []string // of each partition
	// added came after the table was made. Rows go without them, in the schema's first
	// version, since SQL decodes every row by that.
	added   []Column
	details []indexDetail // of each index
	// What makes BulkLoad unsafe:
	onDisk, compressed, clustered, aggregated bool
}

// An indexDetail is what only a look-up needs to know.
type indexDetail struct {
	name        string
	keepsLatest bool // whether it shows only so many rows of a key
}

// askNameServer returns the TableInfo of a table, and of all that may aggregate it.
func (s *session) askNameServer(ctx context.Context) (infos []wire.Message, err error) {
	for _, request := range [][]byte{
		wire.AppendBytes(wire.AppendBytes(nil, 1, s.request.Table), 2, s.database),
		wire.AppendBytes(nil, 2, preAggregates),
	} {
		reply, err := s.client.call(ctx, s.nameServer, showTable, request, nil)
		if err != nil {
			return nil, err
		}
		infos = append(infos, reply.List(1)...)
	}
	return infos, nil
}

// findTable picks a table out of TableInfo messages.
func findTable(infos []wire.Message, database, name string) (*listing, error) {
	at := slices.IndexFunc(infos, func(info wire.Message) bool { return info.Text(13) == database && info.Text(1) == name })
	if at < 0 {
		return nil, wording.Errorf("database %q has no table %q; make it with CREATE TABLE, since --create cannot choose its indexes", database, name)
	}
	l, err := parseListing(infos[at])
	if err != nil {
		return nil, err
	}
	for _, info := range infos {
		// Servers before 0.6 do not say which table is the base, so it may be any.
		if base := info.Number(18, 0); info.Text(13) == preAggregates && (base == 0 || base == int64(l.ID)) {
			l.aggregated = true
		}
		if err := info.Err(); err != nil {
			return nil, fmt.Errorf("the catalog: %w", err)
		}
	}
	return l, nil
}

func parseListing(info wire.Message) (*listing, error) {
	const inMemory, covering = 1, 0
	partitions := info.List(3)
	l := &listing{
		Table:   Table{ID: uint32(info.Number(4, 0)), Partitions: len(partitions), Segments: int(info.Number(2, 0))},
		leaders: make([]string, len(partitions)),
		onDisk:  info.Number(17, inMemory) != inMemory, compressed: info.Number(7, 0) != 0,
	}
	l.Columns, l.added = parseColumns(info.List(9)), parseColumns(info.List(11))
	for _, k := range info.List(10) {
		index := Index{Time: k.Text(3), Deleted: k.Number(4, 0) != 0}
		for _, name := range k.List(2) {
			index.Key = append(index.Key, string(name.Bytes))
		}
		l.Indexes, l.clustered = append(l.Indexes, index), l.clustered || k.Number(6, covering) != covering
		l.details = append(l.details, indexDetail{name: k.Text(1), keepsLatest: k.Field(5).Number(3, 0) != 0})
	}
	for _, partition := range partitions {
		id := partition.Number(1, 0)
		for _, replica := range partition.List(2) {
			if replica.Number(2, 0) != 0 && replica.Number(3, 1) != 0 && 0 <= id && id < int64(len(partitions)) {
				l.leaders[id] = replica.Text(1)
			}
		}
	}
	if partition := slices.Index(l.leaders, ""); partition >= 0 && info.Err() == nil {
		return nil, unreached{fmt.Errorf("partition %d has no leader that is alive", partition)}
	}
	return l, info.Err()
}

func parseColumns(descriptions []wire.Message) (columns []Column) {
	for _, c := range descriptions {
		column := Column{Name: c.Text(1), Type: Type(c.Number(2, 0)), NotNull: c.Number(3, 0) != 0}
		if c.Field(5).Bytes != nil {
			column.Default = new(c.Text(5))
		}
		columns = append(columns, column)
	}
	return columns
}

// refuseAdded is the error for a column that the rows or an index need, if it was added.
func (l *listing) refuseAdded(needed []string, advice string) error {
	for _, c := range l.added {
		if slices.Contains(needed, c.Name) {
			return fmt.Errorf("column %q was added after the table was made, and OpenMLDB's SQL misreads rows that have such a column; %s",
				c.Name, advice)
		}
	}
	return nil
}
