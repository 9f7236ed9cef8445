package bridge

import (
	"cmp"
	"context"
	"strings"

	"github.com/sluice/sluice/internal/rejects"
)

// A rejectFile takes the bad rows of a load.
type rejectFile struct {
	*rejects.File
	written int64 // the number of the last row that may be in the file
}

// label returns what marks a job's lines, which the same job in another database must leave alone.
func (l *loader) label(p checkpoint) string {
	return cmp.Or(p.Label, hashTexts(l.job.id, l.Table, l.promise.Address)[:16])
}

func openRejects(ctx context.Context, l *loader) (*rejectFile, error) {
	job := rejects.Job{Path: l.Rejects, Label: l.label(l.checkpoint), DryRun: l.DryRun}
	for _, file := range l.job.files {
		path, _, _ := strings.Cut(file, "\x00")
		job.Inputs = append(job.Inputs, path)
	}
	file, err := rejects.Open(ctx, job, l.checkpoint.Row)
	if err != nil {
		return nil, err
	}
	return &rejectFile{file, l.checkpoint.Row}, nil
}

func (f *rejectFile) close() {
	if f != nil {
		f.Close()
	}
}

// write puts a txBatch's bad rows after one row and up to another on disk, in place of
// those of an earlier try.
func (f *rejectFile) write(p *txBatch, after, upTo int64) error {
	if f == nil || p.rejected() == 0 {
		return nil
	}
	if f.written > after {
		if err := f.Trim(after); err != nil {
			return err
		}
	}
	var rows []rejects.Row
	for _, r := range p.rejections() {
		if r.Row <= after || r.Row > upTo {
			continue
		}
		row := rejects.Row{Number: r.Row, Column: r.Column, Reason: r.reason(), Text: r.text}
		if r.at >= 0 {
			row.Values = rejects.Values(p.loader.carriedFields(), p.rows.Columns, r.at)
		}
		rows = append(rows, row)
	}
	f.written = upTo
	return cmp.Or(f.Add(rows...), f.Sync())
}
