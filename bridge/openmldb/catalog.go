package openmldb

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sluice/sluice/bridge/internal/wire"
)

// preAggregates is the database of the tables that long windows keep their buckets in.
const preAggregates = "__PRE_AGG_DB"

// A listing is what the cluster's catalog says of a table.
type listing struct {
	Table
	leaders []string // of each partition
	// What makes BulkLoad unsafe:
	onDisk, compressed, clustered, aggregated bool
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
		return nil, fmt.Errorf("database %q has no table %q; make it with CREATE TABLE, since --create cannot choose its indexes", database, name)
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
	for _, c := range append(info.List(9), info.List(11)...) {
		column := Column{Name: c.Text(1), Type: Type(c.Number(2, 0)), NotNull: c.Number(3, 0) != 0}
		if c.Field(5).Bytes != nil {
			column.Default = new(c.Text(5))
		}
		l.Columns = append(l.Columns, column)
	}
	for _, k := range info.List(10) {
		index := Index{Time: k.Text(3), Deleted: k.Number(4, 0) != 0}
		for _, name := range k.List(2) {
			index.Key = append(index.Key, string(name.Bytes))
		}
		l.Indexes, l.clustered = append(l.Indexes, index), l.clustered || k.Number(6, covering) != covering
	}
	version, columns := int64(1), int64(len(info.List(9)))
	for _, pair := range info.List(15) {
		version, columns = pair.Number(1, 0), pair.Number(2, 0)
	}
	if version < 1 || version > math.MaxUint8 || columns != int64(len(l.Columns)) {
		return nil, fmt.Errorf("version %d of the table's schema has %d columns, but the catalog lists %d", version, columns, len(l.Columns))
	}
	l.SchemaVersion = uint8(version)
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
