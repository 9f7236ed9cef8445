package voldemort_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/voldemort"
	"github.com/sluice/sluice/vector"
)

const cluster = `<cluster>
  <server><id>0</id><host>north</host><socket-port>6666</socket-port><partitions>0, 1</partitions></server>
  <server><id>1</id><host>south</host><socket-port>6666</socket-port><partitions>2, 3</partitions></server>
</cluster>`

const stores = `<stores><store>
  <name>words</name><persistence>bdb</persistence><replication-factor>1</replication-factor>
  <key-serializer><type>string</type></key-serializer>
  <value-serializer><type>json</type><schema-info>"int32"</schema-info></value-serializer>
</store></stores>`

func ExampleNewEncoder() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "word", Type: arrow.BinaryTypes.String}, {Name: "n", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	lines := `{"word": "and", "n": 3680} {"word": "the", "n": 475} {"word": "not", "n": 12}`
	rows := vector.FromReader(array.NewJSONReader(strings.NewReader(lines), schema, array.WithChunk(-1)))

	store, err := voldemort.ParseStore([]byte(cluster), []byte(stores), "words")
	if err != nil {
		log.Fatal(err)
	}
	encoder, err := voldemort.NewEncoder(store, schema, nil, voldemort.Clock{Node: 100, Version: 1, Time: time.Now()})
	if err != nil {
		log.Fatal(err)
	}
	var packet bridge.Packet
	err = vector.Drain(context.Background(), rows, func(batch *vector.Batch) error { return encoder.Encode(&packet, batch) })
	if err != nil {
		log.Fatal(err)
	}
	for _, stream := range packet.Body.(*voldemort.Push).Streams {
		fmt.Println(len(stream.Data), "bytes for", stream.Node)
	}
	// Output:
	// 50 bytes for node 0 at north:6667
	// 92 bytes for node 1 at south:6667
}
