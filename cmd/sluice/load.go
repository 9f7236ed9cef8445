package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/doris"
	"github.com/sluice/sluice/bridge/mysql"
	"github.com/sluice/sluice/bridge/openmldb"
	"github.com/sluice/sluice/bridge/postgres"
	"github.com/sluice/sluice/bridge/sqlite"
	"github.com/sluice/sluice/bridge/voldemort"
	"github.com/sluice/sluice/internal/format"
)

// targets makes a target of a URL, by its scheme.
var targets = map[string]func(url string) (bridge.Target, error){
	"postgres":   postgres.New,
	"postgresql": postgres.New,
	"mysql":      mysql.New,
	"mariadb":    mysql.New,
	"clickhouse": clickhouse.New,
	"doris":      doris.New,
	"starrocks":  doris.New,
	"voldemort":  voldemort.New,
	"openmldb":   openmldb.New,
	"sqlite":     newSQLite,
}

// newSQLite takes sqlite://FILE too, which would otherwise name a file in the root folder.
func newSQLite(url string) (bridge.Target, error) {
	return sqlite.New(strings.TrimPrefix(strings.TrimPrefix(url, "sqlite:"), "//"))
}

type loadCommand struct {
	To string `required:"" placeholder:"URL" help:"The database to load: sqlite:FILE, or a URL such as postgres://user@host/database. A URL may also start with mysql, clickhouse, doris, starrocks, openmldb or voldemort."`
	loadFlags
	runFlags
}

// loadFlags say which table to load, and how.
type loadFlags struct {
	Table  string   `placeholder:"NAME" help:"The table to load (default: the input file's name, up to its first dot)."`
	Create bool     `help:"Create the table if it does not exist."`
	Mode   string   `enum:"append,replace,upsert" default:"append" placeholder:"MODE" help:"append adds rows, replace swaps the table's rows for the new ones, and upsert updates rows by --key (default: append)."`
	Key    []string `placeholder:"COLUMNS" help:"The columns that identify a row in an upsert, or that make up a Voldemort key."`
	DryRun bool     `help:"Check every row against the table, but change nothing."`
	Report string   `group:"Reporting" placeholder:"FILE" help:"Write the run's table, files, counts and time to this file, as JSON."`

	AddColumns   bool     `group:"Updating a table" help:"Add the result's columns that the table lacks."`
	ReplaceWhere nonEmpty `group:"Updating a table" placeholder:"CONDITION" help:"With --mode replace, swap only the rows that meet this condition, such as \"day = '2026-01-02'\"."`

	NewestBy nonEmpty `group:"Updating a table" placeholder:"COLUMN" help:"With --mode upsert, ignore a row whose value in this column is older than the stored one."`
	DeleteIf nonEmpty `group:"Updating a table" placeholder:"COLUMN" help:"With --mode upsert, delete the key of each row in which this boolean column is true. The column itself is not loaded."`

	answerFlags

	Limit         int64  `group:"Resuming" placeholder:"ROWS" help:"Stop after this many rows, and print a token for --token."`
	Token         string `group:"Resuming" placeholder:"TOKEN" help:"Continue from the token that an earlier run printed."`
	Name          string `group:"Resuming" placeholder:"NAME" help:"Name the job. This lets a second query load the same files into the table, and lets a load of standard input resume."`
	ProgressTable string `group:"Resuming" xor:"progress" placeholder:"NAME" help:"The table that records progress (default: sluice_progress, beside the loaded table)."`
	ProgressDir   string `group:"Resuming" xor:"progress" placeholder:"DIR" help:"The folder that records progress for ClickHouse, Doris, StarRocks, OpenMLDB and Voldemort (default: sluice in the user's state folder)."`
	Arrived       *int64 `group:"Resuming" placeholder:"ROWS" help:"After a load has stopped with rows in doubt, say how many of those rows the table has."`
	NoProgress    bool   `group:"Resuming" xor:"progress" help:"Record no progress. Running the command again then loads its rows again."`

	Rate        int64         `group:"Speed and retries" placeholder:"ROWS" help:"Send at most this many rows a second."`
	ByteRate    byteRate      `group:"Speed and retries" placeholder:"SIZE" help:"Send at most this many bytes a second, such as 10MB."`
	Connections int           `group:"Speed and retries" placeholder:"N" help:"Use at most this many connections (default: 1 for one worker, 3 for two, else 4)."`
	RetryFor    time.Duration `group:"Speed and retries" placeholder:"TIME" help:"Keep retrying for this long after a temporary failure, such as a lost connection (default: 5m)."`

	rejectFlags
}

// nonEmpty is for a flag that protects rows. A shell's variable that is not set must not turn it off.
type nonEmpty string

func (s *nonEmpty) UnmarshalText(text []byte) error {
	if *s = nonEmpty(text); *s == "" {
		return errors.New("the value is empty; to do without the flag, leave it out")
	}
	return nil
}

// A byteRate is a flag such as 10MB.
type byteRate int64

func (r *byteRate) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size", text)
	}
	*r = byteRate(size)
	return nil
}

func (*loadCommand) Help() string {
	return `If a load stops, run the same command again. It resumes, or says why it cannot. An append skips
the files that it has already loaded into the table. PostgreSQL, MySQL and SQLite get each row exactly
once. See docs/targets.md for what the other databases guarantee.

Example:

  sluice load --to sqlite:sales.db --table totals --create \
    "SELECT region, sum(price) AS revenue FROM 'sales.orc' GROUP BY region"`
}

func (c *loadFlags) destination(url string) (to sluice.Destination, err error) {
	to = sluice.Destination{
		Table: cmp.Or(c.Table, "?"), Create: c.Create, Mode: bridge.Mode(c.Mode), Key: c.Key, DryRun: c.DryRun,
		AddColumns: c.AddColumns, ReplaceWhere: string(c.ReplaceWhere), NewestBy: string(c.NewestBy), DeleteIf: string(c.DeleteIf),
		Archived: c.Archived, Overwritten: c.Overwritten, SkipKnown: c.SkipKnown, Again: c.Again,
		Limit: c.Limit, Token: c.Token, Name: c.Name, ProgressTable: c.ProgressTable, NoProgress: c.NoProgress,
		ProgressDir: c.ProgressDir, Arrived: c.Arrived,
		RowsPerSecond: c.Rate, BytesPerSecond: int64(c.ByteRate), Connections: c.Connections, RetryFor: c.RetryFor,
		MaxRejects: c.MaxRejects, Rejects: c.Rejects,
	}
	scheme, _, _ := strings.Cut(url, ":")
	newTarget, ok := targets[scheme]
	if !ok {
		return to, errors.New("--to must start with postgres://, mysql://, clickhouse://, doris://, starrocks://, openmldb://, voldemort:// or sqlite:FILE")
	} else if c.Connections > maxThreads {
		return to, fmt.Errorf("--connections must be from 1 to %d", maxThreads)
	}
	if to.Target, err = newTarget(url); err != nil {
		return to, err
	}
	return to, to.Check()
}

// tableFor returns the table that takes the rows of a path.
func (c *loadFlags) tableFor(path string) (string, error) {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	if strings.HasPrefix(strings.ToLower(path), "kafka://") {
		topic, _, _ := strings.Cut(path, "?")
		if name = filepath.Base(topic); strings.Contains(name, ".") { // shop.orders and shop.users must not share a table
			name = ""
		}
	}
	if c.Table == "" && (name == "" || name == "-" || strings.ContainsAny(name, "*?[{")) {
		return "", usageError{errors.New("the path gives no name for the table; pass --table")}
	}
	return cmp.Or(c.Table, name), nil
}

func (c *loadCommand) Run(ctx context.Context) (err error) {
	c.table, err = c.into(c.To, &c.textFlags)
	if err != nil && c.Watch != nil { // one run has its own words for it
		return usageError{err}
	}
	tell := summarize
	if c.Watch != nil {
		tell = c.noteLoad
	}
	return c.load(ctx, c.To, c.run, tell, func(result *sluice.Result, to sluice.Destination) (bridge.Report, error) {
		show := to.Progress
		to.Progress = func(r bridge.Report) {
			show(r)
			c.metrics.follow(r)
		}
		return result.Load(ctx, to)
	})
}

// load puts the rows of a run into a database.
func (c *loadFlags) load(ctx context.Context, url string, run runner, tell func(io.Writer, *sluice.Destination, bridge.Report, error),
	load func(*sluice.Result, sluice.Destination) (bridge.Report, error),
) error {
	to, err := c.destination(url)
	if err != nil {
		return usageError{err}
	}
	if err := c.checkReport(to); err != nil { // better now than after the load
		return err
	}
	var report bridge.Report
	err = run(ctx, func(result *sluice.Result, m *meter) (int64, error) {
		if to.Table, err = c.tableFor(result.Path()); err != nil {
			return 0, err
		}
		to.Progress = m.followLoad()
		to.Notify = func(notice string) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.erase()
			fmt.Fprintln(m.out, "sluice:", format.Printable(notice))
		}
		round, err := load(result, to)
		m.stop()
		report = addRound(report, round)
		tell(remarks, &to, round, err)
		if remarks == io.Discard && !to.DryRun { // bad rows are no mere remark
			noteRejects(round.RowsRejected, to.Rejects)
		}
		return round.RowsLoaded, err
	})
	return errors.Join(err, writeReport(ctx, c.Report, report, err))
}
