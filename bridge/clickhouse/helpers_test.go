package clickhouse_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/clickhousetest"
	"github.com/sluice/sluice/vector"
)

const keepsTokens = " SETTINGS non_replicated_deduplication_window = 100"

// A job loads table t, in packets of about a thousand numbers.
type job struct {
	*testing.T
	bridge.Destination
}

func newJob(t *testing.T, address string) *job {
	target := fixture.Must(clickhouse.New(address))
	return &job{t, bridge.Destination{Target: target, Table: "t", Name: "job", ProgressDir: t.TempDir(), PacketBytes: 8 * 1000}}
}

func (j *job) load(rows vector.Stream) (bridge.Report, error) {
	report, err := bridge.Load(j.Context(), bridge.FromStream(rows, bridge.Limits{}), j.Destination)
	if err != nil && strings.Contains(err.Error()+report.Token+report.Notices, clickhousetest.Password) {
		j.Errorf("the password is in %v", err)
	}
	return report, err
}

func (j *job) mustLoad(rows vector.Stream) bridge.Report {
	j.Helper()
	report, err := j.load(rows)
	if err != nil {
		j.Fatal(err)
	}
	return report
}

func (j *job) mustFail(rows vector.Stream, phrases ...string) {
	j.Helper()
	_, err := j.load(rows)
	fixture.WantError(j.T, err, phrases...)
}

// inTurn gives the faults to the statements that have a text, and none to those after them.
func inTurn(text string, faults ...clickhousetest.Fault) func(string) clickhousetest.Fault {
	return func(statement string) (fault clickhousetest.Fault) {
		if len(faults) == 0 || !strings.Contains(statement, text) {
			return clickhousetest.None
		}
		fault, faults = faults[0], faults[1:]
		return fault
	}
}
