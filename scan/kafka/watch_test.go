package kafka_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
	"github.com/sluice/sluice/scan/kafka"
)

func TestWatchingATopic(t *testing.T) {
	j := newJob(t, "SELECT id FROM topic")
	steps := []func(){
		func() { j.Begin(ids(0, 90, 92)...)(kgo.TryAbort) },
		func() { j.Produce(ids(0, 0, 2)...) },
		func() {},
		func() { j.Must(j.DeleteRecords(kafkatest.Topic, 0, 5)) },
		func() { j.Produce(&kgo.Record{Key: []byte("tombstone")}) },
		func() {
			j.Produce(ids(0, 2, 3)...)
			j.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: kafkatest.Topic, Err: kerr.UnknownTopicOrPartition})
		},
		func() {},
		func() { j.Begin(ids(0, 92, 94)...)(kgo.TryAbort) },
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var rounds string
	after := func(round sluice.Round) {
		switch {
		case round.Err != nil:
			rounds += "failed "
		case round.Idle:
			rounds += "idle "
		default:
			rounds += fmt.Sprint(round.Report.RowsLoaded, " ")
		}
		if len(steps) == 0 {
			cancel()
			return
		}
		steps[0]()
		steps = steps[1:]
	}
	j.Must(sluice.Watch(ctx, j.query, sluice.Watcher{Interval: time.Millisecond, After: after}, with(j.Cluster.URL(), sluice.Into(j.to))...))
	want(t, rounds, "idle idle 2 idle idle 1 failed 1 0 ")
	j.wantIDs("0 1 2")
}

// watch runs a job's rounds until it has so many rows. before is called between a round's look and its load.
func (j *job) watch(rows int64, before func(), after func(sluice.Round), options ...sluice.Option) error {
	ctx, cancel := context.WithCancel(j.t.Context())
	defer cancel()
	watcher := sluice.Watcher{Interval: time.Millisecond, After: after}
	options = with(j.Cluster.URL()+j.parameters, options...)
	watcher.Take = func(context.Context, *sluice.Result) error {
		before()
		report, err := sluice.Load(ctx, j.query, j.to, options...)
		if rows -= report.RowsLoaded; rows <= 0 {
			cancel()
		}
		return err
	}
	return sluice.Watch(ctx, j.query, watcher, append(options, sluice.Into(j.to))...)
}

func TestAWatchStopsOnlyForRecordsThatTheLoadHasMissed(t *testing.T) {
	j, next := newJob(t, "SELECT id FROM topic"), 0
	produce := func() { j.Produce(ids(0, next, next+1)...); next++ }
	expire := func() { j.Must(j.DeleteRecords(kafkatest.Topic, 0, int64(next))) }
	produce()
	j.Must(j.watch(4, produce, func(sluice.Round) { expire(); produce() }))
	j.wantIDs("0 1 2 3")
	wantError(t, j.watch(9, func() {}, func(sluice.Round) { produce(); expire() }), "deleted before they were read")
}

func TestAWatchTellsOfAnOpenTransactionOnce(t *testing.T) {
	j, told, rounds := newJob(t, "SELECT id FROM topic"), 0, 0
	j.Produce(ids(0, 0, 1)...)
	end := j.Begin(ids(0, 1, 2)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	after := func(round sluice.Round) {
		if rounds++; rounds == 3 {
			end(kgo.TryCommit)
		} else if rounds > 3 && !round.Idle {
			cancel()
		}
	}
	options := with(j.Cluster.URL(), sluice.Into(j.to), sluice.Notify(func(string) { told++ }))
	j.Must(sluice.Watch(ctx, j.query, sluice.Watcher{Interval: time.Millisecond, After: after}, options...))
	want(t, fmt.Sprint(told), "1")
	j.wantIDs("0 1")
}

func TestAWatchRidesOutABrokerAndARegistryThatAreDown(t *testing.T) {
	folder, schema := kfake.DataDir(t.TempDir()), record(`id "int"`)
	j := newJob(t, "SELECT id FROM topic")
	j.Cluster = kafkatest.Start(t, 1, folder, kfake.NumBrokers(1))
	port := must(net.ResolveTCPAddr("tcp", j.ListenAddrs()[0])).Port
	var isDown atomic.Bool
	j.parameters = strings.TrimPrefix(withRegistry(t, j.Cluster, func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			serveSchemas(object{"1": schema})(w, r)
		}
	}), j.Cluster.URL())
	j.Produce(encoded(1, schema, object{"id": 1}))
	steps := []func(){
		func() { j.Produce(encoded(1, schema, object{"id": 2})); isDown.Store(true); j.Close() },
		func() { t.Cleanup(must(kfake.NewCluster(folder, kfake.Ports(port))).Close) },
		func() { isDown.Store(false) },
	}
	var faults []error
	after := func(round sluice.Round) {
		if faults = append(faults, round.Err); len(faults) <= len(steps) {
			steps[len(faults)-1]()
		}
	}
	j.Must(j.watch(2, func() {}, after, sluice.Feeds(kafka.New(kafka.Config{RetryFor: time.Millisecond}))))
	wantError(t, faults[1], "unable to dial")
	wantError(t, faults[2], "the schema registry", "502")
	j.wantIDs("1 2")
}
