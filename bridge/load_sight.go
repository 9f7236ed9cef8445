package bridge

import (
	"context"
	"strings"
)

// Sight inspects the table that a source would load, and changes nothing. identity
// differs for another database or table, and for one that was truncated or made anew, as
// far as the target shows that. rows counts up to a limit, and is the limit if the target
// cannot count. A table that is missing or may not be read has none.
func Sight(ctx context.Context, source Source, to Destination, limit int64) (identity string, rows int64, err error) {
	to.DryRun, to.Token, to.Progress, to.Notify = true, "", nil, nil
	l, err := newLoader(source, to)
	if err != nil {
		return "", 0, err
	}
	conn, stamp := new(connection), ""
	defer conn.drop()
	err = l.retry(ctx, conn, func(s Session) (err error) {
		rows = limit
		switch s := s.(type) {
		case Direct:
			standing, err := s.Inspect(ctx)
			stamp = standing.Stamp
			if standing.Empty {
				rows = 0
			}
			return err
		case Ledger:
			if stamp, err = s.Stamp(ctx); err == nil {
				rows, err = s.Count(ctx, limit)
			}
			if err != nil && ctx.Err() == nil && !l.transient(err) {
				rows, err = 0, nil
			}
		}
		return err
	})
	stamp, _, _ = strings.Cut(stamp, "\n") // its parts may come and go
	return hashTexts(l.promise.Address, l.Table, stamp), rows, l.blame(ctx, err)
}
