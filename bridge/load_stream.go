package bridge

import (
	"context"
	"errors"
	"math"
)

var errOtherStream = errors.New("a job of this --name has finished, with other rows than these; " +
	"if they are new, give each delivery a --name of its own, or pass --again once; if the table has them, pass --skip-known")

// checkStream reads the rows of a finished job that has no files. Nothing else can tell
// whether they are those that the table has had.
func (l *loader) checkStream(ctx context.Context) (err error) {
	ended := l.job.ended
	if ended == nil {
		return nil
	} else if l.reading, err = l.source.Read(nil); err != nil {
		return err
	}
	f := &feeder{loader: l, schema: l.reading.Rows.Schema(), skip: math.MaxInt64}
	pieces := startRelay(ctx, l.reading.Rows, l.reading.Limits, pieceBytes, func() Encoder { return &copier{fields: f.schema.Fields()} })
	defer pieces.stop()
	for f.at.Row <= ended.Row {
		piece, err := pieces.next()
		if piece != nil {
			err = f.addPiece(ctx, piece)
		}
		if err != nil {
			return err
		} else if piece == nil {
			break
		}
	}
	_, isMarked := l.direct.(Surveyor) // whose marks are in the digest, so that only the count can be compared
	if f.at.Row > 0 && (f.at.Row != ended.Row || f.at.Digest != ended.Digest && !isMarked) {
		return errOtherStream
	}
	return nil
}
