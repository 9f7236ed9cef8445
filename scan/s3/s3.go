// Package s3 is a [scan.Store] for Amazon S3 and the servers that speak its protocol.
//
//	store := s3.FromEnvironment()
//	defer store.Close()
//	result, err := sluice.Query(ctx, "SELECT * FROM 's3://bucket/table'", sluice.Store("s3", store))
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
)

// Store reads and writes paths such as s3://bucket/key, whatever their scheme. Keys are taken
// as written, with no percent-decoding.
type Store struct {
	connect   func() (*connection, error)
	transport *http.Transport
	pool      remote.Pool
}

// New returns a store that takes nothing from the AWS environment. A fault in
// config is reported when the store is first used.
func New(config Config) *Store {
	return newStore(func(*http.Transport) (settings, error) { return config.settings(), nil })
}

// FromEnvironment returns a store that follows the AWS environment variables,
// profiles and roles. It looks at none of them until it is used.
func FromEnvironment() *Store { return newStore(environmentSettings) }

func newStore(find func(*http.Transport) (settings, error)) *Store {
	s := &Store{transport: newTransport()}
	s.connect = sync.OnceValues(func() (*connection, error) {
		found, err := find(s.transport)
		if err != nil {
			return nil, err
		}
		return found.connect(&patientTransport{Transport: s.transport, patience: s.pool.Patience})
	})
	return s
}

// Close drops idle connections. The store may be used again.
func (s *Store) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

// A location is a path, taken apart.
type location struct {
	*connection
	root        string // the path up to the key
	bucket, key string
}

func (s *Store) locate(path string) (l location, err error) {
	scheme, rest, _ := strings.Cut(path, "://")
	l.bucket, l.key, _ = strings.Cut(rest, "/")
	switch {
	case l.bucket == "":
		return l, errors.New("the path names no bucket")
	case strings.ContainsAny(l.bucket, ":@"):
		return l, errors.New("a path takes a bucket alone: set credentials in AWS_ACCESS_KEY_ID and " +
			"AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL")
	}
	l.root = scheme + "://" + l.bucket + "/"
	if l.connection, err = s.connect(); err != nil {
		return l, err
	}
	if strings.HasSuffix(l.bucket, "--x-s3") && l.suffix == "" && !strings.HasPrefix(l.server.Host, "s3express-") {
		return l, errors.New("a directory bucket needs the endpoint https://s3express-control.REGION.amazonaws.com, " +
			"and the right to create a ReadWrite session")
	}
	return l, nil
}

// Resolve returns the one spelling of a path: s3://bucket/key on AWS, and
// s3://bucket@host/key on any other server.
func (s *Store) Resolve(_ context.Context, path string) (string, error) {
	l, err := s.locate(path)
	if err != nil {
		return "", err
	}
	return "s3://" + l.bucket + l.suffix + "/" + l.key, nil
}

// Stat takes a key for a folder if other keys lie below it and it has no content.
func (s *Store) Stat(ctx context.Context, path string) (scan.Entry, error) {
	l, err := s.locate(path)
	if err != nil {
		return scan.Entry{}, err
	}
	file, failure := scan.Entry{}, fs.ErrNotExist
	if l.key != "" && !strings.HasSuffix(l.key, "/") {
		failure = l.ask(l.bucket, func(client *minio.Client) error {
			info, err := client.StatObject(ctx, l.bucket, l.key, minio.StatObjectOptions{})
			file = fileEntry(path, &info)
			return err
		})
		// A policy that grants only what lies below a folder denies the folder's own name.
		if failure == nil && file.Size > 0 || failure != nil && !isMissingOrDenied(failure) {
			return file, failure
		}
	}
	hasKeys := false
	err = l.list(ctx, 1, func(*minio.ObjectInfo) bool { hasKeys = true; return false })
	switch {
	case err != nil && (failure != nil || !isMissingOrDenied(err)): // unlike that of a HEAD request, it gives a reason
		return scan.Entry{}, err
	case hasKeys || l.key == "":
		return scan.Entry{Path: path, IsFolder: true}, nil
	default:
		return file, failure
	}
}

// list passes on what lies right inside a folder, while take returns true. A page size of 0 is the server's own.
func (l *location) list(ctx context.Context, pageSize int, take func(*minio.ObjectInfo) bool) error {
	options := minio.ListObjectsOptions{Prefix: l.prefix(), MaxKeys: pageSize, FetchOwner: new(false)}
	begun := false
	return l.ask(l.bucket, func(client *minio.Client) error {
		if begun {
			return errors.New("the bucket has moved to another region while it was listed")
		}
		for info := range client.ListObjectsIter(ctx, l.bucket, options) {
			if info.Err != nil || !take(&info) {
				return info.Err
			}
			begun = true
		}
		return ctx.Err() // which ends a listing without a word
	})
}

func isMissingOrDenied(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// prefix returns what the keys in a folder start with.
func (l *location) prefix() string {
	if l.key == "" || strings.HasSuffix(l.key, "/") {
		return l.key
	}
	return l.key + "/"
}

func fileEntry(path string, info *minio.ObjectInfo) scan.Entry {
	// A listing gives milliseconds, but a HEAD request does not.
	return scan.Entry{Path: path, Size: info.Size, Modified: info.LastModified.Truncate(time.Second), Version: info.ETag}
}

// List leaves out the empty objects that tools store to mark a folder.
func (s *Store) List(ctx context.Context, folder string) (entries []scan.Entry, err error) {
	l, err := s.locate(folder)
	if err != nil {
		return nil, err
	}
	prefix, exists := l.prefix(), l.key == ""
	err = l.list(ctx, 0, func(info *minio.ObjectInfo) bool {
		exists = true
		switch name := strings.TrimPrefix(info.Key, prefix); {
		case name == "" || info.Size == 0 && strings.HasSuffix(name, "_$folder$"):
		case name == "/": // a folder with no name, which without its slash would be this one
			entries = append(entries, scan.Entry{Path: l.root + info.Key, IsFolder: true})
		case strings.HasSuffix(name, "/"):
			entries = append(entries, scan.Entry{Path: l.root + strings.TrimSuffix(info.Key, "/"), IsFolder: true})
		default:
			entries = append(entries, fileEntry(l.root+info.Key, info))
		}
		return true
	})
	switch {
	case err != nil:
		return nil, err
	case !exists:
		return nil, fs.ErrNotExist
	default:
		return entries, nil
	}
}

// Open pins the file's ETag, or without one its time, so that all reads see the same content.
func (s *Store) Open(ctx context.Context, file scan.Entry) (scan.Object, error) {
	l, err := s.locate(file.Path)
	if err != nil {
		return nil, err
	}
	return s.pool.Open(ctx, file.Size, remote.Streamed(func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		return l.get(ctx, &file, offset, length)
	})), nil
}

func (l *location) get(ctx context.Context, file *scan.Entry, offset, length int64) (body io.ReadCloser, err error) {
	var options minio.GetObjectOptions
	span := fmt.Sprintf("%d-%d", offset, offset+length-1)
	options.Set("Range", "bytes="+span)
	if file.Version != "" {
		options.Set("If-Match", `"`+file.Version+`"`)
	}
	var info minio.ObjectInfo
	var header http.Header
	err = l.ask(l.bucket, func(client *minio.Client) (err error) {
		body, info, header, err = minio.Core{Client: client}.GetObject(ctx, l.bucket, l.key, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Not every server or proxy honours those headers.
	sent, size, ranged := strings.Cut(header.Get("Content-Range"), "/")
	switch {
	case file.Version != "" && info.ETag != file.Version,
		file.Version == "" && !file.Modified.IsZero() && !info.LastModified.Equal(file.Modified),
		ranged && size != "*" && size != fmt.Sprint(file.Size):
		err = scan.ErrChanged
	case sent != "bytes "+span && (ranged || length != file.Size || info.Size != file.Size):
		err = errors.New("the server sent other bytes than were asked for: it must support range requests")
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}
