package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/kafka"
)

var ids = kafkatest.IDs

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	c := kafkatest.Start(t, 2)
	c.Begin(ids(0, 0, 2)...)(kgo.TryCommit)
	c.Begin(append(ids(0, 90, 92), ids(1, 92, 94)...)...)(kgo.TryAbort)
	end := c.Begin(ids(0, 2, 3)...)
	c.Produce(ids(0, 3, 4)...)
	first := must(between(t, c.URL(), "", ""))
	var notice string
	want(t, answer(t, c.URL(), "SELECT id FROM topic", sluice.Notify(func(text string) { notice = text })), "0|1")
	wantError(t, "error: "+notice, "an open transaction")

	end(kgo.TryCommit)
	second := must(between(t, c.URL(), first.Span().To, ""))
	c.Produce(ids(1, 4, 5)...)
	want(t, firstColumn(t, first), "0 1")
	want(t, firstColumn(t, second), "2 3")
	want(t, firstColumn(t, must(between(t, c.URL(), first.Span().To, second.Span().To))), "2 3")

	third := must(between(t, c.URL(), second.Span().To, ""))
	want(t, firstColumn(t, third), "4")
	c.ShufflePartitionLeaders()
	want(t, must(between(t, c.URL(), third.Span().To, "")).Span().To, third.Span().To)
}

func TestWindowsHaveEachRecordOnce(t *testing.T) {
	c := kafkatest.Start(t, 1)
	const each = 17_001
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for i, codec := range codecs {
		c.Client = c.NewClient(kgo.ProducerBatchCompression(codec))
		c.Produce(ids(0, i*each, (i+1)*each)...)
		c.Begin(ids(0, 0, 3000)...)(kgo.TryAbort)
	}
	n := len(codecs) * each
	for _, memory := range []int64{0, 16 << 20} {
		want(t, answer(t, c.URL(), "SELECT count(*), count(DISTINCT id), sum(id) FROM topic", sluice.Threads(3), sluice.Memory(memory)),
			fmt.Sprintf("%d,%d,%d", n, n, n*(n-1)/2))
	}
}

func TestBatchesThatGrowAThousandfoldAreTakenInTurn(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Client = c.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for range 60 {
		c.Produce(kafkatest.Values(0, `{"s":"`+strings.Repeat("x", 900_000)+`"}`)...)
	}
	want(t, answer(t, c.URL(), "SELECT count(*), min(strlen(s)) FROM topic", sluice.Memory(32<<20)), "60,900000")
}

func TestAnAddedPartitionIsReadFromItsStart(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 1)...)
	first := must(between(t, c.URL(), "", "")).Span().To
	more := kmsg.NewPtrCreatePartitionsRequest()
	more.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: kafkatest.Topic, Count: 2}}
	must(more.RequestWith(t.Context(), c.Client))
	c.Client = c.NewClient()
	c.Produce(ids(1, 1, 3)...)
	want(t, firstColumn(t, must(between(t, c.URL(), first, ""))), "1 2")
	c.Must(c.DeleteRecords(kafkatest.Topic, 1, 1))
	_, err := between(t, c.URL(), first, "")
	wantError(t, err, "offsets 0 to 0 of partition 1")
}

func TestLostRecordsStopTheRun(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 3)...)
	c.Must(c.DeleteRecords(kafkatest.Topic, 0, 1))
	first := must(between(t, c.URL(), "", ""))
	want(t, firstColumn(t, first), "1 2")
	c.Produce(ids(0, 3, 7)...)
	c.Must(c.DeleteRecords(kafkatest.Topic, 0, 3))
	second := must(between(t, c.URL(), first.Span().To, ""))

	c.Must(c.DeleteRecords(kafkatest.Topic, 0, 5))
	const lost = "the offsets 3 to 4 of partition 0 were deleted before they were read"
	wantError(t, firstColumn(t, second), lost, "?lost=skip")
	_, err := between(t, c.URL(), first.Span().To, "")
	if wantError(t, err, lost); errors.As(err, new(*scan.Rewritten)) {
		t.Error("a state would be computed anew")
	}
	wantError(t, firstColumn(t, must(between(t, c.URL(), "", first.Span().To))), "the offsets 1 to ")
	want(t, firstColumn(t, must(between(t, c.URL()+"?lost=skip", first.Span().To, ""))), "5 6")
}

func TestATopicMadeAnewStopsTheRun(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 2)...)
	first := must(between(t, c.URL(), "", ""))
	c.Must(c.DeleteTopic(kafkatest.Topic))
	wantError(t, answer(t, c.URL(), "SELECT * FROM topic"), "no such topic")
	c.Must(c.CreateTopic(kafkatest.Topic, 1, nil))
	c.Client = c.NewClient()
	c.Produce(ids(0, 10, 20)...)
	_, err := between(t, c.URL(), first.Span().To, "")
	wantError(t, err, "made anew")
	wantError(t, firstColumn(t, first), "made anew")
	if second := must(between(t, c.URL(), "", "")); second.Span().Feed == first.Span().Feed {
		t.Error("both topics have the ID", first.Span().Feed)
	}
}

func TestATruncatedLogStopsTheRun(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 5)...)
	first := must(between(t, c.URL(), "", "")).Span().To
	longer := strings.Replace(first, ";0-5@", ";0-8@", 1) // as if an earlier leader had had three more records
	wantCut := func() {
		for _, to := range []string{"", must(between(t, c.URL(), "", "")).Span().To} {
			_, err := between(t, c.URL(), longer, to)
			wantError(t, err, "had reached offset 8, and has been cut back to 5")
		}
	}
	wantCut()

	c.Must(c.MoveTopicPartition(kafkatest.Topic, 0, 1-c.LeaderFor(kafkatest.Topic, 0)))
	c.Produce(ids(0, 5, 10)...)
	want(t, firstColumn(t, must(between(t, c.URL(), first, ""))), "5 6 7 8 9")
	wantCut()
	wantError(t, firstColumn(t, must(between(t, c.URL(), "", longer))), "cut back to 5")
}

// Users store versions, so this one has to open in every release.
func TestVersionOneOpens(t *testing.T) {
	c := kafkatest.Start(t, 2)
	c.Produce(append(ids(0, 0, 3), ids(1, 3, 6)...)...)
	id := fmt.Sprintf("kfake/events/%x", c.TopicInfo(kafkatest.Topic).TopicID)
	stored := "1;" + id + ";1-2@0,0-1@0;" +
		"NM2xDYIxDEThLygSIfoFKVJQMAzD0LAB2xs5hCtc3POzIyI-GDLdobuo-r8rVdNQ96RgLj4NN9dNxnbu69apPPzSHJrz2kr9mRTvF_k_y28AAAD__w"
	table := must(between(t, c.URL(), "", stored))
	want(t, fieldTypes(table)+": "+firstColumn(t, table), "id int64: 1 3")
	for _, damaged := range []string{"2" + stored[1:], stored[:len(stored)-60], "1;" + id + ";x;"} {
		_, err := between(t, c.URL(), damaged, "")
		wantError(t, err, "damaged, or from a later release")
	}
}

func TestRestartsAndFaultsAreRiddenOut(t *testing.T) {
	folder := kfake.DataDir(t.TempDir())
	c := kafkatest.Start(t, 2, folder, kfake.NumBrokers(1))
	c.Produce(append(ids(0, 0, 2), ids(1, 2, 4)...)...)
	table := must(between(t, c.URL(), "", ""))
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: 3})
	want(t, firstColumn(t, table), "0 1 2 3")

	port := must(net.ResolveTCPAddr("tcp", c.ListenAddrs()[0])).Port
	c.Close()
	rows := make(chan string)
	go func() { rows <- firstColumn(t, table) }()
	time.Sleep(200 * time.Millisecond)
	again := must(kfake.NewCluster(folder, kfake.Ports(port)))
	defer again.Close()
	want(t, <-rows, "0 1 2 3")
}

func TestWaitingForABrokerEnds(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 2)...)
	patient := must(sluice.Query(t.Context(), "SELECT id FROM topic", with(c.URL(), sluice.Feeds(kafka.New(kafka.Config{})))...))
	defer patient.Close()
	brief := must(sluice.Query(t.Context(), "SELECT id FROM topic",
		with(c.URL(), sluice.Feeds(kafka.New(kafka.Config{RetryFor: 100 * time.Millisecond})))...))
	defer brief.Close()
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: -1})

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := patient.Write(ctx, io.Discard, bridge.CSV); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	_, err := brief.Write(t.Context(), io.Discard, bridge.CSV)
	wantError(t, err, "gave up after retrying for 100ms", "KAFKA_STORAGE_ERROR")
}

func TestAListOfTopicsIsRefused(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(ids(0, 0, 2)...)
	wantError(t, answer(t, c.URL(), fmt.Sprintf("SELECT * FROM read_json(['%s', '%[1]s'])", c.URL())), "UNION ALL")
	want(t, answer(t, c.URL(), "SELECT id FROM topic UNION ALL SELECT id FROM topic"), "0|1|0|1")
}

func TestBadPathsKeepTheirSecrets(t *testing.T) {
	for path, cause := range map[string]string{
		"kafka://127.0.0.1:1":                                   "name a broker and one topic",
		"kafka:///events":                                       "name a broker and one topic",
		"kafka://127.0.0.1:1/a*":                                "name a broker and one topic",
		"kafka://ann:secret@127.0.0.1:1/events":                 "must not hold credentials",
		"kafka://127.0.0.1:1/events?password=secret":            `"password" is unknown`,
		"kafka://127.0.0.1:1/events?registry=a&secret":          "has no value",
		"kafka://127.0.0.1:1/events;password=secret":            "name a broker and one topic",
		"kafka://127.0.0.1:1/events?lost=no":                    `"lost" is unknown or has a wrong value`,
		"kafka://127.0.0.1:1/events?registry=http://a:secret@b": "must not hold credentials",
		"kafka://127.0.0.1:1/t?registry=http://a:secret%40b":    "SCHEMA_REGISTRY_PASSWORD",
	} {
		got := answer(t, path, "SELECT * FROM '"+path+"'")
		if wantError(t, got, cause); strings.Contains(got, "secret") {
			t.Errorf("the secret is in %s", got)
		}
	}
}
