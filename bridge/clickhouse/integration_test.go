//go:build integration

package clickhouse_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	. "github.com/sluice/sluice/internal/testserver/clickhousetest" //nolint:revive // for the faults' names
)

type test func(*testing.T, Server)

func runTests(t *testing.T, s Server, tests map[string]test) {
	for name, run := range tests {
		t.Run(name, func(t *testing.T) {
			s.Exec(t, "DROP DATABASE shop", "CREATE DATABASE shop")
			run(t, s)
		})
	}
}

func TestDebian(t *testing.T) {
	t.Parallel()
	runTests(t, Debian(t), map[string]test{
		"Conversions": conversions(false), "Dictionaries": dictionaries, "Names": names, "EqualPackets": equalPackets,
		"ComputedColumns": computedColumns, "Emptied": emptied, "CreateOld": createOld, "AddedColumns": addedColumns,
		"OldServer": oldServer,
	})
}

func TestEngine(t *testing.T) {
	t.Parallel()
	runTests(t, Engine(t), map[string]test{
		"Conversions": conversions(true), "Dictionaries": dictionaries, "Names": names, "EqualPackets": equalPackets,
		"ComputedColumns": computedColumns, "Emptied": emptied, "Create": create, "CreateNested": createNested,
		"LostReplies": lostReplies, "DoubtsThatStop": doubtsThatStop, "Constraint": constraint, "ManyPartitions": manyPartitions,
		"OneBlock": oneBlock, "Views": views, "AddedColumns": addedColumns,
		"Replace": replace, "ReplaceFaults": replaceFaults, "LateExchange": lateExchange,
		"ReplaceResumes": replaceResumes, "ReplaceRefusals": replaceRefusals,
	})
}

const (
	numbers = "CREATE TABLE shop.t (n Int64) ENGINE = MergeTree ORDER BY n"
	counts  = "SELECT count(), uniqExact(n), min(n), max(n) FROM shop.t"
	tables  = "SELECT name FROM system.tables WHERE database = 'shop'"
)

func equalPackets(t *testing.T, s Server) {
	j := newJob(t, s.URL())
	j.Create, j.RowsPerSecond = true, 8*100
	j.mustLoad(fixture.Repeat(1, 300, fixture.Of("n", int64s, 7)))
	s.Want(t, counts, "300|1|7|7")
}

// Two views fill one table with equal blocks.
func views(t *testing.T, s Server) {
	s.Exec(t, numbers+keepsTokens, "CREATE TABLE shop.sink AS shop.t",
		"CREATE MATERIALIZED VIEW shop.a TO shop.sink AS SELECT n FROM shop.t", "CREATE MATERIALIZED VIEW shop.b TO shop.sink AS SELECT n FROM shop.t")
	j := newJob(t, s.URL())
	j.RowsPerSecond = 8 * 100
	j.mustLoad(fixture.Repeat(1, 300, fixture.Of("n", int64s, 7)))
	s.Want(t, "SELECT (SELECT count() FROM shop.t), count() FROM shop.sink", "300|600")
}

func computedColumns(t *testing.T, s Server) {
	s.Exec(t, "CREATE TABLE shop.t (N Int64, d Int64 DEFAULT N + 1, m Int64 MATERIALIZED N + 2, a Int64 ALIAS N + 3) ENGINE = Log")
	newJob(t, s.URL()).mustFail(fixture.Stream(fixture.Of("m", int64s, 1)), `no column "m"`)
	newJob(t, s.URL()).mustLoad(fixture.Counting(1))
	s.Want(t, "SELECT N, d, m, a FROM shop.t", "0|1|2|3")
}

func addedColumns(t *testing.T, s Server) {
	s.Exec(t, numbers)
	first := newJob(t, s.URL())
	first.mustLoad(fixture.Counting(1))
	wider := fixture.Repeat(1, 1, fixture.Of("n", int64s, 1), fixture.Of("a", texts, "x"), fixture.Of("b", doubles, 1.5))
	j := newJob(t, s.Proxy(t, inTurn("ALTER", LoseRequest, LoseReply)).URL())
	j.Name, j.ProgressDir = "wider", first.ProgressDir
	j.mustFail(wider, "--add-columns")
	j.AddColumns, j.DryRun = true, true
	j.mustLoad(wider.Rewind())
	s.Want(t, "SELECT * FROM shop.t", "0")
	j.DryRun = false
	j.mustLoad(wider.Rewind())
	first.mustLoad(fixture.Counting(1))
	s.Want(t, "SELECT * FROM shop.t ORDER BY n", `0|\N|\N`+"\n1|x|1.5")
}

func names(t *testing.T, s Server) {
	j := newJob(t, s.URL())
	j.Create, j.Table = true, "a`'\\.%s é"
	for _, j.Name = range []string{"first", "second"} {
		j.mustLoad(fixture.Stream(fixture.Of("x`) ' \\ %d&é", int64s, 1)))
	}
	s.Want(t, "SELECT sum(`x\\`) ' \\\\ %d&é`) FROM shop.`a\\`'\\\\.%s é`", "2")
}

func emptied(t *testing.T, s Server) {
	j := newJob(t, s.URL())
	j.mustFail(fixture.Counting(10), "no such table", "--create")
	j.Create, j.DryRun = true, true
	j.mustLoad(fixture.Counting(10))
	s.Want(t, tables, "")
	j.DryRun = false
	for _, statement := range []string{"SELECT 1", "SELECT 1", "TRUNCATE TABLE shop.t", "DROP TABLE shop.t"} {
		s.Exec(t, statement)
		j.mustLoad(fixture.Counting(10))
		s.Want(t, counts, "10|10|0|9")
	}
	s.Exec(t, "DROP TABLE shop.t", "CREATE TABLE shop.t (n Int64) ENGINE = Null")
	j = newJob(t, s.URL())
	if j.mustLoad(fixture.Counting(10)); !j.mustLoad(fixture.Counting(10)).AlreadyLoaded {
		t.Error("a table that passes its rows on was loaded again")
	}
}

func oldServer(t *testing.T, s Server) {
	s.Exec(t, numbers)
	j := newJob(t, s.Proxy(t, inTurn("INSERT", None, LoseReply)).URL())
	j.mustFail(fixture.Counting(2500), "older than 22.2", "--arrived")
	report, _ := j.load(fixture.Counting(2500))
	s.Want(t, "SELECT count() FROM shop.t", fmt.Sprint(report.JobLoaded+report.RowsInDoubt))
	j.Arrived = &report.RowsInDoubt
	j.mustLoad(fixture.Counting(2500))
	s.Want(t, counts, "2500|2500|0|2499")

	j.Arrived, j.Mode = nil, bridge.Replace
	j.mustFail(fixture.Counting(1), "EXCHANGE", "Ordinary")
	newJob(t, strings.Replace(s.URL(), Password, "wrong", 1)).mustFail(fixture.Counting(1), "Wrong password")
}

func lostReplies(t *testing.T, s Server) {
	s.Exec(t, numbers+" PARTITION BY n % 3"+keepsTokens)
	inPart := func(_ http.ResponseWriter, pass func() (int, []byte)) {
		pass()
		s.Exec(t, "ALTER TABLE shop.t DROP PARTITION 2") // which forgets its token too
	}
	report := newJob(t, s.Proxy(t, inTurn("INSERT", inPart, None, LoseReply, LoseRequest, None, Delay, None, LoseRequest)).URL()).
		mustLoad(fixture.Counting(5000))
	if s.Want(t, counts, "5000|5000|0|4999"); report.Retries != 5 || report.Notices != "" {
		t.Errorf("got %+v", report)
	}
}

func doubtsThatStop(t *testing.T, s Server) {
	for reason, c := range map[string]struct{ before, meanwhile []string }{
		"MODIFY SETTING": {before: []string{numbers}},
		"engine Log":     {before: []string{"CREATE TABLE shop.t (n Int64) ENGINE = Log"}},
		"tokens then": {[]string{numbers},
			[]string{"ALTER TABLE shop.t MODIFY SETTING non_replicated_deduplication_window = 100"}},
		"forgotten": {[]string{numbers + " PARTITION BY n < 0 ? n : 0" + keepsTokens},
			[]string{"INSERT INTO shop.t SELECT -1 - number FROM numbers(100)"}},
		"dropped": {[]string{numbers + keepsTokens},
			[]string{"CREATE TABLE shop.u AS shop.t", "INSERT INTO shop.u SELECT * FROM shop.t", "EXCHANGE TABLES shop.t AND shop.u"}},
		`view "v"`: {before: []string{numbers + keepsTokens, "CREATE MATERIALIZED VIEW shop.v ENGINE = Log AS SELECT n FROM shop.t"}},
		`column "at"`: {before: []string{"CREATE TABLE shop.t (n Int64, at DateTime DEFAULT now(), day Date MATERIALIZED toDate(at)) " +
			"ENGINE = MergeTree PARTITION BY day ORDER BY n" + keepsTokens}},
	} {
		s.Exec(t, append([]string{"DROP DATABASE shop", "CREATE DATABASE shop"}, c.before...)...)
		lose := func(_ http.ResponseWriter, pass func() (int, []byte)) {
			pass()
			s.Exec(t, c.meanwhile...)
		}
		_, err := newJob(t, s.Proxy(t, inTurn("INSERT", lose)).URL()).load(fixture.Counting(10))
		if !errors.Is(err, bridge.ErrInDoubt) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want a doubt with %q", err, reason)
		}
		s.Want(t, counts+" WHERE n >= 0", "10|10|0|9")
	}
}

func constraint(t *testing.T, s Server) {
	s.Exec(t, "CREATE TABLE shop.t (n Int64, CONSTRAINT c CHECK n % 700 != 699) ENGINE = MergeTree ORDER BY n")
	j := newJob(t, s.URL())
	j.MaxRejects, j.Rejects = 10, filepath.Join(t.TempDir(), "rejects")
	j.mustLoad(fixture.Counting(2000))
	s.Want(t, counts, "1998|1998|0|1999")
	if text := fixture.Must(os.ReadFile(j.Rejects)); bytes.Count(text, []byte("\n")) != 2 || !bytes.Contains(text, []byte(`{"n":1399}`)) {
		t.Errorf("rejected %s", text)
	}
}

func manyPartitions(t *testing.T, s Server) {
	s.Exec(t, numbers+" PARTITION BY n")
	j := newJob(t, s.URL())
	j.mustFail(fixture.Counting(101), "ORDER BY", "setting.max_partitions_per_insert_block")
	j.Target = newJob(t, s.URL()+"?setting.max_partitions_per_insert_block=101").Target
	j.mustLoad(fixture.Counting(101))
	s.Want(t, counts, "101|101|0|100")
}

// The server must not cut a packet up, or it would not load whole.
func oneBlock(t *testing.T, s Server) {
	s.Exec(t, "CREATE TABLE shop.t (n Int64, CONSTRAINT c CHECK n < 1499999) ENGINE = MergeTree ORDER BY n")
	var inserts int
	j := newJob(t, s.Proxy(t, func(statement string) Fault {
		if strings.HasPrefix(statement, "INSERT") {
			if inserts++; inserts == 2 {
				s.Want(t, "SELECT count() FROM shop.t", "0")
			}
		}
		return None
	}).URL())
	j.PacketBytes = 0
	j.mustFail(fixture.Counting(1_500_000), "row 1500000")
	s.Want(t, counts, "1499999|1499999|0|1499998")
}

func newReplacement(t *testing.T, s Server, decide func(string) Fault) *job {
	j := newJob(t, s.Proxy(t, decide).URL())
	j.Mode = bridge.Replace
	return j
}

func replace(t *testing.T, s Server) {
	for _, engine := range []string{
		"MergeTree ORDER BY n", "MergeTree ORDER BY n" + keepsTokens + " COMMENT 'kept'", "ReplacingMergeTree ORDER BY n % 10", "Log", "Memory",
	} {
		s.Exec(t, "DROP TABLE IF EXISTS shop.t", "CREATE TABLE shop.t (n Int64 CODEC(ZSTD), d Int8 DEFAULT 1) ENGINE = "+engine,
			"INSERT INTO shop.t (n) VALUES (-1)")
		definition := s.Query(t, "SHOW CREATE TABLE shop.t")
		j := newReplacement(t, s, func(statement string) Fault {
			if strings.HasPrefix(statement, "EXCHANGE") {
				s.Want(t, "SELECT n FROM shop.t", "-1")
			}
			return None
		})
		j.mustLoad(fixture.Counting(2500))
		s.Want(t, "SELECT min(n) >= 0, max(n) FROM shop.t", "1|2499")
		s.Want(t, "SHOW CREATE TABLE shop.t", definition)
		j = newReplacement(t, s, inTurn(""))
		j.mustLoad(fixture.Counting())
		s.Want(t, "SELECT count() FROM shop.t", "0")
		s.Want(t, tables, "t")
	}
}

func replaceFaults(t *testing.T, s Server) {
	s.Exec(t, numbers)
	rows := 1000
	for _, verb := range []string{"CREATE", "MODIFY", "INSERT", "RESET", "RENAME", "EXCHANGE", "DROP"} {
		for _, fault := range []Fault{LoseRequest, LoseReply} {
			rows++
			if report := newReplacement(t, s, inTurn(verb+" ", fault)).mustLoad(fixture.Counting(rows)); report.Retries != 1 {
				t.Errorf("%s: %d retries", verb, report.Retries)
			}
			s.Want(t, counts, fmt.Sprintf("%d|%[1]d|0|%d", rows, rows-1))
			s.Want(t, tables, "t")
		}
	}
}

// An EXCHANGE whose client has given up may reach the server before any later statement.
func lateExchange(t *testing.T, s Server) {
	s.Exec(t, numbers)
	for wait, arrived := 1, true; arrived; wait++ {
		var late string
		left := wait
		newReplacement(t, s, func(statement string) Fault {
			if late == "" && strings.HasPrefix(statement, "EXCHANGE") {
				late = statement
				return LoseRequest
			} else if late != "" {
				if left--; left == 0 {
					_, _ = s.Try(late) // which fails once it is too late
				}
			}
			return None
		}).mustLoad(fixture.Counting(wait))
		s.Want(t, "SELECT count() FROM shop.t", fmt.Sprint(wait))
		arrived = left <= 0
	}
}

func replaceResumes(t *testing.T, s Server) {
	s.Exec(t, numbers, "INSERT INTO shop.t VALUES (-1)")
	const stop = "Code: 1. DB::Exception: stop"
	swapAndStop := func(w http.ResponseWriter, pass func() (int, []byte)) {
		pass()
		Reply(http.StatusBadRequest, stop)(w, nil)
	}
	j := newReplacement(t, s, inTurn("EXCHANGE", Reply(http.StatusBadRequest, stop), swapAndStop))
	for _, c := range []struct {
		change  string // to the stage
		resumes bool
	}{
		{"SELECT 1 FROM %s", true}, {"TRUNCATE TABLE %s", false}, {"DROP TABLE %s", false},
		{"ALTER TABLE shop.t ADD COLUMN added Int8 COMMENT '%s'", false},
	} {
		j.Limit, j.Token = 1200, ""
		j.mustLoad(fixture.Counting(9000))
		s.Exec(t, fmt.Sprintf(c.change, "shop."+s.Query(t, tables+" AND name != 't'")))
		if report := j.mustLoad(fixture.Counting(9000)); (report.JobLoaded > 1200) != c.resumes {
			t.Errorf("%s: the job has %d rows", c.change, report.JobLoaded)
		}
	}
	j.Limit = 0
	j.mustFail(fixture.Counting(9000), "stop")
	s.Want(t, counts, "1|1|-1|-1")
	j.mustFail(fixture.Counting(9000), "stop")
	if report := j.mustLoad(fixture.Counting(9000)); report.RowsSent != 0 || !report.Complete {
		t.Errorf("got %+v", report)
	}
	s.Want(t, counts+" WHERE added = 0", "9000|9000|0|8999")
	s.Want(t, tables, "t")

	// A replacement makes the table forget what was appended.
	appending := *j
	appending.Mode, appending.Name = bridge.Append, "more"
	for range 2 {
		appending.mustLoad(fixture.Counting(5))
		appending.mustLoad(fixture.Counting(5))
		s.Want(t, "SELECT count() FROM shop.t", "9005")
		j.mustLoad(fixture.Counting(9000))
	}
}

func replaceRefusals(t *testing.T, s Server) {
	j := newReplacement(t, s, inTurn(""))
	s.Exec(t, numbers, "CREATE MATERIALIZED VIEW shop.v ENGINE = Log AS SELECT n FROM shop.t")
	j.mustFail(fixture.Counting(1), `view "v"`)
	s.Exec(t, "CREATE TABLE shop.sink (n Int64) ENGINE = Null")
	j.Table = "sink"
	j.mustFail(fixture.Counting(1), "engine Null")
}
