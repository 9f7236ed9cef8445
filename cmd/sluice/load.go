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
	To string `required:"" placeholder:"URL" help:"The database: sqlite:FILE, or a URL such as postgres://user@host/database. The other schemes are mysql, clickhouse, doris, starrocks, openmldb and voldemort."`
	loadFlags
	runFlags
}

// loadFlags say which table to load, and how.
type loadFlags struct {
	Table  string   `placeholder:"NAME" help:"The table (default: the file's name, up to its first dot)."`
	Create bool     `help:"Make the table if it is missing."`
	Mode   string   `enum:"append,replace,upsert" default:"append" placeholder:"MODE" help:"What becomes of the table's rows: append (the default), replace or upsert."`
	Key    []string `placeholder:"COLUMNS" help:"The columns that upsert goes by, or that make a Voldemort key."`
	DryRun bool     `help:"Encode every row and send none."`
	Report string   `placeholder:"FILE" help:"Write this run's counts and token to a file, as JSON."`

	AddColumns   bool    `help:"Add the columns that the table lacks, as --create would have made them."`
	ReplaceWhere *string `placeholder:"CONDITION" help:"In a replace, swap only the rows that meet a condition, such as \"day = '2026-01-02'\"."`

	NewestBy string `group:"Change files" placeholder:"COLUMN" help:"In an upsert, let a row change its key only if this column is not older than the one stored."`
	DeleteIf string `group:"Change files" placeholder:"COLUMN" help:"In an upsert, delete the key of a row in which this boolean column is true. It is not loaded."`

	answerFlags

	Limit         int64  `group:"Resuming" placeholder:"ROWS" help:"Stop after this many rows, and give a token."`
	Token         string `group:"Resuming" help:"Go on from the token of an earlier run."`
	Name          string `group:"Resuming" help:"A name for the job: for a second feed from the same files, or for standard input to resume."`
	ProgressTable string `group:"Resuming" xor:"progress" placeholder:"NAME" help:"Where to record progress (default: sluice_progress, beside the table)."`
	ProgressDir   string `group:"Resuming" xor:"progress" placeholder:"DIR" help:"The same for ClickHouse, Doris, OpenMLDB and Voldemort (default: sluice in the user's state folder)."`
	Arrived       *int64 `group:"Resuming" placeholder:"ROWS" help:"How many of the rows that a stopped job has left in doubt are in the table."`
	NoProgress    bool   `group:"Resuming" xor:"progress" help:"Record no progress: running the command again loads its rows again."`

	Rate        int64         `group:"Pace" placeholder:"ROWS" help:"The most rows to send in a second."`
	ByteRate    byteRate      `group:"Pace" placeholder:"SIZE" help:"The most bytes to send in a second, such as 10MB."`
	Connections int           `group:"Pace" placeholder:"N" help:"The most connections (default: 1 for one worker, 3 for two, else 4)."`
	RetryFor    time.Duration `group:"Pace" placeholder:"TIME" help:"How long to retry a transient fault (default: 5m)."`

	rejectFlags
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
	return `If a load stops, run the same command again: it goes on, or says why it cannot. An append loads
only the files that the table has not had. PostgreSQL, MySQL and SQLite get each row exactly once;
docs/targets.md tells what the other targets guarantee.

Example:

  sluice load --to sqlite:sales.db --table totals --create \
    "SELECT region, sum(price) AS revenue FROM 'sales.orc' GROUP BY region"`
}

func (c *loadFlags) destination(url string) (to sluice.Destination, err error) {
	to = sluice.Destination{
		Table: cmp.Or(c.Table, "?"), Create: c.Create, Mode: bridge.Mode(c.Mode), Key: c.Key, DryRun: c.DryRun,
		AddColumns: c.AddColumns, NewestBy: c.NewestBy, DeleteIf: c.DeleteIf,
		Archived: c.Archived, Overwritten: c.Overwritten, SkipKnown: c.SkipKnown, Again: c.Again,
		Limit: c.Limit, Token: c.Token, Name: c.Name, ProgressTable: c.ProgressTable, NoProgress: c.NoProgress,
		ProgressDir: c.ProgressDir, Arrived: c.Arrived,
		RowsPerSecond: c.Rate, BytesPerSecond: int64(c.ByteRate), Connections: c.Connections, RetryFor: c.RetryFor,
		MaxRejects: c.MaxRejects, Rejects: c.Rejects,
	}
	if c.ReplaceWhere != nil {
		to.ReplaceWhere = *c.ReplaceWhere
		if to.ReplaceWhere == "" { // as from a shell's variable that is not set
			return to, errors.New("--replace-where is empty; to replace all rows, leave it out")
		}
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
		report, err = load(result, to)
		m.stop()
		tell(remarks, &to, report, err)
		return report.RowsLoaded, err
	})
	return errors.Join(err, writeReport(ctx, c.Report, report, err))
}
