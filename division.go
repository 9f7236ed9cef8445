package sluice

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/distributed"
)

// Division is a shuffle partition: one share of a plan's result.
type Division struct {
	*Result
	division *distributed.Division
}

// Merge returns the rows of a division, which the caller closes. It takes that division's
// pieces, in any order, from tasks that together have read each split once. A piece that
// does not belong or is not whole is a [*PieceError], which comes before any row.
//
// The options are as for [Plan.Partial].
func (p *Plan) Merge(ctx context.Context, division int, pieces []Piece, options ...Option) (*Division, error) {
	var own []distributed.Piece
	for _, piece := range pieces {
		own = append(own, distributed.Piece(piece))
	}
	blame := func(name string, err error) error { return &PieceError{name, err} }
	d, err := p.plan.Merge(ctx, division, own, blame, settingsOf(options).Settings)
	if err != nil {
		return nil, err
	}
	return &Division{&Result{query: d.Query}, d}, nil
}

// Load puts the division's rows into a table exactly once, however often and wherever it
// runs. It takes the destination that [Plan.Prepare] had.
func (d *Division) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	return d.division.Load(ctx, to)
}

// Piece is a shuffle file: what [Plan.Partial] wrote for one division.
type Piece struct {
	Name string // for messages
	// Open reads the piece from its start. It is called more than once.
	Open func() (io.ReadCloser, error)
}

// PieceFile returns the piece in a local file.
func PieceFile(path string) Piece {
	return Piece{path, func() (io.ReadCloser, error) { return os.Open(path) }}
}

// PieceError is a fault in a piece. Running its task again may mend it.
type PieceError struct {
	Name string
	Err  error
}

func (e *PieceError) Error() string { return fmt.Sprintf("piece %s %v", e.Name, e.Err) }

func (e *PieceError) Unwrap() error { return e.Err }
