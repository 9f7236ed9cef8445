package bridge

import (
	"context"
	"math"

	"github.com/sluice/sluice/internal/wording"
)

var errOtherStream = wording.New("a job of this --name has finished, with other rows than these; " +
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
	b := &batcher{loader: l, schema: l.reading.Rows.Schema(), skip: math.MaxInt64}
	copies := startExchange(ctx, l.reading.Rows, l.reading.Limits, copyBytes, func() Encoder { return &copier{fields: b.schema.Fields()} })
	defer copies.stop()
	for b.at.Row <= ended.Row {
		copied, err := copies.next()
		if copied != nil {
			err = b.addCopy(ctx, copied)
		}
		if err != nil {
			return err
		} else if copied == nil {
			break
		}
	}
	_, isMarked := l.direct.(Surveyor) // whose marks are in the digest, so that only the count can be compared
	if b.at.Row > 0 && (b.at.Row != ended.Row || b.at.Digest != ended.Digest && !isMarked) {
		return errOtherStream
	}
	return nil
}
