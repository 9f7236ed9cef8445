package voldemort

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/voldemorttest"
	"github.com/sluice/sluice/vector"
)

var blindServer = voldemorttest.Config{AdminOnly: true, FetchFault: voldemorttest.HangUp}

// eachReading runs a test for each way to read entries back, or not to.
func eachReading(t *testing.T, test func(r *rig)) {
	t.Parallel()
	for name, config := range map[string]voldemorttest.Config{
		"by key": {}, "by partition": {AdminOnly: true}, "blind": blindServer, "memory": {Stores: withEngine("memory")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, config, ""))
		})
	}
}

func TestCrashesLoseNoRows(t *testing.T) {
	eachReading(t, func(r *rig) {
		r.to.Name, r.to.PacketBytes = "older values", 8000
		r.mustLoad(numbered(300, 5000))
		r.to.Name = "job"
		start := r.Entries()
		r.Inject(func(node, entry int) voldemorttest.Fault {
			entry -= start
			if entry == 1500 || entry == 1900 { // the second may strike while the node catches up
				r.Crash(node, 400)
			}
			return voldemorttest.None
		})
		crashed := false
		r.to.Progress = func(report bridge.Report) {
			if report.RowsLoaded > 1400 && !crashed { // between packets
				crashed = true
				r.Crash(1, 1<<30)
			}
		}
		if report := r.mustLoad(numbered(2000, 0)); report.RowsLoaded != 2000 || report.Retries == 0 {
			r.Errorf("got %+v", report)
		}
		r.want(numbered(2000, 0))
	})
}

// The rows that go again are those that went: none that is bad, superseded or still to come.
func TestCrashBetweenRuns(t *testing.T) {
	eachReading(t, func(r *rig) {
		pairs := append(numbered(1000, 0), numbered(100, 7)...)
		pairs[500].value = 1 << 40
		load := func() {
			s, failed := streamOf(pairs), false
			s.Before = func(_ context.Context, part, _ int) error {
				if part != 1 || failed {
					return nil
				}
				failed = true
				return &vector.BadRow{Err: errors.New("unreadable")}
			}
			fixture.Must(r.loadStream(r.Context(), s))
		}
		r.allowRejects(2)
		r.to.Mode, r.to.Limit, r.to.PacketBytes = bridge.Upsert, 801, 0
		load()
		r.Crash(0, 1<<30)
		r.Crash(5, 100)
		r.to.Limit = 100
		load()
		r.want(append(numbered(500, 0)[100:], numbered(900, 0)[501:]...))
		r.Crash(1, 100)
		r.to.Limit = 0
		load()
		r.want(append(pairs[:500:500], pairs[501:]...))
	})
}

func TestRunWithOnlyBadRowsLeftRestoresTheOthers(t *testing.T) {
	eachReading(t, func(r *rig) {
		pairs := append(numbered(100, 0), pair{"key 0", 1})
		r.to.Limit = 100
		r.mustLoad(pairs)
		r.Crash(0, 20)
		r.allowRejects(1)
		r.mustLoad(pairs)
		r.want(numbered(100, 0))
	})
}

func TestNothingGoesAgainWithoutNeed(t *testing.T) {
	t.Parallel()
	r := newRig(t, voldemorttest.Config{}, "")
	r.to.Limit, r.to.PacketBytes = 400, 0
	for done := false; !done; {
		done = r.mustLoad(numbered(1000, 0)).Complete
	}
	if r.Entries() != 2000 {
		t.Errorf("three runs sent %d entries", r.Entries())
	}

	// If each cut stream were taken for a crash, this load would never end.
	r = newRig(t, blindServer, "")
	r.Inject(func(_, entry int) voldemorttest.Fault {
		return map[int]voldemorttest.Fault{0: voldemorttest.HangUp}[entry%500]
	})
	r.mustLoad(numbered(1000, 0))
	r.want(numbered(1000, 0))
}

func TestColumnOfTheNullType(t *testing.T) {
	for _, schema := range []string{`"boolean"`, `"date"`, `"bytes"`, `["int8"]`, `{"a":"string"}`} {
		store := voldemorttest.Store{Name: "s", Replicas: 1, Key: voldemorttest.String, Value: voldemorttest.JSON(schema)}
		r := newRig(t, voldemorttest.Config{Stores: []voldemorttest.Store{store}}, "")
		_, err := r.loadStream(t.Context(), fixture.Repeat(1, 1, fixture.Of("k", arrow.BinaryTypes.String, "x"), fixture.Of("v", arrow.Null, nil)))
		if got := r.Rows("s"); err != nil || !maps.Equal(got, map[string]string{"x": "null"}) {
			t.Errorf("%s: got %s and %v, want null under the key x", schema, got, err)
		}
	}
}
