// Package hdfs is a [scan.Store] for the Hadoop file system.
//
//	store := hdfs.FromEnvironment()
//	defer store.Close()
//	result, err := sluice.Query(ctx, "SELECT * FROM 'hdfs:///warehouse/orders'", sluice.Store("hdfs", store))
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
)

// Store reads and writes paths such as hdfs://host:8020/folder, hdfs://nameservice/folder
// and, for the default file system, hdfs:///folder.
type Store struct {
	find func(authority string) (*cluster, error)
	pool remote.Pool

	mutex    sync.Mutex
	clusters map[string]*cluster // by authority

	creating sync.Mutex // a client fills its caches without a lock when it creates a file
}

// New returns a store that reaches the cluster of a path with the options that
// are given for its authority: what lies between "hdfs://" and the next slash.
func New(options func(authority string) (hdfs.ClientOptions, error)) *Store {
	return newStore(func(authority string) (*cluster, error) {
		given, err := options(authority)
		addresses := slices.Sorted(slices.Values(given.Addresses))
		return &cluster{name: strings.ToLower(strings.Join(addresses, ",")), options: given}, err
	})
}

// FromEnvironment returns a store that follows Hadoop's configuration and the
// Kerberos ticket cache. It looks at neither until it is used.
func FromEnvironment() *Store { return newStore(environmentCluster) }

func newStore(find func(authority string) (*cluster, error)) *Store {
	return &Store{find: find, clusters: make(map[string]*cluster)}
}

// Close ends the connections to name nodes. No query may be using them.
func (s *Store) Close() (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, c := range s.clusters {
		err = errors.Join(err, c.close())
	}
	clear(s.clusters)
	return err
}

// locate returns a path's cluster, and its name there. It asks no node.
func (s *Store) locate(whole string) (_ *cluster, name string, err error) {
	_, rest, _ := strings.Cut(whole, "://")
	authority, name, _ := strings.Cut(rest, "/")
	if strings.Contains(authority, "@") {
		return nil, "", errors.New("a path takes no user: set HADOOP_USER_NAME, or log in with kinit")
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.clusters[authority] == nil {
		found, err := s.find(authority)
		if err != nil {
			return nil, "", err
		}
		s.clusters[authority] = found
	}
	return s.clusters[authority], path.Clean("/" + name), nil
}

// Resolve returns the one spelling of a path, such as hdfs://nameservice/folder/file or
// hdfs://host:8020/folder/file. A store from [New] knows a cluster by its name nodes' addresses.
func (s *Store) Resolve(_ context.Context, path string) (string, error) {
	c, name, err := s.locate(path)
	if err != nil {
		return "", err
	}
	return "hdfs://" + c.name + name, nil
}

// ask repeats some calls about a path until they are answered.
func (s *Store) ask(ctx context.Context, path string, calls func(client *hdfs.Client, name string) error) error {
	c, name, err := s.locate(path)
	if err != nil {
		return err
	}
	return s.pool.Patience.Retry(ctx, func() error {
		return c.try(func(client *hdfs.Client) error { return calls(client, name) })
	})
}

// Stat describes a file or a folder.
func (s *Store) Stat(ctx context.Context, path string) (entry scan.Entry, err error) {
	err = s.ask(ctx, path, func(client *hdfs.Client, name string) error {
		info, err := client.Stat(name)
		if err == nil {
			entry, err = describe(client, name, path, info)
		}
		return err
	})
	return entry, err
}

// List describes what lies right inside a folder.
func (s *Store) List(ctx context.Context, folder string) (entries []scan.Entry, err error) {
	err = s.ask(ctx, folder, func(client *hdfs.Client, name string) error {
		infos, err := readFolder(client, name)
		entries = make([]scan.Entry, len(infos))
		for i := 0; i < len(infos) && err == nil; i++ {
			child := "/" + infos[i].Name()
			entries[i], err = describe(client, path.Join(name, child), strings.TrimSuffix(folder, "/")+child, infos[i])
		}
		return err
	})
	return entries, err
}

func readFolder(client *hdfs.Client, name string) ([]fs.FileInfo, error) {
	folder, err := client.Open(name)
	switch {
	case err != nil:
		return nil, err
	case !folder.Stat().IsDir(): // the library's own error for this would seem one of the network
		return nil, &refusal{text: "not a folder"}
	default:
		return folder.Readdir(0)
	}
}

// describe gives a file that seems empty but is being written a size of 1. It may
// hold flushed rows, so it must not be skipped as empty, but read and thus refused.
func describe(client *hdfs.Client, name, path string, info fs.FileInfo) (scan.Entry, error) {
	entry := entryOf(path, info)
	if entry.IsFolder || entry.Size > 0 || info.Name() == "_SUCCESS" {
		return entry, nil
	}
	_, err := open(client, name)
	if errors.Is(err, errBeingWritten) {
		entry.Size = 1
	} else if err != nil && mayPass(err) {
		return entry, err
	}
	return entry, nil
}

func entryOf(path string, info fs.FileInfo) scan.Entry {
	// A file that replaces another has a new id, even if it keeps the time.
	id := fmt.Sprint(info.Sys().(*hdfs.FileStatus).GetFileId())
	return scan.Entry{Path: path, IsFolder: info.IsDir(), Size: info.Size(), Modified: info.ModTime(), Version: id}
}

// Open returns an object whose every request checks that the file is still the same.
func (s *Store) Open(ctx context.Context, entry scan.Entry) (scan.Object, error) {
	c, name, err := s.locate(entry.Path)
	if err != nil {
		return nil, err
	}
	f := &file{cluster: c, name: name, entry: entry, idle: make(chan *hdfs.FileReader, idleReaders)}
	return s.pool.Open(ctx, entry.Size, f.read), nil
}
