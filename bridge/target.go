package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// Target is a database that [Load] can fill.
type Target interface {
	// Connect opens one connection for a load. It changes nothing yet.
	Connect(ctx context.Context, request Request) (Session, error)
	Promise() Promise
}

// Request is what a target is told of a load.
type Request struct {
	Schema *arrow.Schema // of the rows
	Table  string
	Create bool
	Mode   Mode
	Key    []int // for Upsert or a keyed target: columns of the schema, in which no row has a NULL
	// DryRun means that nothing will be sent, and that nothing may be created.
	DryRun bool
	// ProgressTable is where a [Ledger] keeps its records, if not in the usual place.
	ProgressTable string
	// Chunked means that the run has a limit or a token, which a [Holder] cannot honour.
	Chunked bool
	// Notify, if not nil, tells the user something. Any goroutine may call it.
	Notify func(notice string)
}

// Promise is a target's capabilities: what it can bear.
type Promise struct {
	// Address, if not empty, tells this database from others. It holds no secret, and
	// no option: a [Direct] session's progress is filed under it.
	Address string
	// Writers is how many sessions may send at once. More than one needs
	// transactions that lock what they write until they end.
	Writers int
	// Transient reports whether a fault may pass, so that the packet can be sent
	// again. If it is nil, none is ever sent twice.
	Transient func(error) bool
	// Idempotent means that a [Direct] session may send a job's rows twice without
	// harm. None is then ever in doubt.
	Idempotent bool
	// Keyed means that rows have a key in every mode: the first column, unless the user
	// names others.
	Keyed bool
	// PacketBytes, if not 0, is the default of [Destination.PacketBytes].
	PacketBytes int
}

// Session is one connection's share of a load. One goroutine uses it at a time.
// It may also be a [Ledger] or [Direct], without which a load resumes only from a
// token, and a [Stager], without which it cannot replace.
type Session interface {
	// Columns describes the table, which it first creates if it is missing and the
	// request allows that. In a dry run it describes the table that it would create.
	Columns(ctx context.Context) ([]Column, error)
	// Bind says which column takes each of the schema's, and returns a maker of
	// encoders. It refuses types that can never be converted, and a mode that the
	// table does not allow.
	Bind(ctx context.Context, columns []Column) (newEncoder func() Encoder, err error)
	// Send adds a packet to the current transaction, or to a new one, and returns the
	// number of rows that the database says it took. A [*RowError] means that it
	// refused some row and took none, and that the transaction can go on.
	Send(ctx context.Context, p *Packet) (rows int64, err error)
	// Commit makes the transaction permanent, if there is one.
	Commit(ctx context.Context) error
	// Rollback undoes it. After an error the session is only closed.
	Rollback(ctx context.Context) error
	// Close undoes whatever was not committed, and disconnects.
	Close()
}

// Column is a column of a target's table.
type Column struct {
	Name string
	Type string // in the database's own words
}

// Ledger is a checkpoint store: a session that keeps records for its table, each under a
// short key. A record changes in the same transaction as the rows, which is what loads
// them exactly once.
type Ledger interface {
	// Lock tries to make the job this session's until it is closed.
	Lock(ctx context.Context, job string) (ok bool, err error)
	// Prepare makes room for records.
	Prepare(ctx context.Context) error
	// Recall returns a job's record, or a zero one, once no transaction is changing it.
	Recall(ctx context.Context, job string) (Record, error)
	// Record replaces the record whose State is old, within the current transaction
	// or a new one; ok is false if there is none such. An empty State stands for no
	// record. Empty Files stay as they are.
	Record(ctx context.Context, job, old string, next Record) (ok bool, err error)
	// Stamp returns the table's identity: a text that changes when it is made anew, or "".
	Stamp(ctx context.Context) (string, error)
	// Count counts the table's rows, up to a limit.
	Count(ctx context.Context, limit int64) (int64, error)
}

// A beginner is a [Ledger] that can start a transaction before it sends. The loader then
// counts the table's rows within that, so that no truncation comes between them and a packet.
type beginner interface {
	// Begin starts a transaction, unless one is under way.
	Begin(ctx context.Context) error
}

// Record is what a [Ledger] keeps of a job. Its texts are ASCII.
type Record struct {
	State string
	Files string
	Rows  int64 // that the job has put where readers see them
}

// Stager is a session that, for [Replace], sends rows to a stage that readers do
// not see. A table has one stage, which outlasts sessions.
type Stager interface {
	// Stage makes the stage if it is missing, and counts its rows.
	Stage(ctx context.Context) (rows int64, err error)
	// Publish puts the staged rows in place of the table's, within the current
	// transaction or a new one, and counts them.
	Publish(ctx context.Context) (rows int64, err error)
	// Unstage drops the stage, if there is one.
	Unstage(ctx context.Context) error
}

// Direct is a non-transactional sink: the rows that its Send takes are in the table
// for good. It embeds [NoTransactions]. A run has one such session, which outlives
// faults and so reconnects by itself. Packets are encoded in parallel, some rows
// perhaps more than once, and sent one at a time, in order. The job's progress is in
// a local file, which tells of each packet before it goes.
//
// With an error, Send returns how many of the packet's first rows the table took.
// The error tells of the others:
//
//   - A [*RowError]: none is in the table. If its Row is the next one, that is a bad
//     row and the rest is sent again. Otherwise the loader narrows it down.
//   - A [*StateError]: only the next Doubtful rows may be there.
//   - Any other: all may be there.
//
// Rows that may be there come again, after a transient fault or in a later run, as one
// packet with the same First and Last, and with Doubted set. A session that cannot
// take them without doubling some returns [ErrInDoubt], and is not asked again.
type Direct interface {
	Session
	// Inspect tells whether the rows of earlier runs may still be there. One may have gone
	// on after Connect, so it must go by what was seen no sooner than Columns.
	Inspect(ctx context.Context) (Standing, error)
	// Join is called once, after Bind and before the first Send, unless the job is
	// finished. A dry run calls it too.
	Join(ctx context.Context, job Job) error
}

// NoTransactions is the Commit and Rollback of a [Direct] session.
type NoTransactions struct{}

// Commit does nothing.
func (NoTransactions) Commit(context.Context) error { return nil }

// Rollback does nothing.
func (NoTransactions) Rollback(context.Context) error { return nil }

// Standing is a table's status, as far as a [Direct] session knows it. It may know nothing.
type Standing struct {
	Stamp string // changes when the table is made anew, and only then
	Empty bool   // a job that has loaded rows then starts over
}

// Job is what a [Direct] session is told of a run.
type Job struct {
	// Attempt is 32 hexadecimal digits that stand for the job, its table and its start
	// from the first row, which was at Started. Resuming and tokens keep both, unless
	// the user has had to settle a doubt.
	Attempt    string
	Started    time.Time
	Done       int64 // the rows that earlier runs have loaded or rejected
	MaxRejects int64
	// FromFiles means that every run has the same rows, but for the last digits of sums
	// of floats. Otherwise only those that are done have been compared.
	FromFiles bool

	Workers     int
	Connections int   // the most that the user allows, or 0
	Memory      int64 // that the session may hold, or 0 for any
	TempDir     string

	// Notify tells the user something. Any goroutine may call it.
	Notify func(notice string)
	// Transmit calls send, for a request that is no packet of the loader's, once the rates allow it, and
	// counts that as a packet. Any goroutine may call it.
	Transmit func(ctx context.Context, rows, bytes int, send func() error) error
}

// Holder is a buffered sink: a [Direct] session that may keep all rows back until the
// source has ended. Its Send then only takes them, and may keep the packet's Data and
// Body if it sets them to nil. Nothing is retried, no row counts as loaded before Release
// has succeeded, and a run has neither a limit nor a token.
type Holder interface {
	Direct
	// Holds reports whether this run does so. It is asked once, after Bind.
	Holds() bool
	// Release sends all rows. Unless the target is idempotent, or Release succeeds or
	// gives a [*StateError] with no doubtful rows, later runs stop until the table's
	// stamp changes. They repeat the error, so it should say what to do.
	Release(ctx context.Context) error
}

// Surveyor is a [Direct] session that has to see all of a job's rows, in every run,
// before it can send any.
type Surveyor interface {
	Direct
	// Survey is called after Join. It returns the same rows, bad ones too, in the same
	// order, with one more column at the end. Encoders get that after the schema's.
	Survey(rows vector.Stream) vector.Stream
}

// StateError is a fault after which a [Direct] session knows what the table has.
type StateError struct {
	Doubtful int // how many rows, after those taken, may be in the table
	Err      error
}

func (e *StateError) Error() string { return e.Err.Error() }

func (e *StateError) Unwrap() error { return e.Err }

// ErrInDoubt stops a job that cannot find out whether some rows have arrived.
// [Destination.Arrived] settles it.
var ErrInDoubt = errors.New("sending them again could double them")
