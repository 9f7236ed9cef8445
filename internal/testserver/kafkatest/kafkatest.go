// Package kafkatest runs franz-go's stand-in for a Kafka cluster, on loopback, until the test ends.
package kafkatest

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topic is the one that a cluster starts with.
const Topic = "events"

// Cluster has two brokers, and a producer.
type Cluster struct {
	*kfake.Cluster
	Client *kgo.Client
	t      testing.TB
}

// Start makes a cluster whose topic has so many partitions.
func Start(t testing.TB, partitions int32, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(partitions, Topic)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	c := &Cluster{Cluster: fake, t: t}
	c.Client = c.NewClient()
	return c
}

// URL is the topic's path.
func (c *Cluster) URL() string { return "kafka://" + c.ListenAddrs()[0] + "/" + Topic }

// NewClient returns one that writes to the topic, in the partitions that its records name.
func (c *Cluster) NewClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic(Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond), kgo.MaxBufferedRecords(1 << 20), kgo.DisableClientMetrics(),
	}, options...)...)
	c.Must(err)
	c.t.Cleanup(client.Close)
	return client
}

// Must ends the test at an error.
func (c *Cluster) Must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Produce writes records outside any transaction.
func (c *Cluster) Produce(records ...*kgo.Record) {
	c.t.Helper()
	c.Must(c.Client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// Begin writes records in a transaction, and returns what commits or aborts it.
func (c *Cluster) Begin(records ...*kgo.Record) (end func(kgo.TransactionEndTry)) {
	client := c.NewClient(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(10*time.Minute))
	c.Must(client.BeginTransaction())
	c.Must(client.ProduceSync(c.t.Context(), records...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		c.Must(client.EndTransaction(c.t.Context(), how))
		client.Close()
	}
}

// Values returns records of a partition, without keys.
func Values(partition int32, values ...string) (records []*kgo.Record) {
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	return records
}

// IDs returns records such as {"id":7}, for the numbers [from, to), which are also their keys.
func IDs(partition int32, from, to int) (records []*kgo.Record) {
	for id := from; id < to; id++ {
		records = append(records, &kgo.Record{Partition: partition, Key: fmt.Append(nil, id), Value: fmt.Appendf(nil, `{"id":%d}`, id)})
	}
	return records
}
