package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

// What a manifest says has become of a file.
const (
	statusExisting = iota
	statusAdded
	statusDeleted
)

// What a file holds. A manifest has data files or the others.
const (
	contentData = iota
	contentPositions
	contentEquality
)

// A manifest is a record of a manifest list.
type manifest struct {
	Path     string `avro:"_500"`
	Size     int64  `avro:"_501"`
	Spec     *int32 `avro:"_502"`
	Content  int32  `avro:"_517"`
	Sequence int64  `avro:"_515"`
	AddedBy  *int64 `avro:"_503"`
	Added    *int32 `avro:"_504"`
	Existing *int32 `avro:"_505"`
	Key      []byte `avro:"_519"`
}

// An entry is a record of a manifest.
type entry struct {
	Status   int32  `avro:"_0"`
	Snapshot *int64 `avro:"_1"`
	Sequence *int64 `avro:"_3"`
	File     struct {
		Content   int32          `avro:"_134"`
		Path      string         `avro:"_100"`
		Format    string         `avro:"_101"`
		Partition map[string]any `avro:"_102"`
		Rows      int64          `avro:"_103"`
		Size      int64          `avro:"_104"`
		Key       []byte         `avro:"_131"`

		Nulls []nullCount  `avro:"_110"`
		Lower []lowerBound `avro:"_125"`
		Upper []upperBound `avro:"_128"`

		EqualityIDs []int32 `avro:"_135"`
		Referenced  *string `avro:"_143"`
		Offset      *int64  `avro:"_144"`
		Length      *int64  `avro:"_145"`
	} `avro:"_2"`
}

// A file is what is kept of an entry. There may be a great many.
type file struct {
	path      string // as recorded
	format    string
	size      int64
	rows      int64
	sequence  int64 // its data sequence number
	partition *partition
	stats     statistics // of a data file
	delete    *deleteFile
}

// openAvro reads a file that the table names.
func (p *planner) openAvro(ctx context.Context, path string) (_ avroFile, size int64, err error) {
	store, path, err := p.options.StoreOf(path)
	if err != nil {
		return avroFile{}, 0, err
	}
	entry, err := store.Stat(ctx, path)
	if err != nil {
		return avroFile{}, 0, err
	}
	content, err := readWhole(ctx, store, entry)
	if err != nil {
		return avroFile{}, 0, err
	}
	opened, err := p.avro.open(content)
	return opened, entry.Size, err
}

// manifestsOf lists a snapshot's manifests, as a rule the newest first.
func (p *planner) manifestsOf(ctx context.Context, s *snapshot) (manifests []*manifest, err error) {
	switch {
	case s.KeyID != "":
		return nil, errEncrypted
	case s.ManifestList == "" && s.Manifests == nil:
		return nil, fmt.Errorf("the metadata is damaged: snapshot %d has no manifest list", s.ID)
	case s.ManifestList == "":
		for _, path := range s.Manifests {
			manifests = append(manifests, &manifest{Path: path})
		}
		return manifests, nil
	}
	path := p.mover.find(s.ManifestList)
	list, _, err := p.openAvro(ctx, path)
	if err != nil {
		return nil, lake.Blame(path, err)
	}
	err = eachRecord(list, func(m *manifest) error {
		manifests = append(manifests, m)
		switch {
		case m.Path == "" || m.Spec == nil:
			return damaged(errors.New("a manifest lacks its path or its partition spec"))
		case len(m.Key) > 0:
			return errEncrypted
		default:
			return nil
		}
	})
	if total, _ := count(s.Summary.TotalFiles); err == nil && len(manifests) == 0 && total > 0 {
		err = scan.ErrTruncated
	}
	return manifests, lake.Blame(path, err)
}

// count reads a number of a snapshot's summary.
func count(value any) (n int64, ok bool) {
	text, _ := value.(string)
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

// readManifest returns those files of a manifest that are wanted.
func (p *planner) readManifest(ctx context.Context, m *manifest, wanted func(*entry) (bool, error)) (files []*file, err error) {
	path := p.mover.find(m.Path)
	defer func() { err = lake.Blame(path, err) }()
	opened, size, err := p.openAvro(ctx, path)
	if err != nil {
		return nil, err
	}
	specID, _ := strconv.Atoi(string(opened.Metadata()["partition-spec-id"])) // for want of a list
	specID = int(*cmp.Or(m.Spec, new(int32(specID))))
	var entries int64
	err = eachRecord(opened, func(e *entry) error {
		entries++
		e.Snapshot, e.Sequence = cmp.Or(e.Snapshot, m.AddedBy), cmp.Or(e.Sequence, &m.Sequence)
		if err := e.check(m); err != nil {
			return err
		} else if ok, err := wanted(e); !ok {
			return err
		}
		f, err := p.fileOf(e, specID)
		files = append(files, f)
		return err
	})
	// Avro cannot tell that a file was cut between two blocks.
	if err == nil && size < m.Size && (m.Added == nil || m.Existing == nil || entries < int64(*m.Added)+int64(*m.Existing)) {
		err = scan.ErrTruncated
	}
	return files, err
}

func (e *entry) check(m *manifest) error {
	switch f := &e.File; {
	case f.Path == "" || f.Size < 0:
		return damaged(errors.New("an entry lacks its path or its size"))
	case e.Status < statusExisting || e.Status > statusDeleted:
		return damaged(fmt.Errorf("an entry has the status %d", e.Status))
	case f.Content < contentData || f.Content > contentEquality || (f.Content == contentData) != (m.Content == contentData):
		return fmt.Errorf("files with the content %d, in a manifest with the content %d, are not supported", f.Content, m.Content)
	case len(f.Key) > 0:
		return errEncrypted
	default:
		return nil
	}
}

func (p *planner) fileOf(e *entry, specID int) (f *file, err error) {
	f = &file{path: e.File.Path, format: e.File.Format, size: e.File.Size, rows: e.File.Rows, sequence: *e.Sequence}
	if f.partition, err = p.partitions.find(specID, e.File.Partition); err != nil {
		return nil, err
	}
	if e.File.Content == contentData {
		f.stats = statisticsOf(e)
	} else {
		f.delete, err = deleteFileOf(e)
	}
	const perFile = 600 // for its structs and closures
	listed := p.listBytes.Add(int64(perFile + 2*len(f.path) + len(f.stats)))
	return f, cmp.Or(err, memory.Check(p.options.File.Memory, "the table's list of files", listed))
}
