package spill

import (
	"context"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/vector"
)

// A Workspace is what a blocking operator has for one run: memory, and a file for the rest.
type Workspace struct {
	Account *memory.Account
	File    *File
	// Share is the bytes that the account is guaranteed. The operator must be able to
	// get on with them alone.
	Share int64

	workers int
}

// NewWorkspace returns a workspace with a subaccount of account. It costs nothing until it starts.
func NewWorkspace(account *memory.Account, workers int, folder string) *Workspace {
	account = account.Sub()
	return &Workspace{Account: account, File: &File{Folder: folder, Account: account}, workers: workers}
}

// Start claims the workspace's share of the pool.
func (w *Workspace) Start() { w.Share = w.Account.GuaranteeShare(w.workers) }

// Close removes the file, and gives all the memory back.
func (w *Workspace) Close() {
	w.File.Close()
	w.Account.Close()
}

// Blocking is a pipeline breaker: an operator that must consume its whole input before
// it gives a row. The first Claim does that, and the others wait for it. The workspace
// starts with the first cursor, so before any operator below can fill the pool, and closes
// with the last one. For cursors that come one after another, see [Held].
type Blocking struct {
	schema    *arrow.Schema
	workspace *Workspace
	consume   func(context.Context) (vector.Stream, error)

	consuming sync.Once
	err       error

	mu      sync.Mutex
	cursors int           // that are open
	begun   bool          // whether the workspace is in use
	result  vector.Stream // nil once all its parts are claimed, so that its memory can go
}

// NewBlocking returns the stream that consume will make, in workspace.
func NewBlocking(schema *arrow.Schema, workspace *Workspace, consume func(context.Context) (vector.Stream, error)) *Blocking {
	return &Blocking{schema: schema, workspace: workspace, consume: consume}
}

// Schema implements [vector.Stream].
func (b *Blocking) Schema() *arrow.Schema { return b.schema }

// Open implements [vector.Stream].
func (b *Blocking) Open() vector.Cursor {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cursors == 0 && !b.begun {
		b.workspace.Start()
	}
	b.cursors++
	return &blockingCursor{of: b}
}

// Consume consumes the input, unless that has been done, and returns how it went.
func (b *Blocking) Consume(ctx context.Context) error {
	b.consuming.Do(func() {
		b.setResult(nil)
		var result vector.Stream
		if result, b.err = b.consume(ctx); b.err == nil {
			b.setResult(result)
		}
	})
	return b.err
}

func (b *Blocking) setResult(result vector.Stream) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.begun = true
	b.result = result
}

// openResult returns nil if no part is left.
func (b *Blocking) openResult() vector.Cursor {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.result == nil {
		return nil
	}
	return b.result.Open()
}

func (b *Blocking) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cursors--
	switch {
	case b.cursors > 0:
	case b.begun:
		b.workspace.Close()
	default:
		b.workspace.Account.Close()
	}
}

type blockingCursor struct {
	vector.Cursor // of the result, from the first Claim on
	of            *Blocking
}

func (c *blockingCursor) Claim(ctx context.Context) (part int, ok bool, err error) {
	if err := c.of.Consume(ctx); err != nil {
		return 0, false, err
	}
	if c.Cursor == nil {
		c.Cursor = c.of.openResult()
		if c.Cursor == nil {
			return 0, false, nil
		}
	}
	part, ok, err = c.Cursor.Claim(ctx)
	if !ok && err == nil {
		c.of.setResult(nil)
	}
	return part, ok, err
}

func (c *blockingCursor) Close() {
	if c.Cursor != nil {
		c.Cursor.Close()
	}
	if c.of != nil {
		c.of.leave()
	}
	*c = blockingCursor{}
}
