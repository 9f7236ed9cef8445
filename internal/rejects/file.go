// Package rejects writes the bad rows of a load or a query to a file, as JSON Lines.
package rejects

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/wholefile"
)

// Job says whose bad rows go where.
type Job struct {
	Path   string
	Label  string   // that marks the job's lines
	Inputs []string // the paths that it reads
	DryRun bool
}

// File takes a job's bad rows. Each line starts with the job and the row's number, by
// which a later run knows those that were written for rows that it makes again. Other
// lines in the file are left as they are.
type File struct {
	file     *os.File
	path     string
	regular  bool   // as opposed to a pipe or a terminal
	job      string // how the job's lines start
	mark     string // what follows that in this run's lines
	unsynced bool
	unwatch  func() bool
}

const (
	realMark = `"row":`
	dryMark  = `"dry_run":true,"row":`
)

// Open opens the file for a run that goes on after so many rows. The end of ctx ends
// any wait for the reader of a pipe.
func Open(ctx context.Context, job Job, done int64) (*File, error) {
	if slices.ContainsFunc(job.Inputs, wholefile.Leads(job.Path)) {
		return nil, fmt.Errorf("the file for rejects, %s, is one that the query reads; put it elsewhere", job.Path)
	}
	f := &File{path: job.Path, job: `{"job":"` + job.Label + `",`, mark: realMark}
	if job.DryRun {
		f.mark = dryMark
	}
	file, err := wholefile.OpenToWrite(ctx, f.path, os.O_APPEND|os.O_CREATE)
	if err != nil {
		return nil, blame(err)
	}
	f.file, f.unwatch = file, context.AfterFunc(ctx, func() { _ = file.SetWriteDeadline(time.Now()) })
	info, err := file.Stat()
	f.regular = err == nil && info.Mode().IsRegular()
	if f.regular {
		_ = wholefile.SyncFolder(filepath.Dir(f.path)) // the folder may not be readable
		err = f.trim(done)
	}
	if err != nil {
		f.Close()
		return nil, blame(err)
	}
	return f, nil
}

func blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the file for rejects: %w", err)
}

// Add appends a line for each row.
func (f *File) Add(rows ...Row) error {
	var lines []byte
	for _, row := range rows {
		lines, f.unsynced = row.appendTo(append(lines, f.job+f.mark...)), f.regular
	}
	_, err := f.file.Write(lines)
	return blame(err)
}

// Sync puts the lines on disk.
func (f *File) Sync() error {
	if !f.unsynced {
		return nil
	}
	f.unsynced = false
	return blame(f.file.Sync())
}

// Trim removes the job's lines for the rows after the first done.
func (f *File) Trim(done int64) error {
	if !f.regular {
		return nil
	}
	return blame(f.trim(done))
}

// Close releases the file.
func (f *File) Close() {
	f.unwatch()
	_ = f.file.Close() // what counts is synced
}

// stale reports whether a line is the job's, and is torn, of a dry run, or about a
// row after the first done.
func (f *File) stale(line string, done int64) bool {
	rest, ours := strings.CutPrefix(line, f.job)
	if !strings.HasSuffix(line, "\n") {
		return ours || strings.HasPrefix(f.job, line)
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(rest, realMark), ",")
	row, _ := strconv.ParseInt(number, 10, 64)
	return ours && (strings.HasPrefix(rest, dryMark) || f.mark == realMark && row > done)
}

// lines calls visit for each line of the file.
func (f *File) lines(visit func(line string)) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for reader := bufio.NewReader(file); err == nil; {
		var line string
		if line, err = reader.ReadString('\n'); line != "" {
			visit(line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// trim removes the stale lines, and makes the file end with a whole one.
func (f *File) trim(done int64) error {
	var kept, dropped int64
	mixed, torn := false, false
	err := f.lines(func(line string) {
		if f.stale(line, done) {
			dropped++
		} else {
			kept, mixed, torn = kept+int64(len(line)), dropped > 0, !strings.HasSuffix(line, "\n")
		}
	})
	if err == nil && mixed {
		err = f.rewrite(done)
	} else if err == nil && dropped > 0 {
		err = cmp.Or(os.Truncate(f.path, kept), f.file.Sync())
	}
	if err == nil && torn {
		_, err = f.file.WriteString("\n")
	}
	return err
}

// rewrite is trim for a file that another job has added to since.
func (f *File) rewrite(done int64) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(f.path), ".rejects")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	writer := bufio.NewWriter(next)
	err = f.lines(func(line string) {
		if !f.stale(line, done) {
			_, _ = writer.WriteString(line) // Flush has the error
		}
	})
	if err = cmp.Or(err, writer.Flush(), next.Chmod(info.Mode()), next.Sync(), next.Close()); err != nil {
		return err
	}
	_ = f.file.Close()
	if err := os.Rename(next.Name(), f.path); err != nil {
		return err
	}
	_ = wholefile.SyncFolder(filepath.Dir(f.path))
	f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}
