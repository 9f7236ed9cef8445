package sluice_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// A stock stands for the client of a key-value store, which has no transactions.
type stock map[string]int

// Promise says that an entry may be sent twice, so the loader settles any doubt that way.
func (stock) Promise() bridge.Promise {
	return bridge.Promise{Address: "stock", Writers: 1, Idempotent: true}
}

func (s stock) Connect(_ context.Context, request bridge.Request) (bridge.Session, error) {
	if request.Mode != bridge.Upsert || len(request.Key) != 1 || request.Schema.Field(request.Key[0]).Name != "item" {
		return nil, errors.New("the stock takes only upserts by item")
	}
	return &stockSession{stock: s, request: request}, nil
}

// A stockSession is a [bridge.Direct], for which the loader keeps the progress.
type stockSession struct {
	bridge.NoTransactions
	stock   stock
	request bridge.Request
}

type stockEntry struct {
	Item string
	Qty  int
}

func (*stockSession) Columns(context.Context) ([]bridge.Column, error) {
	return []bridge.Column{{Name: "item", Type: "text"}, {Name: "qty", Type: "integer"}}, nil
}

func (s *stockSession) Bind(context.Context, []bridge.Column) (func() bridge.Encoder, error) {
	return bridge.RowEncoders[stockEntry](s.request.Schema)
}

func (s *stockSession) Send(_ context.Context, p *bridge.Packet) (rows int64, err error) {
	for _, entry := range *p.Body.(*[]stockEntry) {
		if entry.Qty < 0 {
			return rows, &bridge.RowError{Row: rows + 1, Err: errors.New("the store refuses a negative quantity")}
		}
		s.stock[entry.Item] = entry.Qty
		rows++
	}
	return rows, nil
}

func (s *stockSession) Inspect(context.Context) (bridge.Standing, error) {
	return bridge.Standing{Empty: len(s.stock) == 0}, nil
}

func (*stockSession) Join(context.Context, bridge.Job) error { return nil }

func (*stockSession) Close() {}

// A target of one's own gets resuming, pacing and a file of bad rows from the loader.
func Example_ownTarget() {
	folder, err := os.MkdirTemp("", "sluice")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "moves.csv")
	if err := os.WriteFile(path, []byte("item,change\nbolt,7\nnut,-2\nbolt,5\nwasher,30\n"), 0o600); err != nil {
		panic(err)
	}

	store := stock{}
	to := sluice.Destination{
		Target: store, Table: "stock", Mode: bridge.Upsert, Key: []string{"item"},
		ProgressDir: folder, MaxRejects: 10, Rejects: filepath.Join(folder, "rejects.jsonl"),
	}
	report, err := sluice.Load(context.Background(), "SELECT item, sum(change) AS qty FROM ? GROUP BY item", to, sluice.Params(path))
	if err != nil {
		panic(err)
	}
	fmt.Println(report.RowsLoaded, "loaded,", report.RowsRejected, "rejected:", store)
	// Output:
	// 2 loaded, 1 rejected: map[bolt:12 washer:30]
}
