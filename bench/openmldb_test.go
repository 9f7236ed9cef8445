package bench

import (
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bridge/openmldb"
	"github.com/sluice/sluice/internal/testserver/openmldbtest"
	"github.com/sluice/sluice/vector"
)

var tripsFile = flag.String("trips", "", "a Parquet file of taxi trips, in place of generated ones")

var tripColumns = []openmldb.Column{
	{Name: "id", Type: openmldb.String},
	{Name: "vendor_id", Type: openmldb.Int},
	{Name: "pickup_datetime", Type: openmldb.Timestamp},
	{Name: "dropoff_datetime", Type: openmldb.Timestamp},
	{Name: "passenger_count", Type: openmldb.Int},
	{Name: "pickup_longitude", Type: openmldb.Double},
	{Name: "pickup_latitude", Type: openmldb.Double},
	{Name: "dropoff_longitude", Type: openmldb.Double},
	{Name: "dropoff_latitude", Type: openmldb.Double},
	{Name: "store_and_fwd_flag", Type: openmldb.String},
	{Name: "trip_duration", Type: openmldb.Int},
}

const tripPartitions = 8

// BenchmarkOpenMLDB takes the taxi trips from Parquet to a table of 8 partitions and one
// index. Packets are all data, index and eof parts, which go nowhere: by id each row has
// a key of its own, and by vendor_id there are two in all. The loads go over loopback to
// the strict stand-in, which shares the cores. Put gets fewer rows, to end in seconds.
func BenchmarkOpenMLDB(b *testing.B) {
	query := tripQuery(b)
	for _, key := range []string{"id", "passenger_count", "vendor_id"} {
		b.Run("packets/key="+key, func(b *testing.B) { perSecond(b, func() int64 { return tripPackets(b, query, key) }) })
	}
	var putRate float64
	b.Run("load/method=put", func(b *testing.B) { putRate = loadTrips(b, query+" LIMIT 100000", "put") })
	b.Run("load/method=bulk", func(b *testing.B) {
		if rate := loadTrips(b, query, "bulk"); putRate > 0 {
			b.ReportMetric(rate/putRate, "x-put")
		}
	})
}

func tripQuery(b *testing.B) string {
	path := *tripsFile
	if path == "" {
		path = filepath.Join(b.TempDir(), "trips.parquet")
		must(b, dataset.Trips(path, dataset.TripRows, 1))
	}
	return "SELECT * " + dataset.From(path)
}

func perSecond(b *testing.B, run func() (rows int64)) float64 {
	b.ReportAllocs()
	var rows int64
	for b.Loop() {
		rows += run()
	}
	rate := float64(rows) / b.Elapsed().Seconds()
	b.ReportMetric(rate, "rows/s")
	return rate
}

func tripPackets(b *testing.B, query, key string) (rows int64) {
	result := prepare(b, query)
	defer result.Close()
	table := openmldb.Table{Partitions: tripPartitions, Columns: tripColumns, Indexes: []openmldb.Index{{Key: []string{key}, Time: "pickup_datetime"}}}
	encoder, err := openmldb.NewEncoder(table, result.Schema(), openmldb.Options{})
	must(b, err)
	records, err := result.Records(b.Context())
	must(b, err)
	defer records.Release()
	for records.Next() {
		batch, err := vector.FromRecord(records.Record())
		must(b, err)
		must(b, encoder.Add(batch))
		rows += int64(batch.Len)
	}
	must(b, records.Err())
	var sent, indexed atomic.Int64
	must(b, encoder.Finish(b.Context(), func(part *openmldb.Part) error {
		sent.Add(int64(part.Rows))
		indexed.Add(int64(part.Entries))
		return nil
	}))
	if sent.Load() != rows || indexed.Load() != rows {
		b.Fatalf("of %d rows, %d are in data parts and %d in index parts", rows, sent.Load(), indexed.Load())
	}
	return rows
}

func loadTrips(b *testing.B, query, method string) (rate float64) {
	table := openmldbtest.Table{
		Database: "taxi", Name: "trips", Partitions: tripPartitions, Indexes: []openmldbtest.Index{{Key: []string{"id"}, Time: "pickup_datetime"}},
	}
	for _, c := range tripColumns {
		table.Columns = append(table.Columns, openmldbtest.Column{Name: c.Name, Type: c.Type.String()})
	}
	cluster := openmldbtest.Start(b, openmldbtest.Options{}, table)
	target, err := openmldb.New(fmt.Sprintf("openmldb://%s/taxi?method=%s", cluster.NameServer, method))
	must(b, err)
	var loaded int64
	rate = perSecond(b, func() int64 {
		b.StopTimer()
		cluster.Create(table)
		runtime.GC() // of the stand-in's last table
		to := sluice.Destination{Target: target, Table: "trips", ProgressDir: b.TempDir()}
		b.StartTimer()
		report, err := sluice.Load(b.Context(), query, to)
		must(b, err)
		loaded = report.RowsLoaded
		return loaded
	})
	must(b, cluster.Check(table.ID))
	for _, partition := range cluster.Contents(table.ID) {
		loaded -= int64(len(partition.Entries))
	}
	if loaded != 0 {
		b.Fatalf("the table lacks %d rows", loaded)
	}
	return rate
}
