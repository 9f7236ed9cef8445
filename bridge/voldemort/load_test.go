package voldemort

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"go.uber.org/goleak"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/internal/testserver/voldemorttest"
	"github.com/sluice/sluice/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var counts = voldemorttest.Store{Name: "counts", Key: voldemorttest.String, Value: voldemorttest.JSON(`"int32"`), Replicas: 2}

// A rig is a cluster with one store, and a job that loads it.
type rig struct {
	*testing.T
	*voldemorttest.Cluster
	to     bridge.Destination
	memory int64
}

func newRig(t *testing.T, config voldemorttest.Config, parameters string) *rig {
	if config.Stores == nil {
		config.Stores = []voldemorttest.Store{counts}
	}
	r := &rig{T: t, Cluster: voldemorttest.Start(t, config)}
	r.to = bridge.Destination{Table: config.Stores[0].Name, Name: "job", ProgressDir: t.TempDir(), PacketBytes: 2000}
	r.aim(parameters)
	return r
}

func (r *rig) aim(parameters string) { r.to.Target = fixture.Must(New(r.URL() + "?" + parameters)) }

func (r *rig) loadStream(ctx context.Context, s vector.Stream) (bridge.Report, error) {
	return bridge.Load(ctx, bridge.FromStream(s, bridge.Limits{Memory: r.memory}), r.to)
}

type pair struct {
	key   string
	value int
}

func numbered(rows, offset int) (pairs []pair) {
	for i := range rows {
		pairs = append(pairs, pair{fmt.Sprint("key ", i), i + offset})
	}
	return pairs
}

func streamOf(pairs []pair) *fixture.Batches {
	var keys, values []any
	for _, p := range pairs {
		keys, values = append(keys, p.key), append(values, p.value)
	}
	s := fixture.Repeat(0, 0, fixture.Of("word", arrow.BinaryTypes.String), fixture.Of("n", arrow.PrimitiveTypes.Int64))
	for from := 0; from < len(pairs); from += 700 {
		to := min(from+700, len(pairs))
		s.Parts = append(s.Parts, fixture.Repeat(1, 1, fixture.Of("word", arrow.BinaryTypes.String, keys[from:to]...),
			fixture.Of("n", arrow.PrimitiveTypes.Int64, values[from:to]...)).Parts...)
	}
	return s
}

func (r *rig) load(pairs []pair) (bridge.Report, error) {
	return r.loadStream(r.Context(), streamOf(pairs))
}

func (r *rig) mustLoad(pairs []pair) bridge.Report {
	r.Helper()
	report, err := r.load(pairs)
	if err != nil {
		r.Fatal(err)
	}
	return report
}

// want checks that readers get the last value of each key, and nothing else.
func (r *rig) want(pairs []pair) {
	r.Helper()
	want := make(map[string]string)
	for _, p := range pairs {
		want[p.key] = fmt.Sprint(p.value)
	}
	if got := r.Rows(r.to.Table); !maps.Equal(got, want) {
		r.Errorf("readers get %d keys, want %d: %.200s", len(got), len(want), fmt.Sprint(got))
	}
}

// clock returns the one that all keys have.
func (r *rig) clock() (first voldemorttest.Version) {
	r.Helper()
	for _, v := range r.Read(r.to.Table) {
		if first.Clock != nil && (v.Millis != first.Millis || !maps.Equal(v.Clock, first.Clock)) {
			r.Fatalf("the keys have several clocks: %v and %v", first, v)
		}
		first = v
	}
	return first
}

func (r *rig) allowRejects(n int64) (read func() string) {
	r.to.MaxRejects, r.to.Rejects = n, filepath.Join(r.TempDir(), "rejects")
	return func() string { return string(fixture.Must(os.ReadFile(r.to.Rejects))) }
}

func withEngine(engine string) []voldemorttest.Store {
	store := counts
	store.Engine = engine
	return []voldemorttest.Store{store}
}

func TestEveryReplicaGetsEveryKey(t *testing.T) {
	t.Parallel()
	zoned := counts
	zoned.Replicas, zoned.Zones = 3, []int{2, 1}
	for name, config := range map[string]voldemorttest.Config{
		"consistent": {},
		"admin only": {AdminOnly: true},
		"silent":     {AdminOnly: true, Members: []voldemorttest.Member{{Partitions: []int{0}, Blocking: true}}},
		"zones": {Stores: []voldemorttest.Store{zoned}, Members: []voldemorttest.Member{
			{ID: 7, Partitions: []int{0, 5}}, {ID: 2, Partitions: []int{1, 4}}, {ID: 3, Partitions: []int{6}},
			{ID: 4, Zone: 1, Partitions: []int{2}}, {ID: 9, Zone: 1, Partitions: []int{3, 7}}, {ID: 1, Zone: 1},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, config, "timeout=1s")
			r.to.PacketBytes = 0
			pairs, before := append(numbered(2500, 0), pair{"", 1}), time.Now().UnixMilli()
			report := r.mustLoad(pairs)
			r.want(pairs)
			if report.RowsLoaded != 2501 || !report.Complete || (len(report.Notices) > 0) != config.AdminOnly {
				t.Errorf("got %+v, want all 2501 rows loaded, and a notice only if AdminOnly", report)
			}
			if v := r.clock(); v.Millis < before || v.Millis > time.Now().UnixMilli() || v.Clock[32767] != v.Millis {
				t.Errorf("the clock is %v", v)
			}
			if entries := r.Entries(); !r.mustLoad(pairs).AlreadyLoaded || r.Entries() != entries {
				t.Error("a finished job ran again")
			}
		})
	}
}

func TestNothingToSend(t *testing.T) {
	r := newRig(t, voldemorttest.Config{}, "")
	r.mustLoad(nil)
	r.to.DryRun = true
	r.mustLoad(numbered(10, 0))
	if _, err := r.load(append(numbered(10, 0), pair{"key 3", 0})); !errors.Is(err, ErrRepeatedKey) || r.Entries() > 0 {
		t.Errorf("got %v, and %d entries, want ErrRepeatedKey and none", err, r.Entries())
	}
}

func TestSecondPushWins(t *testing.T) {
	t.Parallel()
	for _, config := range []voldemorttest.Config{
		{}, {AdminOnly: true}, {Stores: withEngine("memory")}, {Stores: withEngine("memory"), AdminOnly: true},
	} {
		r := newRig(t, config, "")
		r.to.Name, r.to.Again = "", true
		for round := range 5 {
			r.mustLoad(numbered(3, 10*round))
			r.want(numbered(3, 10*round))
			// One client changes what it has read, and another writes without reading.
			v := r.Read("counts")["key 0"]
			v.Clock = map[int]int64{0: int64(round + 1), 32767: v.Clock[32767]}
			r.Put("counts", "key 0", v)
			r.Put("counts", "key 1", voldemorttest.Version{Value: v.Value, Clock: map[int]int64{1: 1 << 60}, Millis: v.Millis})
		}
	}
}

func TestVersionOfTheUser(t *testing.T) {
	r := newRig(t, voldemorttest.Config{}, "node=0&version=5")
	r.mustLoad(numbered(20, 0))
	if v := r.clock(); !maps.Equal(v.Clock, map[int]int64{0: 5}) {
		t.Errorf("the clock is %v", v)
	}
	r.to.Name = "second"
	for _, version := range []string{"5", "4"} {
		r.aim("node=0&version=" + version)
		report, err := r.load(numbered(20, 100))
		fixture.WantError(t, err, `row 1: key "key 0" with clock {0:`+version, "with clock {0:5}", "greater version")
		r.want(numbered(20, 0))
		if !errors.Is(err, ErrLost) || report.RowsLoaded != 0 {
			t.Errorf("got %+v, want ErrLost and no row loaded", report)
		}
	}
	r.to.Name = "the same values"
	r.mustLoad(numbered(20, 0))
	r.aim("node=0&version=6")
	r.mustLoad(numbered(20, 100))
	r.want(numbered(20, 100))
}

func TestServerThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for _, refusal := range []voldemorttest.Fault{voldemorttest.HangUp, voldemorttest.Stall, voldemorttest.Unsupported} {
		r := newRig(t, voldemorttest.Config{AdminOnly: true, FetchFault: refusal}, "")
		for round, version := range []string{"", "&version=1", "&version=1"} {
			r.aim("timeout=300ms" + version)
			r.to.Name = fmt.Sprint(round)
			report := r.mustLoad(numbered(20, round))
			r.want(numbered(20, round))
			if !strings.Contains(report.Notices, "replace what was written before") {
				t.Errorf("got %+v, want a notice that earlier values are replaced", report)
			}
		}
		if !r.mustLoad(numbered(20, 2)).AlreadyLoaded || r.Fetches() > 4 {
			t.Errorf("a finished job ran again, or four runs made %d fetches", r.Fetches())
		}
	}
}

func TestRefusalsToLoadBlindly(t *testing.T) {
	mute := voldemorttest.Config{AdminOnly: true, FetchFault: voldemorttest.HangUp, Stores: withEngine("memory")}
	for _, c := range []struct {
		config             voldemorttest.Config
		parameters, phrase string
	}{
		{mute, "verify=true", "verify=true"},
		{mute, "version=1", "lose unnoticed"},
		{voldemorttest.Config{ReadsFail: true}, "", "reading entries back"},
		{voldemorttest.Config{AdminOnly: true, FetchFault: voldemorttest.Broken}, "", "reading entries back"},
	} {
		r := newRig(t, c.config, c.parameters)
		_, err := r.load(numbered(3, 0))
		fixture.WantError(t, err, c.phrase)
		if r.Entries() > 0 {
			t.Errorf("%d entries were sent", r.Entries())
		}
		r.aim("version=1&verify=false")
		r.mustLoad(numbered(3, 0))
		r.want(numbered(3, 0))
		if !r.mustLoad(numbered(3, 0)).AlreadyLoaded {
			t.Error("a finished job ran again")
		}
	}
}

func TestEmptiedStoreIsLoadedAgain(t *testing.T) {
	r := newRig(t, voldemorttest.Config{}, "")
	pairs := append(numbered(5, 0), numbered(5, 10)...)
	r.to.Mode, r.to.Limit = bridge.Upsert, 5
	r.mustLoad(pairs)
	if !r.mustLoad(pairs).Complete { // though the first chunk has left the store empty
		t.Error("the job started over")
	}
	r.Truncate("counts")
	r.to.Limit = 0
	r.mustLoad(pairs)
	r.want(pairs)
}

func TestLostRowsAreBadRows(t *testing.T) { testLostRows(t, false) }

func TestLostRowsAreFoundByTheAdminProtocol(t *testing.T) { testLostRows(t, true) }

func testLostRows(t *testing.T, adminOnly bool) {
	t.Parallel()
	const seven = "\x00\x00\x00\x00\x07"
	future := time.Now().Add(time.Hour).UnixMilli()
	for engine, stored := range map[string]voldemorttest.Version{
		"bdb":     {Value: seven, Clock: map[int]int64{32767: 1}, Millis: future},
		"memory":  {Value: seven, Clock: map[int]int64{0: 1}, Millis: future},
		"rocksdb": {Value: seven, Clock: map[int]int64{32767: 1 << 60}, Millis: 1},
	} {
		r := newRig(t, voldemorttest.Config{Stores: withEngine(engine), AdminOnly: adminOnly}, "")
		r.to.PacketBytes = 0
		r.Put("counts", "key 40", stored)
		r.Put("counts", "key 2990", stored)
		pairs := numbered(3000, 0)
		if report, err := r.load(pairs); !errors.Is(err, ErrLost) || report.RowsLoaded != 40 {
			t.Errorf("%s: got %+v, want ErrLost after 40 rows", engine, report)
		}
		rejects := r.allowRejects(2)
		report := r.mustLoad(pairs)
		pairs[40].value, pairs[2990].value = 7, 7
		r.want(pairs)
		if report.JobLoaded != 2998 || !strings.Contains(rejects(), `"row":41,`) || !strings.Contains(rejects(), `"row":2991,`) {
			t.Errorf("%s: got %+v and %s, want 2998 rows loaded, and rows 41 and 2991 rejected", engine, report, rejects())
		}
	}
}

func TestClientMayChangeARowAtOnce(t *testing.T) {
	r := newRig(t, voldemorttest.Config{Members: []voldemorttest.Member{{Partitions: []int{0}}}}, "")
	r.Inject(func(_, entry int) voldemorttest.Fault {
		if entry == 2 {
			v := r.Versions(0, "counts", "key 0")[0]
			r.Put("counts", "key 0", voldemorttest.Version{
				Value: "\x00\x00\x00\x00\x09", Clock: map[int]int64{0: 1, 32767: v.Clock[32767]}, Millis: v.Millis + 1,
			})
		}
		return voldemorttest.None
	})
	r.mustLoad(numbered(2, 0))
	r.want([]pair{{"key 0", 9}, {"key 1", 1}})
}

func TestRepeatedKeyAcrossRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, voldemorttest.Config{AdminOnly: true}, "")
	pairs := append(numbered(900, 0), pair{"key 3", -1}, pair{"last", 0})
	r.to.Limit = 500
	r.to.Token = r.mustLoad(pairs).Token
	report, err := r.load(pairs)
	fixture.WantError(t, err, `row 901, column "word": "key 3" repeats the key of row 4`, "--mode upsert")
	if !errors.Is(err, ErrRepeatedKey) || report.Complete {
		t.Errorf("got %+v, want ErrRepeatedKey and an unfinished job", report)
	}
	rejects := r.allowRejects(1)
	r.mustLoad(pairs)
	r.want(append(numbered(900, 0), pair{"last", 0}))
	r.clock()
	if !strings.Contains(rejects(), `"values":{"word":"key 3","n":-1}`) {
		t.Errorf("the rejects are %s", rejects())
	}
}

func TestResumeWithOtherRowsToCome(t *testing.T) {
	t.Parallel()
	r := newRig(t, voldemorttest.Config{AdminOnly: true}, "")
	r.to.Mode, r.to.Limit = bridge.Upsert, 5
	r.mustLoad(numbered(10, 0))
	_, err := r.load(append(numbered(9, 0), pair{"key 0", 7}))
	fixture.WantError(t, err, "not those that the job's earlier run had")
}

// The first run's packet arrives, but is not noted as done, and its clock is the second's.
func TestResumeWithOtherValues(t *testing.T) {
	for _, files := range [][]string{nil, {"sums"}} {
		r := newRig(t, voldemorttest.Config{Members: []voldemorttest.Member{{Partitions: []int{0}}}}, "")
		load := func(offset int) error {
			source := bridge.FromStream(streamOf(numbered(3, offset)), bridge.Limits{})
			source.Files = files
			_, err := bridge.Load(t.Context(), source, r.to)
			return err
		}
		r.Inject(func(_, entry int) voldemorttest.Fault {
			return map[int]voldemorttest.Fault{3: voldemorttest.Broken}[entry]
		})
		fixture.WantError(t, load(0), "error 10")
		if err := load(100); errors.Is(err, ErrLost) != (files == nil) || files != nil && err != nil || r.Mistakes() == nil {
			t.Errorf("with files %q: got %v, want the server's complaint, and ErrLost only without files", files, err)
		}
	}
}

// Bad rows of every kind neither hold a key nor take it from a good row, however
// little memory there is.
func TestRepeatedKeysAmongBadRows(t *testing.T) {
	t.Parallel()
	const tooLarge = 1 << 40
	random := rand.New(rand.NewPCG(1, 2))
	var pairs, firsts, good []pair
	seen := make(map[string]bool)
	for i := range 6000 {
		p := pair{fmt.Sprint("key ", random.IntN(30000)), i}
		if random.IntN(40) == 0 {
			p.value = tooLarge
		} else if good = append(good, p); !seen[p.key] {
			seen[p.key], firsts = true, append(firsts, p)
		}
		pairs = append(pairs, p)
	}
	for mode, want := range map[bridge.Mode][]pair{bridge.Append: firsts, bridge.Upsert: good} {
		r := newRig(t, voldemorttest.Config{}, "")
		r.to.Mode, r.to.Limit, r.to.PacketBytes, r.memory = mode, 2500, 0, 1
		r.allowRejects(1000)
		var report bridge.Report
		for !report.Complete {
			s, failed := streamOf(pairs), make(map[int]bool)
			s.Before = func(_ context.Context, part, _ int) error {
				if part%4 != 0 || failed[part] {
					return nil
				}
				failed[part] = true
				return &vector.BadRow{Err: errors.New("unreadable")}
			}
			report = fixture.Must(r.loadStream(t.Context(), s))
		}
		r.want(want)
		if report.JobLoaded != int64(len(want)) || report.JobLoaded+report.JobRejected != 6003 {
			t.Errorf("%s: got %+v, want %d of 6003 rows loaded and the rest rejected", mode, report, len(want))
		}
		r.clock()
		if r.Entries() != 2*len(seen) {
			t.Errorf("%s: %d entries for %d keys", mode, r.Entries(), len(seen))
		}
	}
}

func TestUnreadableRowStopsTheJob(t *testing.T) {
	r := newRig(t, voldemorttest.Config{}, "")
	r.to.Mode = bridge.Upsert
	pairs, cause := append(numbered(1500, 0), numbered(1500, 1)...), errors.New("unreadable")
	s, failed := streamOf(pairs), false
	s.Before = func(_ context.Context, part, _ int) error {
		if part != 1 || failed {
			return nil
		}
		failed = true
		return &vector.BadRow{Err: cause}
	}
	_, err := r.loadStream(t.Context(), s)
	if fault, ok := errors.AsType[*bridge.RowError](err); !ok || fault.Row != 701 || !errors.Is(err, cause) || r.Entries() > 0 {
		t.Errorf("got %v, want %v for row 701 and no entry", err, cause)
	}
}

func TestPassingFaults(t *testing.T) {
	t.Parallel()
	for _, fault := range []voldemorttest.Fault{
		voldemorttest.HangUp, voldemorttest.Stall, voldemorttest.LoseReply, voldemorttest.OverQuota,
	} {
		t.Run(fmt.Sprint(fault), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, voldemorttest.Config{}, "timeout=500ms")
			r.Inject(func(_, entry int) voldemorttest.Fault {
				if entry == 1 || entry == 700 {
					return fault
				}
				return voldemorttest.None
			})
			report := r.mustLoad(numbered(500, 0))
			r.want(numbered(500, 0))
			r.clock()
			if report.Retries < 2 || report.RowsLoaded != 500 {
				t.Errorf("got %+v, want 500 rows loaded after at least 2 retries", report)
			}
		})
	}
}

func TestResumeAfterLastingFaults(t *testing.T) {
	t.Parallel()
	fault := func(f voldemorttest.Fault) func(*rig, func()) voldemorttest.Fault {
		return func(*rig, func()) voldemorttest.Fault { return f }
	}
	for phrase, strike := range map[string]func(r *rig, cancel func()) voldemorttest.Fault{
		`error 10: "the disk\x1b[2J is full"`: fault(voldemorttest.Broken),
		"only the node's log":                 fault(voldemorttest.HangUp),
		"but does not have it":                fault(voldemorttest.Swallow),
		"context canceled":                    func(_ *rig, cancel func()) voldemorttest.Fault { cancel(); return voldemorttest.Stall },
		"REBALANCING_MASTER_SERVER": func(r *rig, _ func()) voldemorttest.Fault {
			r.SetState(5, "REBALANCING_MASTER_SERVER")
			return voldemorttest.None
		},
	} {
		r := newRig(t, voldemorttest.Config{}, "")
		ctx, cancel := context.WithCancel(t.Context())
		r.to.RetryFor = time.Millisecond
		r.Inject(func(_, entry int) voldemorttest.Fault {
			if entry < 600 {
				return voldemorttest.None
			}
			return strike(r, cancel)
		})
		first, err := r.loadStream(ctx, streamOf(numbered(500, 0)))
		cancel()
		fixture.WantError(t, err, phrase)
		r.Inject(func(int, int) voldemorttest.Fault { return voldemorttest.None })
		r.SetState(5, "NORMAL_SERVER")
		second := r.mustLoad(numbered(500, 0))
		r.want(numbered(500, 0))
		r.clock()
		if first.RowsLoaded == 0 || first.RowsLoaded+second.RowsLoaded != 500 {
			t.Errorf("%s: the runs loaded %d and %d rows", phrase, first.RowsLoaded, second.RowsLoaded)
		}
	}
}

func TestRebalancingDuringALoad(t *testing.T) {
	r := newRig(t, voldemorttest.Config{AdminOnly: true}, "")
	swapped := false
	r.to.Progress = func(report bridge.Report) {
		if report.RowsLoaded > 0 && !swapped {
			swapped = true
			r.Swap(0, 1)
		}
	}
	_, err := r.load(numbered(500, 0))
	fixture.WantError(t, err, "has changed since the run began")
	r.mustLoad(numbered(500, 0))
	r.want(numbered(500, 0))
}

func TestRefusalsBeforeTheFirstEntry(t *testing.T) {
	for phrase, change := range map[string]func(*rig){
		"no such store":  func(r *rig) { r.to.Table, r.to.Create = "absent", true },
		"cannot replace": func(r *rig) { r.to.Mode = bridge.Replace },
		"OFFLINE_SERVER": func(r *rig) { r.SetState(1, "OFFLINE_SERVER") },
		"says that it is node": func(r *rig) {
			*r = *newRig(t, voldemorttest.Config{Metadata: map[string]string{"node.id": "0"}}, "")
		},
		`(--key) has 2 columns`: func(r *rig) { r.to.Key = []string{"word", "n"} },
	} {
		r := newRig(t, voldemorttest.Config{}, "")
		change(r)
		_, err := r.load(numbered(5, 0))
		fixture.WantError(t, err, phrase)
		if r.Entries() > 0 {
			t.Errorf("%s: %d entries were sent", phrase, r.Entries())
		}
	}
}

func TestColumnsOfObjects(t *testing.T) {
	r := newRig(t, voldemorttest.Config{Stores: []voldemorttest.Store{{
		Name: "sales", Replicas: 3, Key: voldemorttest.JSON(`{"region":"string","day":"date"}`),
		Value: voldemorttest.JSON(`{"Total":"float64","region":"string","tags":[{"n":"int8","name":"string"}]}`),
	}}}, "")
	r.to.Key = []string{"DAY", "region"}
	tags := arrow.ListOf(arrow.StructOf(
		arrow.Field{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true}, arrow.Field{Name: "N", Type: arrow.PrimitiveTypes.Int64}))
	fixture.Must(r.loadStream(t.Context(), fixture.Coded(
		fixture.Of("total", fixture.Decimal(9, 2), "12.50", nil, "0"),
		fixture.Of("region", arrow.BinaryTypes.String, "nörth", "nörth", ""),
		fixture.FromJSON("tags", tags, `[[{"name": "a", "N": 1}, null, {"name": null, "N": -2}], [], null]`),
		fixture.Of("day", arrow.FixedWidthTypes.Date32, 0, -1, 0))))
	want := map[string]string{
		"{day:1970-01-01T00:00:00Z region:nörth}": "{Total:12.5 region:nörth tags:[{n:1 name:a} null {n:-2 name:null}]}",
		"{day:1969-12-31T00:00:00Z region:nörth}": "{Total:null region:nörth tags:[]}",
		"{day:1970-01-01T00:00:00Z region:}":      "{Total:0 region: tags:null}",
	}
	if got := r.Rows("sales"); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
