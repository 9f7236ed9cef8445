package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/internal/work"
)

// Load fills a table with the rows of a source. It matches columns by name: exactly,
// or else without regard to case. The table's other columns take their defaults.
//
// Rows are committed a packet at a time, in order, each with a note of how far the
// job has come. So after any failure the same call goes on from there. The table
// remembers the source's files, which an append never loads twice; a finished replace
// or upsert runs again. The report holds even if there is an error.
// That needs a session that is a [Ledger] or [Direct]: any other gets the rows again.
// docs/reruns.md has the rules, and docs/targets.md what targets without
// transactions can promise.
func Load(ctx context.Context, source Source, to Destination) (Report, error) {
	l, err := newLoader(source, to)
	if err != nil {
		return Report{}, err
	}
	return l.load(ctx)
}

func newLoader(source Source, to Destination) (*loader, error) {
	if err := to.Check(); err != nil {
		return nil, err
	}
	carried, loaded, err := to.carried(source.Schema)
	if err != nil {
		return nil, err
	}
	request, err := to.request(loaded)
	if err != nil {
		return nil, err
	}
	edits, err := to.edits(request)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Destination: to, source: source, request: request, edits: edits, carried: carried, promise: to.Target.Promise(),
		job: newJob(source, &to, request, edits.Part), throttle: newThrottle(&to), tally: newTally(to.Table),
	}
	l.request.Notify = l.notice
	if l.job.nameless && (to.Token != "" || to.Limit > 0 && !to.DryRun) {
		return nil, wording.New("rows that come from no files need a --name for --limit and --token")
	}
	return l, nil
}

func (l *loader) load(ctx context.Context) (Report, error) {
	defer l.close(ctx)
	err := l.blame(ctx, l.run(ctx))
	return l.report(err), err
}

// blame names the table in an error, if there is one.
func (l *loader) blame(ctx context.Context, err error) error {
	if err != nil {
		// Drivers have their own words for a context that has ended.
		if _, ok := errors.AsType[account](err); !ok {
			err = cmp.Or(ctx.Err(), err)
		} else if !errors.Is(err, ctx.Err()) {
			err = errors.Join(ctx.Err(), err)
		}
		err = fmt.Errorf("loading table %q: %w", l.Table, l.explain(err))
	}
	return err
}

// A loader is one run of a job. A run goes through these states:
//
//	connect ─► admit ─┬─► nothing new: "already loaded"
//	                  ├─► stop, and name the flag that settles it
//	                  └─► flow ─► finish: publish a stage, or release held rows
//
// Admission compares the listed files with the table's history, and gives the run a
// checkpoint to start from. In the flow, the batcher cuts the rows after that into
// txBatches. Each is encoded and sent by a goroutine of its own, but they commit in
// order, so one position says how far the job has come:
//
//	rows       1 to 900    901 to 1800    1801 to 2700       2701 to …
//	txBatch    committed   committing     sent, uncommitted  filling
//	                     ▲
//	                     checkpoint {Row: 900}
//
// The second txBatch stores {Row: 1800} in the transaction that has its rows. After a kill
// the table has both or neither, and the database rolls the third back. The next run
// then reads from the checkpoint's Place, passes over Skip rows and goes on.
type loader struct {
	Destination
	source   Source
	request  Request
	edits    edit.Request
	promise  Promise
	job      job
	throttle *throttle
	tally    *tally

	divisions int // of the job, if this run only readies it for them

	// These are set before the first row is read.
	columns    []Column
	newEncoder func() Encoder
	recorded   bool        // whether a ledger keeps the progress
	inTurn     bool        // whether a packet has to wait until the one before it has committed
	direct     Direct      // the session, if it is such
	held       *checkpoint // what the table has, while a holder keeps rows back
	reading    Reading
	carried    []int // the reading's columns that encoders get
	rejects    *rejectFile
	watch      watch
	// afterReplacement is the history that a replacement leaves, encoded.
	afterReplacement []byte
	connections      []*connection    // all; the first holds the job's lock
	idle             chan *connection // those that no txBatch has

	// These belong to the txBatch whose turn it is.
	checkpoint checkpoint
	filled     bool         // whether a packet that may delete has told the history that the table has rows
	setbacks   int          // packets that were sent before their turn in vain
	waitUntil  atomic.Int64 // the number of the first txBatch that may try that again

	transmitted sync.Mutex // for counting a holder's requests
}

func (l *loader) run(ctx context.Context) (err error) {
	if err := l.checkRejectsPath(); err != nil {
		return err
	} else if err := l.start(ctx); err != nil {
		return err
	}
	if l.checkpoint.Done {
		err := l.checkStream(ctx)
		l.tally.AlreadyLoaded, l.checkpoint.Done = err == nil, err == nil
		return err
	} else if l.job.Idle {
		return nil
	}
	if l.Rejects != "" {
		if l.rejects, err = openRejects(ctx, l); err != nil {
			return err
		}
	}
	if l.reading, err = l.source.Read(l.checkpoint.Place); err != nil {
		return err
	}
	if err = l.join(ctx); err == nil {
		err = l.flow(ctx)
	}
	switch {
	case (errors.Is(err, errUnlike) || errors.Is(err, ErrInDoubt)) && l.recorded && l.held == nil:
		return errors.Join(err, l.noteUnlike(ctx))
	case err != nil || !l.checkpoint.Done:
		return err
	case l.held != nil:
		return l.release(ctx)
	case l.direct != nil && l.recorded && l.request.Mode != Replace: // whose packets do not look
		return l.retry(ctx, l.connections[0], func(s Session) error { return l.checkStamp(ctx, s.(Ledger), new(l.checkpoint)) })
	default:
		return l.unstage(ctx)
	}
}

// flow runs the batcher and a goroutine for each txBatch that it may fill.
func (l *loader) flow(ctx context.Context) error {
	workers := work.Threads(l.reading.Limits.Workers)
	// A connection to spare keeps the server busy while another waits for its turn.
	writers := max(min(cmp.Or(l.Connections, min(2*workers-1, 4)), l.promise.Writers), 1)
	if l.inTurn {
		writers = 1
	}
	lanes := writers + 2 // one txBatch is being filled, and one encoded
	if l.direct != nil {
		writers, lanes = 1, 2+min(workers, 4)
	}
	l.idle = make(chan *connection, writers)
	l.idle <- l.connections[0]
	b := newBatcher(l, lanes)
	var readErr error // which lets the rows before it finish
	err := work.Run(ctx, 1+lanes, func(ctx context.Context, worker int) error {
		if worker == lanes {
			readErr = b.run(ctx)
			return nil
		}
		for p := range b.full {
			if err := l.deliver(ctx, p); err != nil {
				return err
			}
			b.empty <- p
		}
		return nil
	})
	if err = cmp.Or(err, readErr); err == nil && b.taken != l.tally.RowsLoaded+l.tally.RowsRejected {
		err = fmt.Errorf("the counts do not add up: of %d rows, %d were loaded and %d rejected",
			b.taken, l.tally.RowsLoaded, l.tally.RowsRejected)
	}
	return err
}

func (l *loader) unstage(ctx context.Context) error {
	if l.request.Mode != Replace || l.DryRun {
		return nil
	}
	return l.retry(ctx, l.connections[0], func(s Session) error { return l.dropStage(ctx, s) })
}

func (l *loader) close(ctx context.Context) {
	for _, conn := range l.connections[min(1, len(l.connections)):] {
		conn.drop()
	}
	if len(l.connections) > 0 {
		l.forget(ctx)
		l.connections[0].drop()
	}
	l.rejects.close()
}
