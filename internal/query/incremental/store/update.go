package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/spill"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/vector"
)

// A table is one of an [agg.Partial], as it is stored. Of rows with the same keys in
// several segments, the newest counts.
type table struct {
	schema   *arrow.Schema
	types    []arrow.DataType // of the schema's columns, and then of the hash
	keys     int
	names    []string   // of the schema's columns, as they are stored
	segments []*segment // newest first
}

// rowCopies is how often a worker holds each row of the part that it merges.
const rowCopies = 6

// Emit says which groups an [Update] gives.
type Emit uint8

// The choices of Emit.
const (
	Changed Emit = iota // those that are new or have changed
	New
	Touched // those that the new rows fall into
	All
	Vanished // the stored ones that its Survivors lack; it reads no input, and is never committed
)

// Update is an aggregation that starts from a folder's states. As a stream, it gives
// the results of some groups. It changes nothing until it is committed.
type Update struct {
	// Emit may be set until the stream is read.
	Emit      Emit
	Survivors *Update // a complete one that was made anew

	folder *Folder
	anew   bool
	input  vector.Stream
	steps  *agg.Steps
	tables []*table

	workers      int
	workerMemory int64 // for a run that is being made, or a part that is being merged
	workspace    *spill.Workspace
	blocking     *spill.Blocking

	groups *pass // that makes the first table, until that is done
	result *pass
}

// NewUpdate stands in for [agg.Group]. If anew is set, the input is that of all files,
// and the update takes the place of the stored states.
func (f *Folder) NewUpdate(input vector.Stream, spec agg.Spec, anew bool) (*Update, error) {
	u := &Update{folder: f, anew: anew, input: input, workers: work.Threads(spec.Workers)}
	account := memory.OrPrivate(private.Of(&spec).Account, spec.Memory)
	private.Of(&spec).Account = account
	u.workspace = spill.NewWorkspace(account, u.workers, spec.TempDir)
	u.workerMemory = min(max(account.Limit()/6/int64(rowCopies*u.workers), 4*blockBytes), 64<<20)
	var err error
	if u.steps, err = agg.NewSteps(input.Schema(), spec); err != nil {
		return nil, err
	}
	for _, schema := range u.steps.Tables() {
		t := &table{schema: schema, keys: schema.NumFields()}
		for _, field := range schema.Fields() {
			t.types = append(t.types, vector.ValueType(field.Type))
		}
		t.types, u.tables = append(t.types, arrow.PrimitiveTypes.Uint64), append(u.tables, t)
	}
	u.tables[0].keys = len(spec.Keys)
	u.blocking = spill.NewBlocking(u.steps.Schema(), u.workspace, u.start)
	return u, nil
}

// Schema lists the keys and the calls.
func (u *Update) Schema() *arrow.Schema { return u.steps.Schema() }

// Open returns a cursor. The first Claim on any reads the whole input.
func (u *Update) Open() vector.Cursor { return u.blocking.Open() }

// start reads the input, updates the DISTINCT sets, and plans the pass over the groups.
func (u *Update) start(ctx context.Context) (vector.Stream, error) {
	if !u.anew {
		if err := u.folder.openSegments(u.tables); err != nil {
			return nil, err
		}
	}
	if u.Emit == Vanished {
		return u.vanished(), nil
	}
	var groups *delta
	err := u.steps.Reduce(ctx, u.input, func(p agg.Partial) (err error) {
		groups, err = u.foldSets(ctx, p)
		return err
	})
	if err != nil {
		return nil, err
	}
	if u.groups, err = u.newPass(u.tables[0], groups); err != nil {
		return nil, err
	}
	u.groups.repeats = u.Emit == Touched
	u.groups.onlyNew = u.Emit == New
	u.result = u.groups
	if u.Emit == All {
		if err = u.drainGroups(ctx); err == nil {
			u.result, err = u.newPass(u.tables[0], nil)
		}
	}
	u.result.finishes = true
	return u.result, err
}

func (u *Update) vanished() *pass {
	survivors := &delta{spilled: u.Survivors.tables[0].segments}
	for _, s := range survivors.spilled {
		survivors.rows += s.rows
		survivors.bytes += s.bytes
	}
	p := u.planPass(u.tables[0], survivors, true)
	p.finishes, p.onlyOld = true, true
	return p
}

// foldSets stores the rows of DISTINCT sets that are new, and returns the delta of the
// groups, which counts just those.
func (u *Update) foldSets(ctx context.Context, p agg.Partial) (*delta, error) {
	if len(p) == 1 {
		return u.collect(ctx, u.tables[0], p[0])
	}
	var passes []*pass
	for i := 1; i < len(p); i++ {
		rows, err := u.collect(ctx, u.tables[i], p[i])
		if err != nil {
			return nil, err
		}
		fresh, err := u.newPass(u.tables[i], rows)
		if err != nil {
			return nil, err
		}
		p[i], passes = fresh, append(passes, fresh)
	}
	folded, err := u.steps.Fold(p)
	if err != nil {
		return nil, err
	}
	groups, err := u.collect(ctx, u.tables[0], folded)
	for _, done := range passes {
		err = cmp.Or(err, u.settle(done))
	}
	return groups, err
}

func (u *Update) drainGroups(ctx context.Context) error {
	p := u.groups
	p.finishes = false
	err := p.drain(ctx, u.workers)
	if err == nil {
		u.groups, err = nil, u.settle(p)
	}
	return err
}

// settle gives a table what a pass has made of it.
func (u *Update) settle(p *pass) error {
	if !p.finish() {
		return errors.New("the state cannot advance, since the result was not read to its end")
	}
	u.workspace.Account.Shrink(p.delta.heldBytes + p.reserved)
	p.delta.held = nil
	if p.delta.file == nil {
		return nil
	}
	return p.delta.file.Truncate(0) // a commit may leave its removal to the next run
}

// Complete makes the new segments, if nobody has read the stream. It may be called again.
func (u *Update) Complete(ctx context.Context) error {
	defer u.workspace.Close()
	isUnread := u.result == nil
	if err := u.blocking.Consume(ctx); err != nil || u.groups == nil {
		return err
	}
	if isUnread {
		return u.drainGroups(ctx)
	} else if err := u.settle(u.groups); err != nil {
		return err
	}
	u.groups = nil
	return nil
}
