package doris_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/doris"
	"github.com/sluice/sluice/vector"
)

func ExampleNewEncoder() {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "region", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "revenue", Type: arrow.PrimitiveTypes.Float64},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"region": "north", "revenue": 10.5}, {"region": null, "revenue": 4.25}]`))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := vector.FromRecord(record)
	if err != nil {
		log.Fatal(err)
	}

	table := []bridge.Column{{Name: "region", Type: "varchar(20)"}, {Name: "revenue", Type: "decimal(12,2)"}}
	encoder, header, err := doris.NewEncoder(schema, table, nil)
	if err != nil {
		log.Fatal(err)
	}
	var packet bridge.Packet
	if err := encoder.Encode(&packet, batch); err != nil {
		log.Fatal(err)
	}
	fmt.Println(header.Get("format"), header.Get("columns"))
	fmt.Print(string(packet.Data))
	// Output:
	// json `region`,`revenue`
	// {"region":"north","revenue":"10.5"}
	// {"region":null,"revenue":"4.25"}
}
