package sluice_test

import (
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

var errOwn = errors.New("the caller's own error")

func isA[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

func TestErrorsCanBeToldApart(t *testing.T) {
	files := sluice.FS(fstest.MapFS{"n.csv": {Data: []byte("n,m\n9223372036854775807,\n1,1\n")}, "cut.parquet": {Data: []byte("PAR1 and no more")}})
	for query, checks := range map[string][]func(error) bool{
		"SELECT n FROM":                              {isA[*expr.Error]},
		"SELECT x AS n FROM 'n.csv'":                 {isA[*expr.Error]},
		"SELECT n FROM 'missing'":                    {isA[*scan.Error], is(fs.ErrNotExist)},
		"SELECT n FROM 'cut.parquet'":                {isA[*scan.Error], is(scan.ErrTruncated)},
		"SELECT n FROM '-'":                          {isA[*scan.Error], is(errOwn)},
		"SELECT n + 1 AS n FROM 'n.csv'":             {isA[*expr.DataError]},
		"SELECT 1 AS n FROM 'n.csv' WHERE n + 1 > 0": {isA[*expr.DataError]},
		"SELECT sum(n) AS n FROM 'n.csv'":            {is(agg.ErrOverflow)},
		"SELECT m AS n FROM 'n.csv'":                 {isA[*bridge.RowError]},
	} {
		result, err := sluice.Query(t.Context(), query, files, sluice.Stdin(iotest.ErrReader(errOwn)))
		if err == nil {
			for _, err = range sluice.Rows[struct{ N int64 }](t.Context(), result) { //nolint:revive // an error comes last
			}
			_ = result.Close()
		}
		for i, check := range checks {
			if !check(err) {
				t.Errorf("%s: check %d fails for %v, a %[3]T", query, i, err)
			}
		}
	}
}
