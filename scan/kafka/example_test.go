package kafka_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/kafka"
	"github.com/sluice/sluice/vector"
)

// A topic feeds a keyed state. Its version is the trigger's position, so the offsets commit with the
// states, and in a store such as that of package bolt each record counts once whenever the program dies.
func Example_keyedState() {
	ctx := context.Background()
	path, produce, stop := startBroker("clicks")
	defer stop()

	clicks, err := state.Map(state.Spec{Keys: []string{"_key"}},
		func(user string, rows *vector.Batch, count *state.Handle[int]) (string, error) {
			before, _ := count.Get()
			count.Update(before + rows.Len)
			return fmt.Sprint(user, " ", before+rows.Len), nil
		})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer clicks.Close()

	round := func() error {
		from := clicks.Position()
		to, _ := clicks.Pending() // of a trigger that did not commit; else "", which is now
		table, err := scan.Open(ctx, path, scan.Options{
			Feeds:   []scan.FeedKind{kafka.New(kafka.Config{})},
			Between: func(string) (string, string) { return from, to },
		})
		if err != nil {
			return err
		}
		defer table.Close()
		rows, err := table.Scan(scan.Request{Columns: table.Schema().FieldIndices("_key")})
		if err != nil {
			return err
		}
		return clicks.Trigger(ctx, state.Input{Rows: rows, Position: table.Span().To}, func(out state.Output[string]) error {
			fmt.Printf("%q\n", slices.Sorted(slices.Values(out.Rows)))
			return nil
		})
	}

	for _, users := range [][]string{{"ann", "bob", "ann"}, {"ann"}} {
		for _, user := range users {
			produce(user, `{"page":"/"}`)
		}
		if err := round(); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// ["ann 2" "bob 1"]
	// ["ann 3"]
}

// startBroker runs a stand-in for Kafka in this process.
func startBroker(topic string) (path string, produce func(key, value string), stop func()) {
	cluster := kfake.MustCluster(kfake.SeedTopics(2, topic))
	client := must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...)))
	produce = func(key, value string) {
		must(client.ProduceSync(context.Background(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).First())
	}
	return "kafka://" + cluster.ListenAddrs()[0] + "/" + topic, produce, func() { client.Close(); cluster.Close() }
}
