package openmldb_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/bridge/openmldb"
	"github.com/sluice/sluice/vector"
)

func ExampleEncoder() {
	table := openmldb.Table{
		ID: 7, Partitions: 2,
		Columns: []openmldb.Column{{Name: "card", Type: openmldb.String}, {Name: "at", Type: openmldb.Timestamp}},
		Indexes: []openmldb.Index{{Key: []string{"card"}, Time: "at"}},
	}
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "card", Type: arrow.BinaryTypes.String}, {Name: "at", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"card": "a", "at": 1000}, {"card": "abcdefgh", "at": 2000}, {"card": "abcdef", "at": 3000}]`))
	if err != nil {
		log.Fatal(err)
	}
	batch, err := vector.FromRecord(record)
	if err != nil {
		log.Fatal(err)
	}

	encoder, err := openmldb.NewEncoder(table, schema, openmldb.Options{Workers: 1})
	if err == nil {
		err = encoder.Add(batch)
	}
	if err == nil {
		err = encoder.Finish(context.Background(), func(part *openmldb.Part) error {
			// Here a program calls BulkLoad on the partition's leader, with part.Message
			// and part.Attachment, and waits for the answer.
			fmt.Printf("partition %d, part %d: %d rows, %d entries, eof %t\n", part.Partition, part.ID, part.Rows, part.Entries, part.EOF)
			return nil
		})
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// partition 0, part 0: 1 rows, 0 entries, eof false
	// partition 0, part 1: 0 rows, 1 entries, eof false
	// partition 0, part 2: 0 rows, 0 entries, eof true
	// partition 1, part 0: 2 rows, 0 entries, eof false
	// partition 1, part 1: 0 rows, 2 entries, eof false
	// partition 1, part 2: 0 rows, 0 entries, eof true
}
