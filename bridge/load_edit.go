package bridge

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/wording"
)

// An editor is a session of sluice's own SQL targets, which can do more than their modes.
type editor interface {
	Session
	Ledger
	widener
	// Edit is called right after Connect. It reports whether the database can do such things.
	Edit(request edit.Request) bool
	// Overlaps reports whether a packet may be sent before the one before it has committed.
	Overlaps() bool
	// TakeTurn has a transaction wait for those of other loads that it could conflict with. If it has
	// sent a packet before its turn, holds reports whether that is still right after what has committed since.
	TakeTurn(ctx context.Context, hasSent bool) (holds bool, err error)
	// Outcome tells of the last Send or Publish.
	Outcome() edit.Outcome
	// ForgetDeleted lets rows of any version bring back the keys that were deleted so far,
	// within the current transaction or a new one.
	ForgetDeleted(ctx context.Context) error
}

// askToEdit tells a new session what the load needs beyond its mode.
func (l *loader) askToEdit(s Session) error {
	e, isEditor := s.(editor)
	if isEditor && e.Edit(l.edits) {
		return nil
	}
	for _, flag := range []struct {
		name  string
		isSet bool
	}{
		{"--newest-by", l.edits.HasVersion}, {"--delete-if", l.edits.Deletes},
		{"--replace-where", l.edits.Part != nil}, {"--add-columns", l.AddColumns && l.widener(s) == nil},
	} {
		if flag.isSet {
			return fmt.Errorf("this target cannot do %s, as PostgreSQL, MySQL and SQLite can", wording.Of(flag.name))
		}
	}
	return nil
}

// takeTurn is [editor.TakeTurn] for any session.
func (l *loader) takeTurn(ctx context.Context, s Session, hasSent bool) (holds bool, _ error) {
	if !l.edits.HasChanges() || l.DryRun {
		return true, nil
	}
	return s.(editor).TakeTurn(ctx, hasSent)
}

// carriedFields returns those of the columns that encoders get.
func (l *loader) carriedFields() *arrow.Schema {
	var fields []arrow.Field
	for _, column := range l.carried {
		if column < l.source.Schema.NumFields() { // a surveyor adds one
			fields = append(fields, l.source.Schema.Field(column))
		}
	}
	return arrow.NewSchema(fields, nil)
}

// amendHistory changes the table's history, if it has one, in the session's transaction.
func amendHistory(ctx context.Context, ledger Ledger, change func(*history) error) error {
	record, err := ledger.Recall(ctx, historyKey)
	if err != nil || record.State == "" {
		return err
	}
	h, before, damage := parseHistory(record)
	if damage != nil {
		return nil //nolint:nilerr // the next admission reports it
	} else if err := change(h); err != nil {
		return err
	}
	after := h.encode()
	if bytes.Equal(before, after) {
		return nil
	}
	ok, err := storeHistory(ctx, ledger, record.State, after)
	if err == nil && !ok {
		return errConflict
	}
	return err
}

// noteFilling is for a transaction that may have deleted the table's last row. A table that
// its own jobs have left empty has lost nothing, so it must not start over as an emptied one does.
func (l *loader) noteFilling(ctx context.Context, ledger Ledger, wasNoted bool) (filled bool, _ error) {
	rows, err := ledger.Count(ctx, 1)
	if err != nil || rows > 0 && wasNoted {
		return rows > 0, err
	}
	return rows > 0, amendHistory(ctx, ledger, func(h *history) error {
		h.Filled = rows > 0
		for _, open := range h.Open {
			if h.Filled || open.Mode == Replace { // whose rows are still to come
				continue
			}
			s, err := recallAttempt(ctx, ledger, open.Key)
			if err != nil {
				return err
			}
			open.Gone = s.Loaded
		}
		return nil
	})
}
