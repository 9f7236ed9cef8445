package openmldb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/wire"
)

// A survey is all that a load learns of its table before it sends a row.
type survey struct {
	*listing
	// hazard is why BulkLoad is not for this table, or "".
	hazard string
	// wreck is what suggests that a BulkLoad broke off in it, or "".
	wreck    string
	statuses []status
}

// A status is a leader's count of what a partition holds.
type status struct {
	binlog, records, entries int64
	expires                  bool
}

// isEmpty reports whether no row can be read. On disk the counts are only estimates.
func (v *survey) isEmpty() bool {
	return !slices.ContainsFunc(v.statuses, func(s status) bool { return s.records > 0 || s.entries > 0 || v.onDisk && s.binlog > 0 })
}

func (s *session) survey(ctx context.Context) (_ *survey, err error) {
	v := new(survey)
	if s.nameServer == "" {
		v.listing, err = s.askZooKeeper(ctx)
	} else if infos, failed := s.askNameServer(ctx); failed != nil {
		err = failed
	} else {
		v.listing, err = findTable(infos, s.database, s.request.Table)
	}
	if err != nil {
		return nil, err
	}
	for _, index := range v.Indexes {
		if err := v.refuseAdded(append([]string{index.Time}, index.Key...), "drop its index, or make the table anew"); err != nil && !index.Deleted {
			return nil, err
		}
	}
	if _, err := v.liveIndexes(); err != nil {
		return nil, err
	}
	switch {
	case v.onDisk:
		v.hazard = "the table is on disk, where BulkLoad would crash the tablet"
	case v.clustered:
		v.hazard = "the table has clustered or secondary indexes, which BulkLoad cannot build"
	case v.compressed:
		v.hazard = "the table is compressed, and BulkLoad would store rows that readers cannot decompress"
	case v.aggregated:
		v.hazard = "the table feeds the pre-aggregation of a long window, which BulkLoad would not update"
	}
	for partition := range v.leaders {
		if err := s.surveyPartition(ctx, v, partition); err != nil {
			return nil, fmt.Errorf("partition %d: %w", partition, err)
		}
	}
	if !v.isEmpty() {
		v.hazard = cmp.Or(v.hazard, "the table already holds rows, and BulkLoad is only for an empty one")
	}
	return v, nil
}

func (s *session) surveyPartition(ctx context.Context, v *survey, partition int) error {
	state, err := s.status(ctx, v.listing, partition)
	if err != nil {
		return err
	}
	v.statuses = append(v.statuses, state)
	request := appendPartition(nil, v.ID, partition)
	if v.onDisk || v.clustered { // these have no BulkLoadInfo
		reply, err := s.client.call(ctx, v.leaders[partition], getTableSchema, request, nil)
		if err != nil {
			return err
		}
		return cmp.Or(s.checkIndexCount(v, len(reply.Field(3).List(11))), reply.Err())
	}
	info, err := s.client.call(ctx, v.leaders[partition], getBulkLoadInfo, request, nil)
	if err != nil {
		return err
	}
	if err := s.checkIndexCount(v, len(info.List(4))); err != nil {
		return err
	}
	if err := cmp.Or(v.takeInfo(info), info.Err()); err != nil {
		return err
	}
	switch {
	case v.hazard != "" || v.wreck != "": // no BulkLoad can have begun, or one sign is enough
	case !state.expires:
		v.wreck = fmt.Sprintf("expiry is off in partition %d", partition)
	case state.binlog > 0 && state.entries == 0 && state.records == 0:
		v.wreck = fmt.Sprintf("partition %d has a binlog but no readable rows", partition)
	}
	return nil
}

func (s *session) status(ctx context.Context, l *listing, partition int) (status, error) {
	const leading, loading = 1, 2
	reply, err := s.client.call(ctx, l.leaders[partition], getTableStatus, appendPartition(nil, l.ID, partition), nil)
	if err != nil {
		return status{}, err
	}
	of := reply.Field(1)
	switch {
	case reply.Err() != nil:
		return status{}, reply.Err()
	case len(of.Bytes) == 0:
		return status{}, &serverError{codeNoPartition, l.leaders[partition] + " does not have it"}
	case of.Number(4, 0) != leading:
		return status{}, &serverError{codeFollower, l.leaders[partition] + " is not its leader"}
	case of.Number(5, 0) == loading:
		return status{}, &serverError{codeLoading, l.leaders[partition] + " is still loading it"}
	default:
		return status{binlog: of.Number(3, 0), records: of.Number(9, 0), entries: of.Number(10, 0), expires: of.Number(7, 1) != 0}, nil
	}
}

var errChanging = errors.New("the tablet's indexes are not those of the catalog; wait until no index is being added " +
	"or dropped, and if that does not help, restart the table's tablets")

// A tablet makes a dropped index anew in its old place, but files it as if it were the last.
// No Put can then reach the last index, nor can a follower's replay.
var errAstray = errors.New("the tablet would put rows into the wrong index, as it does after one was dropped and made again " +
	"under another name; restart the table's tablets, which sets that right, or make the table anew")

func (s *session) checkIndexCount(v *survey, indexes int) error {
	switch {
	case indexes == len(v.Indexes):
		return nil
	case indexes > len(v.Indexes) && s.nameServer != "":
		return errors.New("the name server leaves out dropped indexes, which shifts the others' numbers; " +
			"load this table through ZooKeeper (zk= in the URL)")
	default:
		return errChanging
	}
}

// takeInfo notes a partition's BulkLoadInfoResponse, which must agree with the others'.
func (v *survey) takeInfo(info wire.Message) error {
	var positions []int
	inner, segments := info.List(5), info.List(6)
	for _, f := range info.List(4) {
		if f.Int() < 0 || f.Int() >= int64(min(len(inner), len(segments))) {
			return wire.ErrGarbled
		}
		positions = append(positions, int(f.Int()))
	}
	isReady := func(def wire.Message) bool { return def.Number(2, 0) != 0 }
	for position := range inner {
		if slices.ContainsFunc(inner[position].List(1), isReady) && !slices.Contains(positions, position) {
			return errAstray
		}
	}
	for number, position := range positions {
		index := v.Indexes[number]
		if index.Deleted {
			continue
		}
		time := automatic
		if index.Time != "" {
			time = v.column(index.Time)
		}
		isThis := func(def wire.Message) bool { return def.Number(1, automatic) == int64(time) && isReady(def) }
		if !slices.ContainsFunc(inner[position].List(1), isThis) {
			return errChanging
		}
		if slices.ContainsFunc(segments[position].List(1), func(segment wire.Message) bool { return segment.Number(1, 1) > 1 }) {
			v.hazard = cmp.Or(v.hazard, fmt.Sprintf("two indexes share the key %q, on which BulkLoad crashes the tablet", index.Key))
		}
	}
	count := int(info.Number(3, 0))
	if count < 1 {
		return wire.ErrGarbled
	}
	if v.InnerIndexes != nil && (count != v.Segments || !slices.Equal(positions, v.InnerIndexes)) {
		v.hazard = cmp.Or(v.hazard, "the table's partitions differ in their segments or inner indexes")
	}
	v.Segments, v.InnerIndexes = count, positions
	return nil
}
