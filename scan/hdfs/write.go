package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sluice/sluice/internal/remote"
)

// Stage writes a file at its draft. With Publish and Remove, it makes the store a bridge.FileStore.
func (s *Store) Stage(ctx context.Context, _, draft string, write func(io.Writer) error) (ticket string, err error) {
	var file *hdfs.FileWriter
	isRepeated := false
	err = s.ask(ctx, draft, func(client *hdfs.Client, name string) (err error) {
		if isRepeated { // the reply may have been lost
			err = client.RemoveAll(name)
		}
		isRepeated = true
		if err = cmp.Or(err, client.MkdirAll(path.Dir(name), 0o755)); err != nil {
			return err
		}
		s.creating.Lock()
		defer s.creating.Unlock()
		file, err = client.Create(name)
		return err
	})
	if err != nil {
		return "", err
	}
	if err = cmp.Or(write(fileWriter{file}), s.close(ctx, file)); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remote.StallTimeout/10)
		defer cancel()
		_ = s.Remove(ctx, draft)
	}
	return "", explain(err)
}

// close waits until the data nodes have told the name node of the last block.
func (s *Store) close(ctx context.Context, file *hdfs.FileWriter) error {
	return s.pool.Patience.Retry(ctx, func() error {
		err := file.Close()
		if hdfs.IsErrReplicating(err) {
			return remote.Passing(err)
		}
		return err
	})
}

type fileWriter struct{ file *hdfs.FileWriter }

func (w fileWriter) Write(b []byte) (int, error) {
	if len(b) == 0 { // the library would begin a block that it cannot finish
		return 0, nil
	}
	n, err := w.file.Write(b)
	return n, explain(err)
}

// Publish moves a draft to its place.
func (s *Store) Publish(ctx context.Context, path, draft, _ string) error {
	return s.Rename(ctx, draft, path)
}

// Rename moves a file or a folder within a cluster, at one stroke.
func (s *Store) Rename(ctx context.Context, from, to string) error {
	_, source, err := s.locate(from)
	if err != nil {
		return err
	}
	isRepeated := false
	return s.ask(ctx, to, func(client *hdfs.Client, name string) error {
		if isRepeated { // the reply may have been lost
			_, gone := client.Stat(source)
			if _, err := client.Stat(name); err == nil && errors.Is(gone, fs.ErrNotExist) {
				return nil
			}
		}
		if err := client.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		isRepeated = true
		return client.Rename(source, name)
	})
}

// Remove removes a file, or a folder with all in it.
func (s *Store) Remove(ctx context.Context, path string) error {
	return s.ask(ctx, path, (*hdfs.Client).RemoveAll)
}
