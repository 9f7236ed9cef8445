package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sluice/sluice/scan"
)

const idleReaders = 16 // as many as fetch ahead at once

// A file is read in ranges, each by a reader of its own.
type file struct {
	cluster *cluster
	name    string
	entry   scan.Entry
	idle    chan *hdfs.FileReader // which know the file's blocks, and hold no connection
}

// read is a [remote.Source]. It checks the file after the transfer, since one that
// changed just after an earlier check would give its new bytes.
func (f *file) read(ctx context.Context, dst []byte, offset int64) (n int, err error) {
	err = f.cluster.try(func(client *hdfs.Client) error {
		got, failure := f.transfer(ctx, client, dst, offset)
		info, err := client.Stat(f.name)
		if err != nil {
			return err
		}
		if !errors.Is(failure, errBeingWritten) && !f.isStill(info) {
			return scan.ErrChanged
		}
		n = got
		return failure
	})
	return n, err
}

func (f *file) isStill(info fs.FileInfo) bool {
	now := entryOf(f.entry.Path, info)
	isLogged := f.entry.Version == "" && f.entry.Modified.IsZero()
	return now.Size == f.entry.Size && (isLogged || now.Version == f.entry.Version && now.Modified.Equal(f.entry.Modified))
}

func (f *file) transfer(ctx context.Context, client *hdfs.Client, dst []byte, offset int64) (n int, err error) {
	var r *hdfs.FileReader
	select {
	case r = <-f.idle:
	default:
		if r, err = open(client, f.name); err != nil {
			return 0, err
		}
		if !f.isStill(r.Stat()) {
			return 0, scan.ErrChanged
		}
	}
	_, err = r.Seek(offset, io.SeekStart)
	for n < len(dst) && err == nil {
		var got int
		got, err = f.cluster.readBlock(r, dst[n:])
		n, err = n+got, cmp.Or(ctx.Err(), err)
	}
	if err != nil {
		_ = r.Close()
		return n, fmt.Errorf("the transfer broke off at byte %d: %w", offset+int64(n), err)
	}
	// This drops the data node's connection. With that open, the library's seeks can land in the wrong block.
	_, err = r.Seek(0, io.SeekStart)
	select {
	case f.idle <- r:
	default:
	}
	return n, err
}

// open returns a reader that knows the blocks of a file which can be read whole.
func open(client *hdfs.Client, name string) (*hdfs.FileReader, error) {
	r, err := client.Open(name)
	if err != nil {
		return nil, err
	}
	if err := checkLayout(r.Stat().Sys().(*hdfs.FileStatus)); err != nil {
		return nil, err
	}
	if _, err := r.Read(nil); err != nil && !errors.Is(err, io.EOF) { // which asks for the blocks
		return nil, err
	}
	// The name node has now said whether the file is open, but the library keeps that to itself.
	switch isOpen := reflect.ValueOf(r).Elem().FieldByName("underConstruction"); {
	case isOpen.Kind() != reflect.Bool:
		return nil, &refusal{text: "this version of colinmarc/hdfs does not tell whether a file is being written"}
	case isOpen.Bool():
		return nil, errBeingWritten
	default:
		return r, nil
	}
}

// The length of an open file may end in the middle of a value.
var errBeingWritten = &refusal{
	text: "the file is still open for writing: wait for its writer, or leave it out with a glob; " +
		"if the writer has died, close it with `hdfs debug recoverLease`",
	kind: scan.ErrChanged,
}

// checkLayout refuses a striped file, since the library would read a group of blocks as one block.
func checkLayout(status *hdfs.FileStatus) error {
	if status.GetEcPolicy() == nil {
		return nil
	}
	return &refusal{
		text: "the file is erasure-coded, which is not supported: copy it to a folder whose files are replicated",
		kind: errors.ErrUnsupported,
	}
}
