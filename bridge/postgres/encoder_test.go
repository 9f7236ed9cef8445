package postgres_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleNewEncoder() {
	record := fixture.Record(fixture.Of("qty", arrow.PrimitiveTypes.Int64, 7, nil))
	encoder, _, err := postgres.NewEncoder(record.Schema(), []bridge.Column{{Name: "qty", Type: "smallint"}})
	if err != nil {
		panic(err)
	}
	batch, err := vector.FromRecord(record)
	if err != nil {
		panic(err)
	}
	var packet bridge.Packet
	err = encoder.Encode(&packet, batch)
	fmt.Printf("%d rows: %x, %v", packet.Rows, packet.Data[19:], err) // after the header
	// Output: 2 rows: 00010000000200070001ffffffffffff, <nil>
}

func TestPacketsKeepToTheirLimit(t *testing.T) {
	const frame, row = 21, 14
	s := fixture.Counting(10)
	encoder := newEncoder(s.Schema())
	for limit, want := range map[int]int{1: 1, frame + 3*row - 1: 2, frame + 3*row: 3, frame + 12*row: 12, 0: 20} {
		p := bridge.Packet{Limit: limit}
		for range 2 {
			fixture.Must(0, encoder.Encode(&p, s.Parts[0][0]))
		}
		if p.Rows != want || p.Size() != frame+want*row {
			t.Errorf("limit %d: got %d rows in %d bytes, want %d rows", limit, p.Rows, p.Size(), want)
		}
	}
}

func TestEncoderAllocatesNothing(t *testing.T) {
	for _, s := range []*fixture.Batches{fixture.Sales(1, 1), fixture.Repeat(1, 1, fixture.EveryType()...)} {
		encoder, p := newEncoder(s.Schema()), new(bridge.Packet)
		if n := testing.AllocsPerRun(5, func() {
			p.Reset()
			fixture.Must(0, encoder.Encode(p, s.Parts[0][0]))
		}); n != 0 {
			t.Errorf("%v allocations a batch", n)
		}
	}
}

func TestNoPasswordInErrors(t *testing.T) {
	listener := fixture.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := listener.Addr().String()
	for _, url := range []string{
		"postgres://u:hush@HOST/db?sslmode=wrong",
		"postgres://u:hush%zz@HOST/db",
		"postgres://u:a@hush@HOST/db",
		"postgres://u:1/hush@HOST/db",
		"postgres://u:1?hush@HOST/db",
		"postgres://u:1#hush@HOST/db",
		"postgres://u@HOST/db?password=hush&sslmode=wrong",
		"postgres://u@HOST/db?password=hush%zz",
		"postgres://u@HOST/db?sslmode=wrong&password=a&hush",
		"postgres://u:hush/db",
		"postgres://u:hush",
		"password=hush",
	} {
		_, err := postgres.New(strings.Replace(url, "HOST", host, 1))
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got error %v, want one without the password", url, err)
		}
	}
	target := fixture.Must(postgres.New("postgres://u:hush@" + host + "/db"))
	_, err := bridge.Load(t.Context(), bridge.FromStream(fixture.Counting(1), bridge.Limits{}), bridge.Destination{Target: target, Table: "t"})
	if err == nil || strings.Contains(fmt.Sprintf("%+v", err), "hush") {
		t.Errorf("got error %v, want one without the password", err)
	}
}

func BenchmarkEncode(b *testing.B) {
	s := fixture.Sales(1, 1)
	encoder, p := newEncoder(s.Schema()), new(bridge.Packet)
	for b.Loop() {
		p.Reset()
		fixture.Must(0, encoder.Encode(p, s.Parts[0][0]))
	}
	b.SetBytes(int64(p.Size()))
	b.ReportMetric(float64(b.N*p.Rows)/b.Elapsed().Seconds(), "rows/s")
}

func newEncoder(schema *arrow.Schema) bridge.Encoder {
	encoder, _, err := postgres.NewEncoder(schema, nil)
	return fixture.Must(encoder, err)
}
