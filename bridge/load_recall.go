package bridge

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/work"
)

func init() {
	inventory.Recall = func(ctx context.Context, destination any) (remembered inventory.Remembered, err error) {
		to := destination.(Destination)
		err = work.Catch(func() error { return recallTable(ctx, &to, &remembered) })
		return remembered, err
	}
}

func recallTable(ctx context.Context, to *Destination, remembered *inventory.Remembered) error {
	if local, err := newJournal(nil, to); err == nil {
		if record, _ := local.Recall(ctx, historyKey); record.State != "" {
			return recallJobs(ctx, local, remembered)
		}
	}
	request := Request{Schema: arrow.NewSchema(nil, nil), Table: to.Table, Mode: Append, DryRun: true, ProgressTable: to.ProgressTable}
	s, err := to.Target.Connect(ctx, request)
	if err != nil {
		return err
	}
	defer s.Close()
	ledger, ok := s.(Ledger)
	if !ok {
		return nil
	}
	rows, err := ledger.Count(ctx, 1)
	if err != nil {
		return err
	}
	remembered.Emptied = rows == 0
	if p, ok := s.(peeker); ok && to.DryRun {
		records, err := p.Peek(ctx)
		if err != nil {
			return err
		}
		ledger = peeked{ledger, records}
	}
	return recallJobs(ctx, ledger, remembered)
}

// A peeker reads its table's records with no lock and no right to write, which [Ledger.Recall] needs.
type peeker interface {
	Peek(ctx context.Context) (map[string]Record, error)
}

// peeked is a ledger as it was at one moment.
type peeked struct {
	Ledger
	records map[string]Record
}

func (p peeked) Recall(_ context.Context, job string) (Record, error) { return p.records[job], nil }

func recallJobs(ctx context.Context, ledger Ledger, remembered *inventory.Remembered) error {
	record, err := ledger.Recall(ctx, historyKey)
	if err != nil {
		return err
	}
	h, _, err := parseHistory(record)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	for _, entry := range h.Jobs {
		job := inventory.Job{
			ID: entry.Meaning[:min(len(entry.Meaning), 8)], Name: entry.Called, Mode: string(entry.Mode), Path: entry.Path,
			Outline: entry.Outline, Files: h.filesOf(entry.Files), Loaded: entry.Loaded,
			Matches: func(hint, name string) bool { return entry.Hint == hashTexts(hint) && entry.Name == hashTexts(name) },
		}
		if entry.Began != 0 {
			job.Began = time.Unix(entry.Began, 0)
		}
		for _, open := range h.Open {
			if open.Job != entry.Meaning {
				continue
			}
			switch s, err := recallAttempt(ctx, ledger, open.Key); {
			case err != nil:
				return err
			case s.Done:
				job.Files, job.Loaded = inventory.Merge(job.Files, h.filesOf(open.Files)), job.Loaded+s.Loaded
			default:
				job.Unfinished = append(job.Unfinished, inventory.Attempt{Files: h.filesOf(open.Files), Loaded: s.Loaded, Rejected: s.Rejected})
			}
		}
		remembered.Jobs = append(remembered.Jobs, job)
	}
	return nil
}
