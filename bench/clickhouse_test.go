package bench

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/internal/testserver/clickhousetest"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// BenchmarkClickHouse takes the taxi trips from Parquet to Native blocks, which go nowhere:
// by the encoder alone on every core, and by a dry run, which also keeps the rows in order.
// The load sends them over loopback to a stand-in, which shares the cores.
func BenchmarkClickHouse(b *testing.B) {
	query := tripQuery(b)
	columns := []bridge.Column{
		{Name: "id", Type: "String"}, {Name: "vendor_id", Type: "UInt8"},
		{Name: "pickup_datetime", Type: "DateTime"}, {Name: "dropoff_datetime", Type: "DateTime"}, {Name: "passenger_count", Type: "UInt8"},
		{Name: "pickup_longitude", Type: "Float64"}, {Name: "pickup_latitude", Type: "Float64"},
		{Name: "dropoff_longitude", Type: "Float64"}, {Name: "dropoff_latitude", Type: "Float64"},
		{Name: "store_and_fwd_flag", Type: "LowCardinality(String)"}, {Name: "trip_duration", Type: "Nullable(Int32)"},
	}
	b.Run("blocks", func(b *testing.B) { perSecond(b, func() int64 { return tripBlocks(b, query, columns) }) })

	var definitions []string
	for _, c := range columns {
		definitions = append(definitions, c.Name+" "+c.Type)
	}
	target, err := clickhouse.New(clickhousetest.StartStandIn(b, "MergeTree", definitions...).URL())
	must(b, err)
	for _, name := range []string{"dry-run", "load"} {
		b.Run(name, func(b *testing.B) {
			perSecond(b, func() int64 {
				report, err := sluice.Load(b.Context(), query, sluice.Destination{Target: target, Table: "t", NoProgress: true, DryRun: name != "load"})
				must(b, err)
				return report.RowsLoaded
			})
		})
	}
}

func tripBlocks(b *testing.B, query string, columns []bridge.Column) int64 {
	const blockRows = 100_000
	result := prepare(b, query)
	defer result.Close()
	stream, err := result.Stream()
	must(b, err)
	encoder, err := clickhouse.NewEncoder(result.Schema(), columns)
	must(b, err)
	var rows atomic.Int64
	must(b, work.Run(b.Context(), runtime.GOMAXPROCS(0), func(ctx context.Context, _ int) error {
		var p bridge.Packet
		flush := func() {
			if p.Rows > 0 {
				_, _ = p.Body.(io.WriterTo).WriteTo(io.Discard)
				rows.Add(int64(p.Rows))
				p.Reset()
			}
		}
		defer flush()
		return vector.Drain(ctx, stream, func(batch *vector.Batch) error {
			if p.Rows >= blockRows {
				flush()
			}
			return encoder.Encode(&p, batch)
		})
	}))
	return rows.Load()
}
