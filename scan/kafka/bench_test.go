package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/testserver/kafkatest"
)

// BenchmarkGrouping times whole queries, from connecting on. The stand-in broker shares the machine's cores.
func BenchmarkGrouping(b *testing.B) {
	const records, partitions = 1_000_000, 4
	schema := record(`id "long"`, `region "string"`, `qty "int"`, `price "double"`)
	parsed := avro.MustParse(schema)
	for _, kind := range []string{"JSON", "Avro"} {
		b.Run(kind, func(b *testing.B) {
			c := kafkatest.Start(b, partitions)
			path := withRegistry(b, c, serveSchemas(object{"1": schema}))
			c.Client = c.NewClient(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(64<<10))
			for id := range records {
				region, qty, price := fmt.Sprint("region-", id%20), id%7, float64(id%10_000)/100
				value := fmt.Appendf(nil, `{"id":%d,"region":%q,"qty":%d,"price":%.2f}`, id, region, qty, price)
				if kind == "Avro" {
					value = framed(1, must(parsed.Encode(object{"id": id, "region": region, "qty": qty, "price": price})))
				}
				c.Client.Produce(b.Context(), &kgo.Record{Partition: int32(id % partitions), Key: fmt.Append(nil, id), Value: value}, nil)
			}
			c.Must(c.Client.Flush(b.Context()))
			for b.Loop() {
				want(b, answer(b, path, "SELECT sum(n), count(total) FROM "+
					"(SELECT region, count(*) AS n, sum(qty * price) AS total FROM topic GROUP BY region)"), "1000000,20")
			}
			b.ReportMetric(float64(records*b.N)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
