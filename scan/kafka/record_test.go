package kafka_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/testserver/kafkatest"
	"github.com/sluice/sluice/scan"
)

func TestRecordsHaveTheirOwnColumns(t *testing.T) {
	c := kafkatest.Start(t, 2)
	at := time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	c.Produce(
		&kgo.Record{Partition: 1, Key: []byte(`a"é`), Value: []byte("\ufeff{\n  \"n\": 1,\n  \"in\": {\"x\": [2]}\n}\n"), Timestamp: at},
		&kgo.Record{Partition: 1, Key: []byte("gone"), Timestamp: at},
		&kgo.Record{Partition: 0, Value: []byte("{ }"), Timestamp: at},
		&kgo.Record{Partition: 0, Key: []byte{}, Value: []byte("\x00\x00\x00\x00\x09{\"n\":4}"), Timestamp: at},
	)
	want(t, answer(t, c.URL(), "SELECT * FROM topic"), strings.ReplaceAll(
		`,,,0,0,T,false|4,,"",0,1,T,false|1,"{""x"":[2]}","a""é",1,0,T,false|,,gone,1,1,T,true`, "T", "2026-01-02 03:04:05.006+00"))
	want(t, answer(t, c.URL(), `SELECT "in".x[1], _offset FROM topic WHERE _partition = 1 AND NOT _tombstone`), "2,0")
	want(t, answer(t, c.URL(), "SELECT count(*) FROM topic"), "4")
}

func TestFieldsCannotHideBehindOwnColumns(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(&kgo.Record{Key: []byte("outer"), Value: []byte(`{"_KEY":"inner","n":1}`)})
	wantError(t, answer(t, c.URL(), "SELECT _key FROM topic"), "offset 0", "?prefix=kafka_")
	wantError(t, answer(t, c.URL(), "SELECT * FROM topic"), "?prefix=kafka_")
	want(t, answer(t, c.URL(), "SELECT n FROM topic"), "1")
	want(t, answer(t, c.URL()+"?prefix=kafka_", "SELECT _key, kafka_key FROM topic"), "inner,outer")
}

func TestKeysThatAreNoText(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(&kgo.Record{Key: []byte("\x00\xff\\x41"), Value: []byte(`{"n":1}`)})
	wantError(t, answer(t, c.URL(), "SELECT _key FROM topic"), "partition 0, offset 0: the key", "sluice.Columns '_key blob'")
	want(t, answer(t, c.URL(), "SELECT _key FROM topic", columns("_key blob")), `\x00\xFF\x5Cx41`)
	want(t, answer(t, c.URL(), "SELECT n FROM topic"), "1")
}

func TestBadValuesAreBadRows(t *testing.T) {
	bad := [][2]string{
		{"", "the value is empty"}, {" \n", "the value is empty"}, {"oops", "no JSON object"}, {"null", "no JSON object"},
		{`[{"n":9}]`, "no JSON object"}, {`{"n":9`, "ends before its object"}, {`{`, "ends before its object"}, {`{"n":"9}`, "JSON"},
		{`{"n":9}{"n":9}`, "broken"}, {`{,"n":9}`, "broken"}, {"{\"n\":9,\"s\":\"\xff\"}", "not UTF-8"}, {`{"n":"nine"}`, "does not fit"},
		{"\x00\x00\x00\x00\x01\x02", "needs a schema registry"}, {`{"n":9,"a":` + strings.Repeat("[", 5000), "levels deep"},
	}
	c := kafkatest.Start(t, 1)
	causes := map[int]string{}
	for i, b := range bad {
		c.Produce(kafkatest.Values(0, `{"n":1}`, b[0])...)
		causes[2*i+1] = b[1]
	}
	wantError(t, answer(t, c.URL(), "SELECT n FROM topic"), "partition 0, offset 1: the value is empty")
	want(t, answerRejecting(t, c.URL(), "SELECT sum(n) FROM topic", causes, columns("n int")), "14")
	want(t, answerRejecting(t, c.URL(), "SELECT sum(n), sum(_offset) FROM topic", causes, columns("n int")), "14,182")
}

func TestTypesOutlastTheirSamples(t *testing.T) {
	c := kafkatest.Start(t, 1)
	if _, err := between(t, c.URL(), "", ""); !errors.Is(err, scan.ErrEmpty) {
		t.Errorf("an empty topic gives %v", err)
	}
	want(t, answer(t, c.URL(), "SELECT count(n) FROM topic", columns("n int")), "0")

	c.Produce(kafkatest.Values(0, `{"n":1,"price":2,"day":"2026-01-02","note":null}`)...)
	first := must(between(t, c.URL(), "", ""))
	c.Produce(kafkatest.Values(0, `{"n":"one","price":2.5,"day":"soon","note":7,"new":true}`)...)
	second := must(between(t, c.URL(), first.Span().To, ""))
	want(t, fieldTypes(first), "n int64, price int64, day date, note string")
	want(t, fieldTypes(second), "n int64, price float64, day date, note int64, new bool")
	wantError(t, firstColumn(t, second), "offset 1", "sluice.Columns 'n text'")

	c.Must(c.DeleteRecords(kafkatest.Topic, 0, 2))
	want(t, fieldTypes(must(between(t, c.URL(), "", first.Span().To))), fieldTypes(first))
	want(t, fieldTypes(must(between(t, c.URL(), second.Span().To, ""))), fieldTypes(second))
}

func TestTheSampleHasTheNewestRecords(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(kafkatest.Values(0, slices.Repeat([]string{`{"pad":"` + strings.Repeat("x", 1000) + `"}`}, 3000)...)...)
	c.Produce(kafkatest.Values(0, `{"new":1}`)...)
	want(t, answer(t, c.URL(), "SELECT sum(new), count(*) FROM topic"), "1,3001")
}

func TestNamesThatAreDataDoNotGrowTheVersionForEver(t *testing.T) {
	c, version := kafkatest.Start(t, 1), ""
	var sizes []int
	for round := range 8 {
		var value []byte
		for i := range 1000 {
			value = fmt.Appendf(value, `,"user-%d-%d":1`, round, i)
		}
		c.Produce(kafkatest.Values(0, `{"n":1`+string(value)+"}")...)
		table := must(between(t, c.URL(), version, ""))
		version, sizes = table.Span().To, append(sizes, table.Schema().NumFields())
		want(t, firstColumn(t, table), "1")
	}
	if sizes[1] == sizes[0] || sizes[7] != sizes[4] {
		t.Errorf("the numbers of columns are %v", sizes)
	}
}

func TestATopicOfOtherValuesSaysWhy(t *testing.T) {
	c := kafkatest.Start(t, 1)
	c.Produce(kafkatest.Values(0, "a,b")...)
	wantError(t, answer(t, c.URL(), "SELECT * FROM topic"), "partition 0, offset 0", "no JSON object")
}
