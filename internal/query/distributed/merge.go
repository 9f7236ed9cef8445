package distributed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/vector"
)

// Division is one share of a plan's result.
type Division struct {
	Query  *query.Query
	of     *Plan
	number int
}

// Merge returns the rows of a division, given its pieces.
func (p *Plan) Merge(ctx context.Context, division int, pieces []Piece, blame Blame, s query.Settings) (*Division, error) {
	if division < 0 || division >= p.Divisions() {
		return nil, fmt.Errorf("the plan has divisions 0 to %d, not %d", p.Divisions()-1, division)
	}
	known, err := p.collect(ctx, division, pieces, blame)
	if err != nil {
		return nil, err
	}
	from, to := p.firstSplit(division), p.firstSplit(division+1)
	var rewrite query.Rewrite
	if p.Shuffles() {
		from, rewrite = to, knownPieces{known, blame}.aboveExchange
	}
	q, err := p.open(ctx, from, to, rewrite, s)
	if err != nil {
		return nil, err
	}
	return &Division{q, p, division}, nil
}

// Of returns the division's plan, and its number in that.
func (d *Division) Of() (*Plan, int) { return d.of, d.number }

// Outline prepares the query over no split, for its columns and its paths.
func (p *Plan) Outline(ctx context.Context, s query.Settings) (*query.Query, error) {
	return p.open(ctx, 0, 0, func(tree logical.Node) logical.Node { return tree }, s)
}

// ID is a hash of the plan.
func (p *Plan) ID() string { return p.id }

// A knownPiece is one whose head has been read.
type knownPiece struct {
	Piece
	pieceHead
}

type knownPieces struct {
	list  []knownPiece
	blame Blame
}

// collect checks that some pieces are all that a division has, and orders them.
func (p *Plan) collect(ctx context.Context, division int, pieces []Piece, blame Blame) (known []knownPiece, _ error) {
	reader := pieceReader{blame: blame}
	defer reader.close()
	for _, piece := range pieces {
		head, err := reader.open(piece)
		switch {
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(ctx.Err(), err)
		case head.Plan != p.id:
			return nil, blame(piece.Name, errors.New("is of another plan"))
		case head.Division != division:
			return nil, blame(piece.Name, fmt.Errorf("is of division %d, not %d", head.Division, division))
		}
		known = append(known, knownPiece{piece, head})
	}
	slices.SortStableFunc(known, func(a, b knownPiece) int { return a.From - b.From })
	next, missingTo := 0, p.Splits()
	for i, piece := range known {
		if piece.From < next {
			return nil, blame(piece.Name, fmt.Errorf("has %s a second time, after %s",
				nameSplits(piece.From, min(piece.To, next)), known[i-1].Name))
		} else if piece.From > next {
			missingTo = piece.From
			break
		}
		next = piece.To
	}
	if next < missingTo && (p.Shuffles() || len(known) > 0) {
		return nil, blame("of "+nameSplits(next, missingTo), fmt.Errorf("is missing from division %d", division))
	}
	return known, nil
}

func nameSplits(from, to int) string {
	if to == from+1 {
		return fmt.Sprint("split ", from)
	}
	return fmt.Sprintf("splits %d-%d", from, to-1)
}

// A pieceStream is one table of partial states, with a part for each piece.
type pieceStream struct {
	pieces  knownPieces
	states  string
	table   int
	schema  *arrow.Schema
	claimed atomic.Int64
}

func (s *pieceStream) Schema() *arrow.Schema { return s.schema }

func (s *pieceStream) Open() vector.Cursor {
	c := &pieceCursor{pieceStream: s, reader: pieceReader{blame: s.pieces.blame}}
	for _, field := range s.schema.Fields() {
		c.types = append(c.types, vector.ValueType(field.Type))
	}
	return c
}

type pieceCursor struct {
	*pieceStream
	types   []arrow.DataType
	reader  pieceReader
	decoder block.Decoder
}

func (c *pieceCursor) Claim(context.Context) (part int, ok bool, err error) {
	part = int(c.claimed.Add(1) - 1)
	if part >= len(c.pieces.list) {
		return 0, false, nil
	}
	piece := c.pieces.list[part]
	switch head, err := c.reader.open(piece.Piece); {
	case err != nil:
		return 0, false, err
	case head != piece.pieceHead:
		return 0, false, c.pieces.blame(piece.Name, errors.New("has changed during the merge"))
	case head.States != c.states:
		return 0, false, c.pieces.blame(piece.Name, errors.New("is from a release of sluice that has other states for this query"))
	default:
		return part, true, nil
	}
}

func (c *pieceCursor) Next(context.Context) (*vector.Batch, error) {
	data, err := c.reader.next(c.table)
	if data == nil {
		return nil, err
	}
	batch, err := c.decoder.Decode(data, c.types)
	if err != nil {
		return nil, c.reader.fault(err)
	}
	return batch, nil
}

func (c *pieceCursor) Close() { c.reader.close() }
