package expr_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// The moments wander across 1970, at times in order and at times far apart.
func TestStrftimeOfManyBatches(t *testing.T) {
	for ours, theirs := range map[string]string{
		"%Y-%m": "2006-01", "%a %d": "Mon 02", "%d %p": "02 PM", "%H:%M": "15:04", "%S": "05", "%S.%g": "05.000",
	} {
		r, now, coded := rand.New(rand.NewPCG(1, 2)), -40*time.Hour.Microseconds(), 0
		var buffer vector.Buffer
		input := new(table).add("ts", buffer.Flat(&arrow.TimestampType{Unit: arrow.Microsecond}, 1000))
		e := expr.NewEvaluator(input.bind("strftime(ts, '" + ours + "')"))
		for batch := range 60 {
			spread := []time.Duration{time.Second, time.Minute, 50 * time.Hour, 100_000 * time.Hour}[batch/3%4].Microseconds()
			now += r.Int64N(3 * time.Hour.Microseconds() * int64(batch%3/2+1) / 2)
			ticks, valid, want := vector.Values[int64](input.Columns[0]), buffer.Validity(), make([]string, input.Len)
			clear(valid)
			for row := range ticks {
				ticks[row], want[row] = int64(r.Uint64()), "NULL"
				if r.IntN(9) > 0 {
					ticks[row] = now - r.Int64N(spread)
					want[row] = time.UnixMicro(ticks[row]).UTC().Format(theirs)
					valid.Set(row)
				}
			}
			if batch%7 == 6 {
				ticks[5], want[5] = format.InfiniteTimestamp, "infinity"
				valid.Set(5)
			}
			requireRows(t, e, &input.Batch, ours, want...)
			if must(e.Eval(&input.Batch)).Columns[0].Dict != nil {
				coded++
			}
		}
		if (coded > 0) == (ours == "%S.%g") {
			t.Errorf("%s: %d batches have a dictionary", ours, coded)
		}
	}
}
