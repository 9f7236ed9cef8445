package bridge

import (
	"context"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/work"
)

// Recall returns the files that a table has had from the append whose Origin has a hint, and
// their outline, or nothing. It is for sluice's own queries, and no promise to users.
func Recall(ctx context.Context, to Destination, hint string) (known []inventory.File, outline []byte) {
	// Any fault is left for the load to meet.
	_ = work.Catch(func() (err error) {
		known, outline, err = recallJob(ctx, &to, hint)
		return err
	})
	return known, outline
}

// recallJob returns the files that an append has given its table, if that still has rows.
func recallJob(ctx context.Context, to *Destination, hint string) (known []inventory.File, outline []byte, _ error) {
	local, err := newJournal(nil, to)
	var ledger Ledger = local
	var record Record
	if err == nil {
		record, _ = local.Recall(ctx, historyKey)
	}
	if record.State == "" {
		request := Request{Schema: arrow.NewSchema(nil, nil), Table: to.Table, Mode: Append, DryRun: true, ProgressTable: to.ProgressTable}
		s, err := to.Target.Connect(ctx, request)
		if err != nil {
			return nil, nil, err
		}
		defer s.Close()
		var ok bool
		if ledger, ok = s.(Ledger); !ok {
			return nil, nil, nil
		} else if rows, err := ledger.Count(ctx, 1); rows == 0 {
			return nil, nil, err
		} else if record, err = ledger.Recall(ctx, historyKey); err != nil {
			return nil, nil, err
		}
	}
	h, _, err := parseHistory(record)
	for _, entry := range h.Jobs {
		if entry.Hint != hashTexts(hint) || entry.Name != hashTexts(to.Name) {
			continue
		}
		known, outline = h.filesOf(entry.Files), entry.Outline
		for _, open := range h.Open {
			if open.Job != entry.Meaning {
				continue
			}
			if s, err := recallAttempt(ctx, ledger, open.Key); err == nil && s.Done {
				known = inventory.Merge(known, h.filesOf(open.Files))
			}
		}
	}
	return known, outline, err
}
