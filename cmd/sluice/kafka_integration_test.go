//go:build integration

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/testserver/clickhousetest"
	"github.com/sluice/sluice/internal/testserver/dbtest"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
)

func TestAHundredKilledLoadsOfATopic(t *testing.T) {
	db := dbtest.PostgreSQL(t)
	killTopicLoads(t, db.URL, db, topicJobs, 100)
}

// ClickHouse has no transactions, so a packet in doubt has to be made again from the topic.
func TestKilledAppendsOfATopicToClickHouse(t *testing.T) {
	server, job := clickhousetest.Engine(t), topicJobs[0]
	job.check = strings.Replace(job.check, "FROM t", "FROM shop.t", 1)
	killTopicLoads(t, server.URL(), server, []topicJob{job}, 40)
}

// kcat writes with librdkafka, which shares no code with sluice's client or with the stand-in broker.
func TestRecordsOfKcat(t *testing.T) {
	c := kafkatest.Start(t, 3)
	output := func(input, program string, args ...string) string {
		t.Helper()
		var said strings.Builder
		command := exec.CommandContext(t.Context(), program, args...)
		command.Stdin, command.Stderr = strings.NewReader(input), &said
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, &said)
		}
		return string(out)
	}
	kcat := func(input, flags string) string {
		t.Helper()
		return output(input, "kcat", strings.Fields("-b "+c.ListenAddrs()[0]+" -t "+kafkatest.Topic+" "+flags)...)
	}
	const each = 25_000
	ways := []string{"", "-z gzip", "-z snappy", "-z lz4", "-X compression.codec=zstd", "-X transactional.id=kcat -H trace=1"}
	for i, way := range ways {
		var lines []byte
		for id := i * each; id < (i+1)*each; id++ {
			lines = fmt.Appendf(lines, "k%d\t{\"id\":%[1]d}\n", id)
		}
		kcat(string(lines)+"gone\t\n", `-P -Z -K \t `+way)
	}

	var want []string
	for p := range 3 {
		want = append(want, kcat("", fmt.Sprintf(`-C -e -q -p %d -f %%p,%%o,%%T,%%k,%%s\n`, p)))
	}
	got := output("", "sluice", "query", "--source", "topic="+c.URL(), "SELECT _partition, _offset, epoch_ms(_timestamp), _key, id FROM topic")
	_, got, _ = strings.Cut(got, "\n")
	if rows := strings.Count(got, "\n"); rows != len(ways)*(each+1) {
		t.Errorf("got %d rows", rows)
	}
	if got != strings.NewReplacer(`{"id":`, "", "}", "").Replace(strings.Join(want, "")) {
		t.Errorf("sluice and kcat read other records: %.200s\nand %.200s", got, want[0])
	}
}
