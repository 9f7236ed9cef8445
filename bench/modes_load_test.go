package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/ncruces/go-sqlite3"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/sqlite"
)

// TestRandomLoads stops a load several times, and compares its table with one that got
// the plain answer in one go. Both put aside the values that SQLite cannot hold, such as NaN.
func TestRandomLoads(t *testing.T) { tryRandomQueries(t, 8, (*trial).resumed) }

func (tr *trial) resumed() (rows int, _ error) {
	result, err := sluice.Query(tr.Context(), tr.query.Text, sluice.Params(tr.query.Params...))
	if err != nil {
		return 0, tr.agree(err, err)
	}
	defer result.Close()
	schema := result.Schema()
	whole, err := tr.loadWhole(result)
	if err != nil {
		return 0, tr.agree(err, err)
	}
	if !result.Schema().Equal(schema) {
		return 0, fmt.Errorf("after a load, got %v, want %v", result.Schema(), schema)
	}
	last, err := tr.loadInSteps(whole.JobLoaded + whole.JobRejected)
	if err := tr.agree(err, nil); err != nil {
		return 0, err
	}
	if tr.query.MaySkipErrors && tr.expressionFailed() {
		return 0, errNoAnswer
	}
	got, gotErr := tr.readTable("steps", schema)
	want, wantErr := tr.readTable("whole", schema)
	if err := errors.Join(gotErr, wantErr); err != nil {
		return 0, err
	}
	if last.JobLoaded != whole.JobLoaded || last.JobRejected != whole.JobRejected {
		return 0, fmt.Errorf("got %d rows loaded and %d rejected, want %d and %d",
			last.JobLoaded, last.JobRejected, whole.JobLoaded, whole.JobRejected)
	}
	return len(want.Rows), answer.Compare(got, want, tr.query.Freedom)
}

// expressionFailed reports whether the load in steps put a row aside before it had its values.
func (tr *trial) expressionFailed() bool {
	rejects, _ := os.ReadFile(tr.destination("steps").Rejects) // which is missing if there are none
	return bytes.Contains(rejects, []byte(`,"text":"`))
}

// destination returns a table in a database of its own.
func (tr *trial) destination(name string) sluice.Destination {
	path := filepath.Join(tr.scratch, name)
	target, err := sqlite.New(path)
	if err != nil {
		tr.Fatal(err)
	}
	return sluice.Destination{Target: target, Table: "t", Create: true, MaxRejects: math.MaxInt32, Rejects: path + ".jsonl"}
}

// loadWhole loads the plain answer, so that the planner does not know of a load. If
// expressions fail on some rows, it takes those that an unbroken load gives instead.
func (tr *trial) loadWhole(result *sluice.Result) (bridge.Report, error) {
	to := tr.destination("whole")
	_, err := tr.plain()
	if answer.IsDataError(err) && !tr.query.MaySkipErrors {
		return result.Load(tr.Context(), to)
	} else if err != nil {
		return bridge.Report{}, err
	}
	stream, err := result.Stream()
	if err != nil {
		return bridge.Report{}, err
	}
	return bridge.Load(tr.Context(), bridge.FromStream(stream, bridge.Limits{Workers: 1}), to)
}

// loadInSteps has a few runs end at a limit, or be cancelled just after a commit, and then
// lets one finish. A further run must load nothing.
func (tr *trial) loadInSteps(rows int64) (report bridge.Report, err error) {
	to := tr.destination("steps")
	to.Mode = oneOf(tr, bridge.Append, bridge.Append, bridge.Replace)
	for stops := 1 + tr.IntN(4); !report.Complete; stops-- {
		run := to
		run.Token = oneOf(tr, "", report.Token)
		run.Connections = tr.IntN(4)
		ctx, cancel := context.WithCancel(tr.Context())
		switch {
		case stops <= 0:
		case tr.IntN(2) == 0:
			run.Limit = 1 + tr.Int64N(1+rows/2)
		default:
			run.PacketBytes = 1 + tr.IntN(1+int(rows)*4)
			run.Progress = func(bridge.Report) { cancel() }
		}
		report, err = sluice.Load(ctx, tr.query.Text, run, tr.options()...)
		cancel()
		if err != nil && (run.Progress == nil || !errors.Is(err, context.Canceled)) {
			return report, err
		} else if stops <= 0 && !report.Complete {
			return report, fmt.Errorf("got %+v from a run that nothing stopped, want it complete", report)
		}
	}
	if to.Mode == bridge.Append {
		again, err := sluice.Load(tr.Context(), tr.query.Text, to, tr.options()...)
		if err != nil || again.RowsLoaded != 0 {
			return report, errors.Join(fmt.Errorf("got %d rows from a further run, want none", again.RowsLoaded), err)
		}
	}
	return report, nil
}

// readTable gives floats as such, so that they may differ by rounding, and all else as
// text that has SQLite's storage class.
func (tr *trial) readTable(name string, schema *arrow.Schema) (*answer.Answer, error) {
	db, err := sqlite3.OpenFlags(filepath.Join(tr.scratch, name), sqlite3.OPEN_READONLY)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, _, err := db.Prepare("SELECT * FROM t ORDER BY rowid")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if rows.ColumnCount() != schema.NumFields() {
		return nil, fmt.Errorf("%s: got a table of %d columns, want %v", name, rows.ColumnCount(), schema)
	}
	a := new(answer.Answer)
	for c, field := range schema.Fields() {
		a.Names = append(a.Names, rows.ColumnName(c))
		a.Types = append(a.Types, rowwise.TypeOf(field.Type))
	}
	for rows.Step() {
		row := make([]rowwise.Value, len(a.Types))
		for c := range row {
			switch class := rows.ColumnType(c); {
			case class == sqlite3.NULL:
				row[c] = rowwise.ValueOf(nil)
			case a.Types[c].IsFloat():
				row[c] = rowwise.ValueOf(rows.ColumnFloat(c))
			default:
				row[c] = rowwise.ValueOf([]byte(class.String() + " " + rows.ColumnText(c)))
			}
		}
		a.Rows = append(a.Rows, row)
	}
	return a, rows.Err()
}
