package voldemort

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/voldemorttest"
	"github.com/sluice/sluice/vector"
)

func TestConversions(t *testing.T) {
	p, f, text, json := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes.String, voldemorttest.JSON
	charset := func(name string) string { return voldemorttest.String + "<schema-info>" + name + "</schema-info>" }
	for _, c := range []struct {
		serializer string
		from       arrow.DataType
		value      any
		want       string // as a client prints it, or else after ! a part of the error
	}{
		{json(`"int8"`), fixture.Decimal(5, 2), "-3.00", "-3"},
		{json(`"int8"`), p.Int64, 128, `!row 1, column "v": 128 does not fit int8`},
		{json(`"int16"`), p.Float64, 1.5, "!does not fit int16"},
		{json(`"int64"`), p.Uint64, uint64(1 << 63), "!does not fit int64"},
		{json(`"int32"`), p.Int32, math.MinInt32, "!read back as NULL"},
		{json(`"int32"`), text, "1", "!cannot be loaded into one of type int32"},
		{json(`"float32"`), p.Float64, 0.1, "0.1"},
		{json(`"float32"`), p.Float64, 0.123456789, "!does not fit float32"},
		{json(`"boolean"`), p.Int8, 1, "!cannot be loaded"},
		{json(`"date"`), f.Timestamp_ns, -1_000_000, "1969-12-31T23:59:59.999Z"},
		{json(`"date"`), f.Timestamp_us, math.MaxInt64, "!infinity does not fit date"},
		{json(`"date"`), f.Timestamp_s, 61, "1970-01-01T00:01:01Z"},
		{json(`"date"`), f.Timestamp_us, -1, "!does not fit date"},
		{json(`"date"`), f.Timestamp_s, 1 << 62, "!does not fit date"},
		{json(`"date"`), f.Date32, math.MaxInt32, "!does not fit date"},
		{json(`"string"`), f.Date32, 1, "1970-01-02"},
		{json(`"string"`), text, "\xff", "!not valid UTF-8"},
		{json(`"string"`), arrow.BinaryTypes.Binary, "a", "!cannot be loaded"},
		{json(`"bytes"`), text, "\xff", "\xff"},
		{json(`["int8"]`), arrow.ListOf(p.Int32), "[1, 200]", "!has an item that does not fit int8"},
		{json(`["int8"]`), arrow.ListOf(p.Int32), "[" + strings.Repeat("1,", 39999) + "1]", "[" + strings.Repeat("1 ", 39999) + "1]"},
		{json(`{"a":"int8"}`), p.Int8, 1, `!has no column "a"`},
		{json(`{"the key":"string"}`), p.Int8, 1, `!also has column "v"`},
		{json(`{"v":"int8","V":"int8"}`), p.Int8, 1, `!has only column "v" for both`},
		{voldemorttest.String, p.Int64, -7, "-7"},
		{voldemorttest.String, text, nil, "!NULL cannot be written"},
		{voldemorttest.Identity, p.Int64, 1, "!cannot be loaded into one of type identity"},
		{charset("UTF8"), text, "é", "é"},
		{charset("latin1"), text, "€", "!ISO-8859-1 lacks"},
		{charset("US-ASCII"), text, "é", "!US-ASCII lacks"},
		{charset("UTF-16"), text, "é", "\xfe\xff\x00\xe9"},
		{charset("UTF-16"), text, "", ""},
		{charset("UTF-16LE"), text, "é", "\xe9\x00"},
		{charset("Shift_JIS"), text, "a", "!is not supported"},
	} {
		column := fixture.Of("v", c.from, c.value)
		if s, ok := c.value.(string); ok && c.from == text {
			column = texts("v", s)
		}
		got, err := serialize(c.serializer, column)
		if phrase, fails := strings.CutPrefix(c.want, "!"); fails {
			fixture.WantError(t, err, phrase)
		} else if got, failed := voldemorttest.Decode(c.serializer, got); got != c.want || err != nil || failed != nil {
			t.Errorf("%s of %.20v: got %.40q, %v and %v, want %.40q", c.serializer, c.value, got, err, failed, c.want)
		}
	}
}

func TestFirstBadRowLeavesThePacketAlone(t *testing.T) {
	store := fixture.Must(storeOf("s", voldemorttest.JSON(`"int8"`), voldemorttest.JSON(`"int8"`)))
	column := func(name string, values ...any) fixture.Column {
		return fixture.Of(name, arrow.PrimitiveTypes.Int64, values...)
	}
	var p bridge.Packet
	fixture.Must(0, encode(&p, store, someClock, column("k", 1), column("v", 1)))
	before := string(p.Body.(*Push).Streams[0].Data)
	fixture.WantError(t, encode(&p, store, someClock, column("k", 2, 3, nil), column("v", 2, 300, 4)), `row 2, column "v"`)
	fixture.WantError(t, encode(&p, store, someClock, column("k", 2, nil), column("v", 2, 3)), "row 2", "NULL cannot be a key")
	if p.Rows != 1 || p.Size() != len(before) || string(p.Body.(*Push).Streams[0].Data) != before {
		t.Errorf("the packet has changed: %+v", p)
	}
}

func TestRefusedDefinitions(t *testing.T) {
	stores := "<stores>" + counts.XML() + "<view><name>seen</name></view></stores>"
	server := "<server><id>%d</id><partitions>%s</partitions></server></cluster>"
	for _, c := range []struct{ old, new, phrase string }{
		{"<name>counts", "<name>other", "no such store"},
		{"bdb", "read-only", "read-only"},
		{"<routing>", "<routing-strategy>all-routing</routing-strategy><routing>", `"all-routing"`},
		{"<routing>", "<routing-strategy>zone-routing</routing-strategy><routing>", "add up to 0, not to 2"},
		{"factor>2", "factor>0", "on no node"},
		{"<type>string</type>", "<type>avro-generic</type>", `key: serializer "avro-generic"`},
		{"</value-serializer>", "<compression><type>gzip</type></compression></value-serializer>", "value: compression"},
		{`"int32"`, `"int128"`, "is no type"},
		{`"int32"`, `["int8", "int8"]`, "is no type"},
		{`"int32"`, `{`, `schema "{"`},
		{"<schema-info>", `<schema-info version="x">`, "no version"},
		{"</stores>", "", "stores.xml"},
		{"</cluster>", fmt.Sprintf(server, 1, "0"), "listed twice"},
		{"</cluster>", fmt.Sprintf(server, 1, "2"), "no node has partition 1"},
		{"</cluster>", fmt.Sprintf(server, 0, "1"), "two nodes have id 0"},
		{"<partitions>0", "<partitions>", "no node has partition 0"},
	} {
		_, err := ParseStore([]byte(strings.Replace(oneNode, c.old, c.new, 1)), []byte(strings.Replace(stores, c.old, c.new, 1)), "counts")
		fixture.WantError(t, err, c.phrase)
	}
	_, err := ParseStore([]byte(oneNode), []byte(stores), "seen")
	fixture.WantError(t, err, "a view")
}

func TestEncoderTakesArrowsOtherForms(t *testing.T) {
	column := fixture.FromJSON("v", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `["é"]`)
	if got, err := serialize(voldemorttest.Identity, column); got != "é" || err != nil {
		t.Errorf("got %q and %v, want é", got, err)
	}
}

func TestRefusedClocks(t *testing.T) {
	store := fixture.Must(ParseStore([]byte(oneNode), []byte("<stores>"+withEngine("memory")[0].XML()+"</stores>"), "counts"))
	now := time.Now()
	for clock, phrase := range map[Clock]string{
		{32768, 1, now, false}: "node id", {0, 0, now, false}: "version", {Version: 1}: "needs a time", {0, 1, now, true}: "only BDB",
	} {
		_, err := NewEncoder(store, streamOf(nil).Schema(), nil, clock)
		fixture.WantError(t, err, phrase)
	}
}

func TestURLs(t *testing.T) {
	for rest, phrase := range map[string]string{
		"": "host:port", "h:x": "host:port", "u:secret@h": "no user", "h/store": "--table", "h?node=32768": "0 to 32767",
		"h?version=0": "from 1", "h?verify=no": "auto", "h?timeout=3": "30s", "h?secret=1": "are node, timeout, verify and version",
		"h?node=1&node=2": "twice",
	} {
		_, err := New("voldemort://" + rest)
		fixture.WantError(t, err, phrase)
		if strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the password is in %v", err)
		}
	}
	if got := fixture.Must(New("voldemort://[::1]/")).(target).address; got != "[::1]:6667" {
		t.Errorf("the address is %s", got)
	}
}

func TestDamagedReplies(t *testing.T) {
	for _, reply := range []hexBytes{"\xff\xff\xff\xf0", "\x00\x00\x00\x02\x0a\x05"} {
		c, _ := replaying("ok" + reply)
		if _, err := c.metadata(t.Context(), "node.id"); !errors.Is(err, errNotVoldemort) {
			t.Errorf("%x: got %v, want %v", reply, err, errNotVoldemort)
		}
	}
}

// salesEncoder takes the sample of sales to two of three nodes.
func salesEncoder(schema *arrow.Schema, key int) bridge.Encoder {
	cluster, definition := "", voldemorttest.Store{Name: "sales", Replicas: 2, Key: voldemorttest.JSON(`"string"`), Value: voldemorttest.JSON(
		`{"region":"string","id":"int64","qty":"int32","price":"float64","score":"float64","day":"date","at":"string"}`)}
	for node := range 3 {
		cluster += fmt.Sprintf("<server><id>%d</id><partitions>%[1]d, %d</partitions></server>", node, node+3)
	}
	store := fixture.Must(ParseStore([]byte("<cluster>"+cluster+"</cluster>"), []byte("<stores>"+definition.XML()+"</stores>"), "sales"))
	return fixture.Must(NewEncoder(store, schema, []int{key}, Clock{Version: 1, Time: time.Now()}))
}

func TestWarmEncoderAllocatesNothing(t *testing.T) {
	sales := fixture.Sales(1, 1)
	encoder, p := salesEncoder(sales.Schema(), 1), new(bridge.Packet)
	if n := testing.AllocsPerRun(3, func() { p.Reset(); fixture.Must(0, encoder.Encode(p, sales.Parts[0][0])) }); n > 0 {
		t.Errorf("%v allocations for a batch", n)
	}
}

func BenchmarkEncoder(b *testing.B) {
	sales := fixture.Sales(1, 1)
	batch, fields := sales.Parts[0][0], sales.Schema().Fields()
	store := fixture.Must(storeOf("counts", voldemorttest.JSON(`"string"`), voldemorttest.JSON(`"int32"`)))
	pairs := fixture.Must(NewEncoder(store, arrow.NewSchema([]arrow.Field{fields[1], fields[3]}, nil), nil, someClock))
	run := func(name string, encoder bridge.Encoder, batch *vector.Batch) {
		b.Run(name, func(b *testing.B) {
			var p bridge.Packet
			for b.Loop() {
				p.Reset()
				fixture.Must(0, encoder.Encode(&p, batch))
			}
			b.SetBytes(int64(p.Size()))
			b.ReportMetric(float64(b.N*batch.Len)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	run("counts", pairs, &vector.Batch{Len: batch.Len, Columns: []*vector.Vector{batch.Columns[1], batch.Columns[3]}})
	run("objects", salesEncoder(sales.Schema(), 1), batch)
}
