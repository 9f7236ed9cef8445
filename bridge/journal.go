package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sluice/sluice/internal/wholefile"
)

// A journal makes a [Ledger] of a direct session, by keeping the job's record in a
// local file. Its lock ends only with the session, so no other run changes the record.
type journal struct {
	Direct
	path    string
	lock    *flock.Flock
	entry   entry
	upserts bool // whether a row that a later one supersedes may count as loaded, and not be sent
}

// An entry is what a journal's file holds, sealed.
type entry struct {
	State string `json:"state"`
	Files string `json:"files"`
}

func newJournal(s Direct, l *loader) (_ *journal, err error) {
	folder := l.ProgressDir
	if folder == "" {
		if folder, err = stateFolder(); err != nil {
			return nil, journalError(err)
		}
	}
	path := filepath.Join(folder, hashTexts(l.promise.Address, l.Table, l.job.key))
	j := &journal{Direct: s, path: path + ".progress", lock: flock.New(path + ".lock")}
	j.upserts = l.request.Mode == Upsert
	return j, journalError(os.MkdirAll(folder, 0o700))
}

func stateFolder() (string, error) {
	if folder := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(folder) {
		return filepath.Join(folder, "sluice"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "sluice"), err
}

func journalError(err error) error {
	if err == nil {
		return nil
	}
	return permanent{fmt.Errorf("keeping the job's progress: %w; name another folder with --progress-dir, "+
		"or do without resuming with --no-progress", err)}
}

func (j *journal) Lock(context.Context, string) (bool, error) {
	ok, err := j.lock.TryLock()
	return ok, journalError(err)
}

func (j *journal) Close() {
	j.Direct.Close()
	_ = j.lock.Close() // the end of the process also unlocks
}

func (j *journal) Prepare(ctx context.Context) error {
	text, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return journalError(err)
	}
	word := cmp.Or(strings.TrimSpace(string(text)), "empty")
	if j.entry, err = unseal[entry](word); err != nil {
		j.entry = entry{State: word} // which the loader finds unreadable for the same reason
		return nil
	}
	standing, err := j.Inspect(ctx)
	old, _ := unseal[progress](j.entry.State)
	hadRows := old.Loaded > 0 && !old.Doubt.held() && (old.Done || !j.upserts)
	if standing.Empty && (standing.Stamp != old.Stamp || hadRows) {
		j.entry = entry{}
	}
	return err
}

func (j *journal) Recall(context.Context, string) (Record, error) {
	return Record{State: j.entry.State, Files: j.entry.Files}, nil
}

func (j *journal) Record(_ context.Context, _, _ string, record Record) (bool, error) {
	next := entry{record.State, cmp.Or(record.Files, j.entry.Files)}
	err := wholefile.Write(j.path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, seal(next))
		return err
	}, nil)
	if err == nil {
		j.entry = next
	}
	return err == nil, journalError(err)
}

func (j *journal) Stamp(ctx context.Context) (string, error) {
	standing, err := j.Inspect(ctx)
	return standing.Stamp, err
}

// Count cannot count, and so never finds rows missing.
func (*journal) Count(_ context.Context, limit int64) (int64, error) { return limit, nil }
