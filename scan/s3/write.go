package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/remote"
)

// markName is the metadata by which an object is known to come from an upload.
const markName = "Sluice-Upload"

// A ticket is a multipart upload that lacks only its completion.
type ticket struct {
	ID    string   `json:"id"`
	Mark  string   `json:"mark"`
	ETags []string `json:"etags"`
}

// Stage uploads a file, but leaves the upload incomplete. So no listing shows it, and it needs no draft.
// With Publish and Remove, it makes the store a bridge.FileStore.
func (s *Store) Stage(ctx context.Context, path, _ string, write func(io.Writer) error) (string, error) {
	l, err := s.locate(path)
	if err != nil {
		return "", err
	} else if l.key == "" {
		return "", errors.New("the path names a bucket, and no file")
	}
	u := &upload{location: l, ticket: ticket{Mark: rand.Text()}}
	u.sending, u.ctx = errgroup.WithContext(ctx)
	u.sending.SetLimit(2)
	u.start = sync.OnceValue(func() error {
		return l.core(func(core minio.Core) (err error) {
			u.ID, err = core.NewMultipartUpload(ctx, l.bucket, l.key, minio.PutObjectOptions{UserMetadata: map[string]string{markName: u.Mark}})
			return err
		})
	})
	if err = write(u); err == nil && (len(u.part) > 0 || u.parts == 0) {
		u.send()
	}
	if err = cmp.Or(u.sending.Wait(), err); err != nil {
		u.abort(ctx, l.key, u.ID)
		return "", err
	}
	text, err := json.Marshal(u.ticket)
	return string(text), err
}

func (l *location) core(requests func(minio.Core) error) error {
	return l.ask(l.bucket, func(client *minio.Client) error { return requests(minio.Core{Client: client}) })
}

// abort leaves to the bucket's lifecycle rules what it cannot drop.
func (l *location) abort(ctx context.Context, key, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), remote.StallTimeout/10)
	defer cancel()
	if id != "" {
		_ = l.core(func(core minio.Core) error { return core.AbortMultipartUpload(ctx, l.bucket, key, id) })
	}
}

// An upload sends parts while the next is being filled.
type upload struct {
	location
	ctx     context.Context
	sending *errgroup.Group
	start   func() error // which waits for the first part, so that a small file holds nobody up
	part    []byte
	parts   int

	mu sync.Mutex
	ticket
}

// partSize grows late, since an upload has at most 10,000 parts, and some servers want them all alike.
func (u *upload) partSize() int { return 8 << 20 << (max(u.parts-4000, 0) / 1000) }

func (u *upload) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0; {
		if u.ctx.Err() != nil {
			return 0, context.Cause(u.ctx)
		}
		n := min(len(rest), u.partSize()-len(u.part))
		if len(u.part)+n > u.partSize()/8 {
			u.part = slices.Grow(u.part, u.partSize()-len(u.part))
		}
		u.part, rest = append(u.part, rest[:n]...), rest[n:]
		if len(u.part) == u.partSize() {
			u.send()
		}
	}
	return len(b), nil
}

func (u *upload) send() {
	u.parts++
	data, number := u.part, u.parts
	u.part = nil
	u.sending.Go(func() error {
		if err := u.start(); err != nil {
			return err
		}
		sum := md5.Sum(data)
		options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum[:]), DisableContentSha256: true}
		return u.core(func(core minio.Core) error {
			part, err := core.PutObjectPart(u.ctx, u.bucket, u.key, u.ID, number, bytes.NewReader(data), int64(len(data)), options)
			u.mu.Lock()
			defer u.mu.Unlock()
			u.ETags = mem.ExtendTo(u.ETags, number)
			u.ETags[number-1] = part.ETag
			return err
		})
	})
}

// Publish completes an upload.
func (s *Store) Publish(ctx context.Context, path, _, text string) error {
	var t ticket
	l, err := s.locate(path)
	if err = cmp.Or(err, json.Unmarshal([]byte(text), &t)); err != nil {
		return err
	}
	parts := make([]minio.CompletePart, len(t.ETags))
	for i, tag := range t.ETags {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: tag}
	}
	return l.core(func(core minio.Core) error {
		_, err := core.CompleteMultipartUpload(ctx, l.bucket, l.key, t.ID, parts, minio.PutObjectOptions{})
		if err == nil {
			return nil
		}
		// If the reply was lost and the request repeated, the upload is gone but the object is there.
		if info, _ := core.StatObject(ctx, l.bucket, l.key, minio.StatObjectOptions{}); info.UserMetadata[markName] == t.Mark {
			return nil
		}
		return err
	})
}

// Remove removes a key, and all that lie below it.
func (s *Store) Remove(ctx context.Context, path string) error {
	l, err := s.locate(path)
	if err != nil {
		return err
	} else if l.key == "" {
		return fs.ErrInvalid
	}
	entry, err := s.Stat(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return l.core(func(core minio.Core) error {
		remove := func(key string) error { return core.RemoveObject(ctx, l.bucket, key, minio.RemoveObjectOptions{}) }
		if !entry.IsFolder {
			return remove(l.key)
		}
		for info := range core.ListObjectsIter(ctx, l.bucket, minio.ListObjectsOptions{Prefix: l.prefix(), Recursive: true}) {
			if info.Err != nil {
				return info.Err
			} else if err := remove(info.Key); err != nil {
				return err
			}
		}
		return cmp.Or(ctx.Err(), remove(l.prefix())) // which servers that have real folders need
	})
}

// Discard aborts the uploads into a folder that are incomplete.
func (s *Store) Discard(ctx context.Context, folder string) error {
	l, err := s.locate(folder)
	if err != nil {
		return err
	}
	var aborting errgroup.Group
	aborting.SetLimit(16)
	err = l.core(func(core minio.Core) (err error) {
		for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated && err == nil; {
			page, err = core.ListMultipartUploads(ctx, l.bucket, l.prefix(), page.NextKeyMarker, page.NextUploadIDMarker, "", 1000)
			for _, upload := range page.Uploads {
				aborting.Go(func() error {
					l.abort(ctx, upload.Key, upload.UploadID)
					return nil
				})
			}
		}
		return err
	})
	return cmp.Or(err, aborting.Wait())
}
