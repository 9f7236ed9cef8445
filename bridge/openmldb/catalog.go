package openmldb

import (
	"context"
	"fmt"
	"math"
	"slices"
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
func (s *session) askNameServer(ctx context.Context) (infos []message, err error) {
	for _, request := range [][]byte{
		appendBytes(appendBytes(nil, 1, s.request.Table), 2, s.database),
		appendBytes(nil, 2, preAggregates),
	} {
		reply, err := s.client.call(ctx, s.nameServer, showTable, request, nil)
		if err != nil {
			return nil, err
		}
		infos = append(infos, reply.children(1)...)
	}
	return infos, nil
}

// findTable picks a table out of TableInfo messages.
func findTable(infos []message, database, name string) (*listing, error) {
	at := slices.IndexFunc(infos, func(info message) bool { return info.text(13) == database && info.text(1) == name })
	if at < 0 {
		return nil, fmt.Errorf("database %q has no table %q; make it with CREATE TABLE, since --create cannot choose its indexes", database, name)
	}
	l, err := parseListing(infos[at])
	if err != nil {
		return nil, err
	}
	for _, info := range infos {
		// Servers before 0.6 do not say which table is the base, so it may be any.
		if base := info.number(18, 0); info.text(13) == preAggregates && (base == 0 || base == int64(l.ID)) {
			l.aggregated = true
		}
		if err := info.err(); err != nil {
			return nil, fmt.Errorf("the catalog: %w", err)
		}
	}
	return l, nil
}

func parseListing(info message) (*listing, error) {
	const inMemory, covering = 1, 0
	partitions := info.children(3)
	l := &listing{
		Table:   Table{ID: uint32(info.number(4, 0)), Partitions: len(partitions), Segments: int(info.number(2, 0))},
		leaders: make([]string, len(partitions)),
		onDisk:  info.number(17, inMemory) != inMemory, compressed: info.number(7, 0) != 0,
	}
	for _, c := range append(info.children(9), info.children(11)...) {
		column := Column{Name: c.text(1), Type: Type(c.number(2, 0)), NotNull: c.number(3, 0) != 0}
		if f, ok := c.last(5); ok {
			column.Default = new(string(f.bytes))
		}
		l.Columns = append(l.Columns, column)
	}
	for _, k := range info.children(10) {
		index := Index{Time: k.text(3), Deleted: k.number(4, 0) != 0}
		for _, name := range k.all(2) {
			index.Key = append(index.Key, string(name.bytes))
		}
		l.Indexes, l.clustered = append(l.Indexes, index), l.clustered || k.number(6, covering) != covering
	}
	version, columns := int64(1), int64(len(info.all(9)))
	for _, pair := range info.children(15) {
		version, columns = pair.number(1, 0), pair.number(2, 0)
	}
	if version < 1 || version > math.MaxUint8 || columns != int64(len(l.Columns)) {
		return nil, fmt.Errorf("version %d of the table's schema has %d columns, but the catalog lists %d", version, columns, len(l.Columns))
	}
	l.SchemaVersion = uint8(version)
	for _, partition := range partitions {
		id := partition.number(1, 0)
		for _, replica := range partition.children(2) {
			if replica.number(2, 0) != 0 && replica.number(3, 1) != 0 && 0 <= id && id < int64(len(partitions)) {
				l.leaders[id] = replica.text(1)
			}
		}
	}
	if partition := slices.Index(l.leaders, ""); partition >= 0 && info.err() == nil {
		return nil, unreached{fmt.Errorf("partition %d has no leader that is alive", partition)}
	}
	return l, info.err()
}
