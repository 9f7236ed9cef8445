package openmldb

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	standin "github.com/sluice/sluice/internal/testserver/openmldbtest"

	"github.com/sluice/sluice/internal/wire"
)

type loadVector struct {
	Name       string
	Table      standin.Table
	Limit      int `json:"rpc_size_limit"`
	Rows       [][]cell
	RowTimes   []json.Number `json:"row_times"`
	Partitions []struct {
		Pid          int
		InfoRequest  hexBytes `json:"info_request_hex"`
		InfoResponse hexBytes `json:"info_response_hex"`
		Requests     []struct {
			Message    hexBytes `json:"message_hex"`
			Attachment hexBytes `json:"attachment_hex"`
			Response   hexBytes `json:"response_hex"`
		}
		After []struct {
			Index, Row int
			Key, TS    string
		} `json:"table_after"`
	}
}

// checkTable compares a cluster with the vector's table. How keys follow each other in a
// scan depends on the tablet, but not how the rows of one key do.
func (v *loadVector) checkTable(t *testing.T, cluster *standin.Cluster) {
	must(t, cluster.Check(v.Table.ID))
	wanted := make([][][2]string, v.Table.Partitions)
	for _, p := range v.Partitions {
		for _, e := range p.After {
			wanted[p.Pid] = append(wanted[p.Pid], [2]string{fmt.Sprint(e.Index, " ", e.Key), fmt.Sprint(e.TS, words(v.Rows[e.Row]))})
		}
	}
	for pid, partition := range cluster.Contents(v.Table.ID) {
		var got [][2]string
		for _, e := range partition.Entries {
			values, err := v.Table.Values(e.Row)
			must(t, err)
			got = append(got, [2]string{fmt.Sprint(e.Index, " ", e.Key), fmt.Sprint(fmt.Sprint(e.Time), values)})
		}
		byKey := func(a, b [2]string) int { return strings.Compare(a[0], b[0]) }
		slices.SortStableFunc(got, byKey)
		slices.SortStableFunc(wanted[pid], byKey)
		same(t, fmt.Sprint("partition ", pid), fmt.Sprint(got), fmt.Sprint(wanted[pid]))
	}
}

// timeOf returns a row's time of loading, which shows only in an index without a ts column.
func (v *loadVector) timeOf(t *testing.T, row int) time.Time {
	text := json.Number("1")
	if v.RowTimes != nil {
		text = v.RowTimes[row]
	}
	for _, p := range v.Partitions {
		for _, e := range p.After {
			if v.RowTimes == nil && e.Row == row && v.Table.Indexes[e.Index].Time == "" {
				text = json.Number(e.TS)
			}
		}
	}
	millis, err := text.Int64()
	must(t, err)
	return time.UnixMilli(millis)
}

func TestBulkLoadVectors(t *testing.T) {
	var vectors []loadVector
	readVectors(t, "bulk_load", &vectors)
	for _, v := range vectors {
		t.Run(v.Name+"/upstream's parts", func(t *testing.T) {
			cluster, c := standin.Start(t, standin.Options{Lenient: true}, v.Table), newClient(t)
			for _, p := range v.Partitions {
				sameBytes(t, "info request", appendPartition(nil, uint32(v.Table.ID), p.Pid), p.InfoRequest)
				info, err := c.exchange(t.Context(), cluster.Tablets[p.Pid%2], getBulkLoadInfo, p.InfoRequest, nil)
				must(t, err)
				sameBytes(t, "info", info, p.InfoResponse)
				for _, r := range p.Requests {
					reply, err := c.exchange(t.Context(), cluster.Tablets[p.Pid%2], bulkLoad, r.Message, r.Attachment)
					must(t, err)
					sameBytes(t, "reply", reply, r.Response)
				}
			}
			v.checkTable(t, cluster)
		})
		t.Run(v.Name+"/our parts", func(t *testing.T) {
			found := survey{listing: &listing{Table: describe(v.Table)}}
			for _, p := range v.Partitions {
				must(t, found.takeInfo(wire.Parse(p.InfoResponse)))
			}
			record, row, limit := vectorRecord(t, v.Table.Columns, v.Rows...), 0, max(v.Limit, minPartBytes)
			for _, cells := range v.Rows { // upstream's limit is for an estimate, which a row may exceed
				size := requestOverhead + 10*len(cells) + len(fmt.Sprint(words(cells)))
				limit = max(limit, size+len(v.Table.Indexes)*(keyOverhead+len(fmt.Sprint(words(cells)))))
			}
			e, err := NewEncoder(found.Table, record.Schema(), Options{PartBytes: limit, Time: func() time.Time { return v.timeOf(t, row) }})
			must(t, err)
			for ; row < len(v.Rows); row++ {
				must(t, e.Add(batchOf(t, record.NewSlice(int64(row), int64(row)+1))))
			}
			cluster := standin.Start(t, standin.Options{}, v.Table)
			deliver(t, e, cluster, limit)
			v.checkTable(t, cluster)
		})
	}
}

// TestTabletVectors holds the stand-in to what a real tablet did, good and bad.
func TestTabletVectors(t *testing.T) {
	var group struct {
		Key    string
		Rows   []hexBytes `json:"rows_hex"`
		Tables map[string]struct {
			Table standin.Table
			Info  hexBytes `json:"info_response_hex"`
			First struct {
				Lists int `json:"ts_cnt"`
			} `json:"first_segment"`
		}
		Cases []struct {
			Name, Table string
			Steps       []struct {
				Message    hexBytes `json:"message_hex"`
				Attachment hexBytes `json:"attachment_hex"`
				Code       int
				Msg        string
				Put        *int `json:"put_row"`
				Signal     int  `json:"tablet_crashed_signal"`
			}
			After *struct {
				Rows    []int `json:"index0_rows"`
				Found   int   `json:"index0_lookup_count"`
				Binlog  int   `json:"binlog_entries"`
				Expires bool  `json:"expiry_enabled"`
			}
		}
	}
	readVectors(t, "tablet_behaviour", &group)
	for name, v := range group.Tables {
		cluster := standin.Start(t, standin.Options{}, v.Table)
		info, err := newClient(t).exchange(t.Context(), cluster.Tablets[0], getBulkLoadInfo, appendPartition(nil, uint32(v.Table.ID), 0), nil)
		must(t, err)
		sameBytes(t, name, info, v.Info)
		found := survey{listing: &listing{Table: describe(v.Table)}}
		must(t, found.takeInfo(wire.Parse(v.Info)))
		if v.First.Lists > 1 {
			same(t, name+" is safe", found.hazard == "" || found.checkInnerIndexes() == nil, false)
		} else if len(v.Table.Indexes) == 1 {
			same(t, name+"'s hazard", found.hazard, "")
		}
	}
	for _, v := range group.Cases {
		t.Run(v.Name, func(t *testing.T) {
			table, puts := group.Tables[v.Table].Table, 0
			cluster, c := standin.Start(t, standin.Options{Lenient: true}, table), newClient(t)
			for _, step := range v.Steps {
				m, request := bulkLoad, step.Message
				if step.Put != nil {
					m, puts = put, puts+1
					request = wire.AppendBytes(wire.AppendNumber(nil, putTime, 1), putRow, []byte(group.Rows[*step.Put]))
					request = wire.AppendNumber(request, putTable, uint64(table.ID))
					for index := range table.Indexes {
						request = appendDimension(request, putDimension, []byte(group.Key), index)
					}
				}
				_, err := c.call(t.Context(), cluster.Tablets[0], m, request, step.Attachment)
				refusal, _ := errors.AsType[*serverError](err)
				same(t, "crashed", errors.Is(err, io.EOF), step.Signal != 0)
				same(t, "answer", *cmp.Or(refusal, &serverError{}), serverError{step.Code, step.Msg})
			}
			isSound := false
			if want := v.After; want != nil {
				got, rows, found := cluster.Contents(table.ID)[0], []int{}, 0
				for _, e := range got.Entries {
					if e.Index == 0 {
						rows = append(rows, slices.IndexFunc(group.Rows, func(row hexBytes) bool { return slices.Equal(row, e.Row) }))
					}
					if e.Index == 0 && e.Key == group.Key && e.Found {
						found++
					}
				}
				same(t, "after", fmt.Sprint(rows, found, got.Binlog-puts, got.Expires), fmt.Sprint(want.Rows, want.Found, want.Binlog, want.Expires))
				isSound = want.Expires && want.Found == len(want.Rows) && want.Binlog+puts == len(want.Rows)
			}
			if !isSound && cluster.Check(table.ID) == nil {
				t.Error("the stand-in finds no fault with a damaged table")
			}
		})
	}
}
