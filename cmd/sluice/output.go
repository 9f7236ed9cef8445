package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/wholefile"
)

// writeOutput has write fill the file at path, or standard output if path is empty.
// A regular file is replaced only once all of it is on disk.
func writeOutput(ctx context.Context, path string, write func(io.Writer) error) error {
	if isReplaced(path) {
		return wholefile.Write(path, write, nil)
	} else if standard := standardStream(path); standard != nil {
		return write(standard)
	}
	file, err := wholefile.OpenToWrite(ctx, path, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// isReplaced reports whether an output is a file of its own, and no pipe or device.
func isReplaced(path string) bool {
	old, err := os.Stat(path)
	return standardStream(path) == nil && (err != nil || old.Mode().IsRegular())
}

// checkReport keeps a report from taking the place of anything else.
func (c *loadFlags) checkReport(to sluice.Destination) error {
	if _, err := os.Stat(filepath.Dir(c.Report)); err != nil {
		return usageError{fmt.Errorf("--report: %w", err)}
	}
	if slices.ContainsFunc(append(wholefile.OfDatabase(to.Target.Promise().Address), c.Rejects), wholefile.Leads(c.Report)) {
		return usageError{fmt.Errorf("--report %s is the database or the file for rejects; name another", c.Report)}
	}
	return checkReplaces("--report", c.Report, "rows_read")
}

// checkReplaces lets a JSON file of sluice's replace only one of its own kind, which has
// a certain member near its start. So it overwrites no input, however the run ends.
func checkReplaces(flag, path, member string) error {
	if !isReplaced(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil { // writing will tell, unless it is missing
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	if len(head) == 0 || head[0] == '{' && bytes.Contains(head, []byte(`"`+member+`":`)) {
		return nil
	}
	return usageError{fmt.Errorf("%s %s would overwrite a file of another kind; remove it, or name another", flag, path)}
}

// standardStream returns the stream that path stands for, which the shell may be
// appending to, or nil.
func standardStream(path string) *os.File {
	if path == "" {
		return os.Stdout
	}
	old, _ := os.Stat(path)
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if info, _ := standard.Stat(); os.SameFile(old, info) {
			return standard
		}
	}
	return nil
}

// An interruptibleWriter gives up on a write that a stalled reader keeps waiting.
// The write goes on, so the process should end.
type interruptibleWriter struct {
	w   io.Writer
	ctx context.Context
}

func (w interruptibleWriter) Write(b []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = w.w.Write(b)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-w.ctx.Done():
		return 0, w.ctx.Err()
	}
}
