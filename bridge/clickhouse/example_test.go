package clickhouse_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/vector"
)

func ExampleNewEncoder() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "region", Type: arrow.BinaryTypes.String}}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"region": "north"}, {"region": "east"}]`))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := vector.FromRecord(record)
	if err != nil {
		log.Fatal(err)
	}

	encoder, err := clickhouse.NewEncoder(schema, []bridge.Column{{Name: "region", Type: "String"}})
	if err != nil {
		log.Fatal(err)
	}
	var packet bridge.Packet
	if err := encoder.Encode(&packet, batch); err != nil {
		log.Fatal(err)
	}
	var body bytes.Buffer // for INSERT INTO sales (region) FORMAT Native
	if _, err := packet.Body.(io.WriterTo).WriteTo(&body); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", &body)
	// Output: "\x01\x02\x06region\x06String\x05north\x04east"
}
