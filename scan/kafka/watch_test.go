package kafka_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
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
