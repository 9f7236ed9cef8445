package voldemort

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/voldemorttest"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vector"
)

// These tests check the vectors that Voldemort's own code has made.

type hexBytes string

func (h *hexBytes) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	*h = hexBytes(data)
	return err
}

type clockVector struct {
	Entries []struct {
		Node    int
		Version int64
	}
	Millis int64 `json:"timestamp_ms"`
}

type entryVector struct {
	Key   hexBytes `json:"key_hex"`
	Value hexBytes `json:"value_hex"`
	Clock clockVector
}

type streamVector struct {
	Name, Store string
	Node        int
	ByTime      bool `json:"overwrite_if_latest_ts"`
	Entries     []entryVector
	Client      hexBytes `json:"client_hex"`
	Server      hexBytes `json:"server_hex"`
	Closed      bool     `json:"server_closed"`
	After       []struct {
		Key      hexBytes `json:"key_hex"`
		Versions []entryVector
	} `json:"stored_after"`
}

type vectors struct {
	Hash []struct {
		Key  hexBytes `json:"key_hex"`
		Hash int32    `json:"hash_int32"`
	}
	Routing []struct {
		Cluster  string `json:"cluster_xml"`
		Strategy string
		Replicas int            `json:"replication_factor"`
		Zones    map[string]int `json:"zone_replication_factor"`
		Cases    []struct {
			Key    hexBytes `json:"key_hex"`
			Master int      `json:"master_partition"`
			Nodes  []int
		}
	}
	Serializers []struct {
		XML   string `json:"serializer_xml"`
		Cases []struct {
			Value    any
			Hex      *hexBytes
			Rejected bool
			Length   int
			First    hexBytes `json:"first8_hex"`
			SHA256   hexBytes
		}
	}
	Live struct {
		Cluster string `json:"cluster_xml"`
		Stores  string `json:"stores_xml"`
	} `json:"live_cluster"`
	Load struct {
		Store string
		Clock clockVector
		Rows  []struct{ Key, Value any }
	} `json:"routed_load"`
	Streams []streamVector
	Probes  []struct {
		Name  string
		Node  int
		Steps []struct {
			Sent     hexBytes `json:"sent_hex"`
			Received hexBytes `json:"received_hex"`
		}
		Closed bool `json:"server_closed"`
		After  []struct {
			Store, Key string
			Versions   int `json:"versions_stored"`
		} `json:"after_disconnect"`
	}
	Metadata []struct {
		Key, Value, Error string
		Client            hexBytes `json:"client_hex"`
		Server            hexBytes `json:"server_hex"`
	}
}

func readVectors(t *testing.T) (v vectors) {
	shared := os.Getenv("SLUICE_SHARED")
	if shared == "" {
		t.Skip("SLUICE_SHARED is not set")
	}
	data, err := os.ReadFile(filepath.Join(shared, "targets", "voldemort-vectors.json"))
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

const oneNode = "<cluster><server><id>0</id><host>h</host><socket-port>1</socket-port><partitions>0</partitions></server></cluster>"

var someClock = Clock{Node: 1, Version: 1, Time: time.UnixMilli(1)}

// storeOf returns a store on one node.
func storeOf(name, key, value string) (*Store, error) {
	definition := voldemorttest.Store{Name: name, Key: key, Value: value, Replicas: 1}
	return ParseStore([]byte(oneNode), []byte("<stores>"+definition.XML()+"</stores>"), name)
}

// encode adds columns to a packet, with the first as the key.
func encode(p *bridge.Packet, store *Store, clock Clock, columns ...fixture.Column) error {
	record := fixture.Record(columns...)
	encoder, err := NewEncoder(store, record.Schema(), nil, clock)
	if err != nil {
		return err
	}
	return encoder.Encode(p, fixture.Must(vector.FromRecord(record)))
}

// serialize returns the value that the columns' first row makes.
func serialize(serializer string, columns ...fixture.Column) (value string, err error) {
	store, err := storeOf("s", voldemorttest.String, serializer)
	if err != nil {
		return "", err
	}
	var p bridge.Packet
	key := fixture.Of("the key", arrow.BinaryTypes.String, "k")
	if err = encode(&p, store, someClock, append([]fixture.Column{key}, columns...)...); err == nil {
		for _, v := range p.Body.(*Push).Streams[0].entries() {
			value = string(v)
		}
	}
	return value, err
}

func TestHashVectors(t *testing.T) {
	for _, c := range readVectors(t).Hash {
		if got := hash([]byte(c.Key)); got != c.Hash {
			t.Errorf("%x: got %d, want %d", c.Key, got, c.Hash)
		}
	}
}

func TestRoutingVectors(t *testing.T) {
	for i, group := range readVectors(t).Routing {
		zones := ""
		for zone, replicas := range group.Zones {
			zones += fmt.Sprintf(`<replication-factor zone-id="%s">%d</replication-factor>`, zone, replicas)
		}
		stores := strings.Replace(
			voldemorttest.Store{Name: "s", Key: voldemorttest.Identity, Value: voldemorttest.Identity, Replicas: group.Replicas}.XML(),
			"<routing>", "<routing-strategy>"+group.Strategy+"</routing-strategy><zone-replication-factor>"+zones+
				"</zone-replication-factor><routing>", 1)
		store := fixture.Must(ParseStore([]byte(group.Cluster), []byte("<stores>"+stores+"</stores>"), "s"))
		for _, c := range group.Cases {
			var nodes, reached []int
			for _, node := range store.ring.appendNodes(nil, &cells{[]byte(c.Key), []int{0, len(c.Key)}}) {
				nodes = append(nodes, store.nodes[node].ID)
			}
			var p bridge.Packet
			fixture.Must(0, encode(&p, store, someClock, binaries("k", c.Key), binaries("v", "")))
			for _, stream := range p.Body.(*Push).Streams {
				if len(stream.Data) > 0 {
					reached = append(reached, stream.Node.ID)
				}
			}
			master := store.ring.master([]byte(c.Key))
			if master != c.Master || !slices.Equal(nodes, c.Nodes) || !slices.Equal(reached, slices.Sorted(slices.Values(c.Nodes))) {
				t.Errorf("cluster %d, key %x: got partition %d, nodes %v and streams for %v; want %d and %v",
					i, c.Key, master, nodes, reached, c.Master, c.Nodes)
			}
		}
	}
}

func binaries(name string, value hexBytes) fixture.Column {
	return fixture.Of(name, arrow.BinaryTypes.Binary, string(value))
}

// typed returns a vector's value as one row. A NULL takes its type from the schema.
func typed(value any, schema jsonType) arrow.Array {
	p, one := arrow.PrimitiveTypes, func(t arrow.DataType, x any) arrow.Array { return fixture.Of("", t, x).Array }
	tags, _ := value.(map[string]any)
	has := func(tag string) bool { return tags[tag] != nil }
	integer := func(tag string, base int) uint64 {
		text, negative := strings.CutPrefix(tags[tag].(string), "-")
		if n := fixture.Must(strconv.ParseUint(text, base, 64)); !negative {
			return n
		}
		return uint64(fixture.Must(strconv.ParseInt("-"+text, base, 64)))
	}
	switch {
	case value == nil:
		return array.MakeArrayOfNull(memory.DefaultAllocator, typeFor(schema), 1)
	case tags == nil:
		return one(arrow.FixedWidthTypes.Boolean, value)
	case has("string"):
		return texts("", tags["string"].(string)).Array
	case has("string_repeat"):
		return texts("", strings.Repeat(tags["string_repeat"].(string), int(tags["count"].(float64)))).Array
	case has("bytes_hex"):
		return binaries("", hexBytes(fixture.Must(hex.DecodeString(tags["bytes_hex"].(string))))).Array
	case has("int"):
		return one(p.Int64, tags["int"])
	case has("epoch_ms"):
		return one(arrow.FixedWidthTypes.Timestamp_ms, int(integer("epoch_ms", 10)))
	case has("float32"):
		b := array.NewFloat32Builder(memory.DefaultAllocator)
		b.Append(math.Float32frombits(uint32(integer("bits_hex", 16))))
		return b.NewArray()
	case has("float64"):
		b := array.NewFloat64Builder(memory.DefaultAllocator)
		b.Append(math.Float64frombits(integer("bits_hex", 16)))
		return b.NewArray()
	}
	var arrays []arrow.Array
	var names []string
	for _, field := range typedFields(tags["object"], schema) {
		arrays, names = append(arrays, field.Array), append(names, field.Name)
	}
	return fixture.Must(array.NewStructArray(arrays, names))
}

func typedFields(object any, schema jsonType) (columns []fixture.Column) {
	for name, value := range object.(map[string]any) {
		inner := jsonType{name: "string"}
		if i := slices.Index(schema.fields, name); i >= 0 {
			inner = schema.inner[i]
		}
		columns = append(columns, fixture.Column{Name: name, Array: typed(value, inner)})
	}
	return columns
}

func typeFor(schema jsonType) arrow.DataType {
	switch schema.name {
	case "", "string", "bytes":
		return arrow.BinaryTypes.String
	case "boolean":
		return arrow.FixedWidthTypes.Boolean
	case "date":
		return arrow.FixedWidthTypes.Date32
	case "list":
		return arrow.ListOf(typeFor(schema.inner[0]))
	case "object":
		var fields []arrow.Field
		for i, name := range schema.fields {
			fields = append(fields, arrow.Field{Name: name, Type: typeFor(schema.inner[i]), Nullable: true})
		}
		return arrow.StructOf(fields...)
	default:
		return arrow.PrimitiveTypes.Int64
	}
}

func texts(name string, values ...string) fixture.Column {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.AppendValues(values, nil)
	return fixture.Column{Name: name, Array: b.NewArray()}
}

func TestSerializerVectors(t *testing.T) {
	for _, group := range readVectors(t).Serializers {
		schema := fixture.Must(storeOf("s", voldemorttest.String, group.XML)).value.schema
		for i, c := range group.Cases {
			forms := [][]fixture.Column{{{Name: "the value", Array: typed(c.Value, schema)}}}
			if tags, _ := c.Value.(map[string]any); tags["object"] != nil {
				forms = append(forms, typedFields(tags["object"], schema))
			}
			for _, columns := range forms {
				got, err := serialize(group.XML, columns...)
				sum := sha256.Sum256([]byte(got))
				switch {
				case c.Rejected != (err != nil):
					t.Errorf("%s, case %d: got %x and %v, want a refusal: %v", group.XML, i, got, err, c.Rejected)
				case c.Hex != nil && got != string(*c.Hex):
					t.Errorf("%s, case %d: got %x, want %x", group.XML, i, got, *c.Hex)
				case c.Hex == nil && !c.Rejected &&
					(len(got) != c.Length || !strings.HasPrefix(got, string(c.First)) || hexBytes(sum[:]) != c.SHA256):
					t.Errorf("%s, case %d: got %d bytes that start with %.8x, want %d bytes with the vector's hash", group.XML, i, len(got), got, c.Length)
				}
			}
		}
	}
}

func (c clockVector) clock(byTime bool) Clock {
	clock := Clock{Time: time.UnixMilli(c.Millis), ByTime: byTime}
	for _, entry := range c.Entries {
		clock.Node, clock.Version = entry.Node, entry.Version
	}
	return clock
}

// isRouted reports whether a stream is one of the routed load's, which the file marks by name.
func (s streamVector) isRouted() bool { return strings.HasPrefix(s.Name, "routed_load_node") }

func TestRoutedLoadVector(t *testing.T) {
	v := readVectors(t)
	if len(v.Load.Rows) == 0 {
		t.Skip("the vectors have no routed load")
	}
	store := fixture.Must(ParseStore([]byte(v.Live.Cluster), []byte(v.Live.Stores), v.Load.Store))
	var keys, values []arrow.Array
	for _, row := range v.Load.Rows {
		keys, values = append(keys, typed(row.Key, store.key.schema)), append(values, typed(row.Value, store.value.schema))
	}
	var p bridge.Packet
	for i := range keys {
		fixture.Must(0, encode(&p, store, v.Load.Clock.clock(false),
			fixture.Column{Name: "the key", Array: keys[i]}, fixture.Column{Name: "the value", Array: values[i]}))
	}
	got, want := map[int]string{}, map[int]string{}
	for _, stream := range p.Body.(*Push).Streams {
		if len(stream.Data) > 0 {
			got[stream.Node.ID] = adminProtocol + string(stream.Data)
		}
	}
	for _, s := range v.Streams {
		if s.isRouted() {
			want[s.Node] = string(s.Client)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestStreamVectors(t *testing.T) {
	for _, s := range readVectors(t).Streams {
		store := fixture.Must(storeOf(s.Store, voldemorttest.Identity, voldemorttest.Identity))
		var p bridge.Packet
		for _, e := range s.Entries {
			columns := fixture.Record(binaries("k", e.Key), binaries("v", e.Value))
			// A vector may have a clock that no Clock can say, or that NewEncoder would refuse.
			encoder := newEncoder(store, fixture.Must(newEntries(store, columns.Schema(), nil)), e.Clock.clock(s.ByTime))
			if len(e.Clock.Entries) != 1 {
				var clock []byte
				for _, entry := range e.Clock.Entries {
					clock = wire.AppendBytes(clock, 1, wire.AppendNumber(wire.AppendNumber(nil, 1, uint64(entry.Node)), 2, uint64(entry.Version)))
				}
				f := &encoder.framer
				clock = wire.AppendBytes(nil, 2, wire.AppendNumber(clock, 2, uint64(e.Clock.Millis)))
				f.tail, f.clock = slices.Concat(clock, f.tail[f.clock:]), len(clock)
			}
			fixture.Must(0, encoder.Encode(&p, fixture.Must(vector.FromRecord(columns))))
		}
		if got := adminProtocol + string(p.Body.(*Push).Streams[0].Data); got != string(s.Client) {
			t.Errorf("%s: got %x, want %x", s.Name, got, s.Client)
		}
	}
}

// A recording is a socket that has a real node's bytes to read.
type recording struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (r *recording) Read(p []byte) (int, error)  { return r.in.Read(p) }
func (r *recording) Write(p []byte) (int, error) { return r.out.Write(p) }
func (r *recording) SetDeadline(time.Time) error { return nil }
func (r *recording) Close() error                { return nil }

func replaying(server hexBytes) (*conn, *recording) {
	r := &recording{in: strings.NewReader(string(server))}
	c := &conn{protocol: adminProtocol, socket: r}
	fixture.Must(0, c.greet())
	return c, r
}

func TestReplyVectors(t *testing.T) {
	v := readVectors(t)
	for _, s := range v.Streams {
		c, _ := replaying(s.Server)
		if _, err := c.call(t.Context(), []byte(s.Client[len(adminProtocol):]), 1); (err != nil) != s.Closed {
			t.Errorf("%s: got %v, want an error: %v", s.Name, err, s.Closed)
		}
	}
	texts := map[string]string{}
	for _, m := range v.Metadata {
		c, r := replaying(m.Server)
		fixture.Must(c.metadata(t.Context(), "server.state"))
		got, err := c.metadata(t.Context(), m.Key)
		if got != m.Value || (err != nil) != (m.Error != "") || errors.Is(err, errNoStore) != (m.Error == "StoreNotFoundException") {
			t.Errorf("%s: got %q and %v, want %q and %q", m.Key, got, err, m.Value, m.Error)
		}
		texts[m.Key] = got
		if r.out.String() != string(m.Client) {
			t.Errorf("%s: sent %x, want %x", m.Key, r.out.String(), m.Client)
		}
	}
	// What a node prints means the same as what it was given.
	for _, definition := range liveConfig(v).Stores {
		name := definition.Name
		want, wantErr := ParseStore([]byte(v.Live.Cluster), []byte(v.Live.Stores), name)
		printed := description{cmp.Or(texts["cluster.xml"], v.Live.Cluster), cmp.Or(texts[name], texts["stores.xml"], v.Live.Stores)}
		if got, err := printed.parse(name); (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
		}
	}
}

func liveConfig(v vectors) (config voldemorttest.Config) {
	var cluster clusterXML
	var stores storesXML
	fixture.Must(0, errors.Join(xml.Unmarshal([]byte(v.Live.Cluster), &cluster), xml.Unmarshal([]byte(v.Live.Stores), &stores)))
	for _, server := range cluster.Servers {
		member := voldemorttest.Member{ID: server.ID, Zone: server.Zone}
		fixture.Must(0, json.Unmarshal([]byte("["+server.Partitions+"]"), &member.Partitions))
		config.Members = append(config.Members, member)
	}
	for _, s := range stores.Stores {
		config.Stores = append(config.Stores, voldemorttest.Store{Name: s.Name, Replicas: s.Replicas})
	}
	return config
}

// converse writes each step to a node, and checks the answer to each and what then remains.
func converse(t *testing.T, name, address string, sent, received []hexBytes) {
	socket := fixture.Must(net.Dial("tcp", address)).(*net.TCPConn)
	defer socket.Close()
	fixture.Must(0, socket.SetDeadline(time.Now().Add(time.Minute)))
	for i, step := range sent {
		fixture.Must(socket.Write([]byte(step)))
		got := make([]byte, len(received[i]))
		if _, err := io.ReadFull(socket, got); err != nil || hexBytes(got) != received[i] {
			t.Errorf("%s, step %d: got %x and %v, want %x", name, i, got, err, received[i])
		}
	}
	_ = socket.CloseWrite()
	if more, _ := io.ReadAll(socket); len(more) > 0 {
		t.Errorf("%s: also got %x", name, more)
	}
}

// The stand-in has to answer and to store as the real nodes did.
func TestStandInVectors(t *testing.T) {
	v := readVectors(t)
	c := voldemorttest.Start(t, liveConfig(v))
	for _, s := range v.Streams {
		store, err := ParseStore([]byte(v.Live.Cluster), []byte(v.Live.Stores), s.Store)
		if s.Closed && !errors.Is(err, errNoStore) { // a vector does not tell its node's state
			c.SetState(s.Node, "OFFLINE_SERVER")
		}
		converse(t, s.Name, c.Address(s.Node), []hexBytes{s.Client[:3], s.Client[3:]}, []hexBytes{s.Server[:2], s.Server[2:]})
		c.SetState(s.Node, "NORMAL_SERVER")
		for _, after := range s.After {
			var got, want []string
			for _, version := range c.Versions(s.Node, s.Store, string(after.Key)) {
				got = append(got, fmt.Sprint(version))
			}
			for _, version := range after.Versions {
				clock := map[int]int64{}
				for _, entry := range version.Clock.Entries {
					clock[entry.Node] = entry.Version
				}
				want = append(want, fmt.Sprint(voldemorttest.Version{Value: string(version.Value), Clock: clock, Millis: version.Clock.Millis}))
			}
			slices.Sort(got)
			if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%s, key %q: got %v, want %v", s.Name, after.Key, got, want)
			}
		}
		isStray := func(e entryVector) bool {
			owners := store.ring.appendNodes(nil, &cells{[]byte(e.Key), []int{0, len(e.Key)}})
			return !slices.ContainsFunc(owners, func(node uint32) bool { return store.nodes[node].ID == s.Node })
		}
		mistakes := c.Mistakes()
		if err == nil && !s.Closed && slices.ContainsFunc(s.Entries, isStray) && mistakes == nil || s.isRouted() && mistakes != nil {
			t.Errorf("%s: the mistakes are %q", s.Name, mistakes)
		}
	}
	for _, probe := range v.Probes {
		var sent, received []hexBytes
		for _, step := range probe.Steps {
			sent, received = append(sent, step.Sent), append(received, step.Received)
		}
		converse(t, probe.Name, c.Address(probe.Node), sent, received)
		lost := probe.Closed
		for _, after := range probe.After {
			if got := len(c.Versions(probe.Node, after.Store, after.Key)); got != after.Versions {
				t.Errorf("%s: key %q has %d versions, want %d", probe.Name, after.Key, got, after.Versions)
			}
			lost = lost || after.Versions == 0
		}
		if c.Mistakes() == nil && lost {
			t.Errorf("%s: no mistake was noted", probe.Name)
		}
	}
}
