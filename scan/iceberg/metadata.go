package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/lake"
)

const (
	newestFormat = 3
	// largestFile is the limit for a metadata file or a manifest, each of which is held whole.
	largestFile = 256 << 20
	// noSnapshot is the id that stands for a table without any.
	noSnapshot = -1
)

var (
	errForeign  = errors.New("this is not Iceberg's metadata")
	errTooLarge = fmt.Errorf("it has more than %d MiB, which is the limit for a table's metadata file or manifest", largestFile>>20)
)

// metadata is the root of a table.
type metadata struct {
	Format     int    `json:"format-version"`
	UUID       string `json:"table-uuid"`
	Location   string `json:"location"`
	Updated    int64  `json:"last-updated-ms"`
	Properties struct {
		NameMapping  string `json:"schema.name-mapping.default"`
		MetadataPath string `json:"write.metadata.path"`
		KeyID        string `json:"encryption.key-id"`
	} `json:"properties"`

	Schemas         []schema    `json:"schemas"`
	CurrentSchema   int         `json:"current-schema-id"`
	Specs           []spec      `json:"partition-specs"`
	Snapshots       []*snapshot `json:"snapshots"`
	CurrentSnapshot int64       `json:"current-snapshot-id"`
	Earlier         []struct {
		File string `json:"metadata-file"`
	} `json:"metadata-log"`

	// Version 1 may have only these.
	OnlySchema *schema          `json:"schema"`
	OnlySpec   []partitionField `json:"partition-spec"`

	snapshots map[int64]*snapshot
}

// A snapshot is the table's files after a commit.
type snapshot struct {
	ID           int64    `json:"snapshot-id"`
	Parent       *int64   `json:"parent-snapshot-id"`
	Schema       *int     `json:"schema-id"`
	ManifestList string   `json:"manifest-list"`
	Manifests    []string `json:"manifests"` // in its stead, in version 1
	KeyID        string   `json:"key-id"`
	// Summary's values should be strings, but are not relied on.
	Summary struct {
		Operation   string `json:"operation"`
		AddedFiles  any    `json:"added-data-files"`
		TotalFiles  any    `json:"total-data-files"`
		AddedRows   any    `json:"added-records"`
		DeletedRows any    `json:"deleted-records"`
	} `json:"summary"`
}

// readWhole returns the content of a metadata file or a manifest.
func readWhole(ctx context.Context, store scan.Store, file scan.Entry) ([]byte, error) {
	if file.Size > largestFile {
		return nil, errTooLarge
	}
	return lake.ReadRange(ctx, store, file, 0, file.Size)
}

func readMetadata(ctx context.Context, store scan.Store, file scan.Entry) (m *metadata, err error) {
	text, err := readWhole(ctx, store, file)
	if err == nil && bytes.HasPrefix(text, []byte("\x1f\x8b")) {
		text, err = gunzip(text)
	}
	if err == nil {
		m, err = parseMetadata(text)
	}
	return m, lake.Blame(file.Path, err)
}

func gunzip(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, largestFile+1))
	if len(text) > largestFile {
		return nil, errTooLarge
	}
	return text, err
}

func parseMetadata(text []byte) (*metadata, error) {
	m := &metadata{CurrentSnapshot: noSnapshot}
	err := json.Unmarshal(text, m)
	switch {
	case m.Format == 0 && err != nil && bytes.Contains(text, []byte(`"format-version"`)):
		return nil, fmt.Errorf("the metadata is damaged: %w", err)
	case m.Format <= 0:
		return nil, errForeign
	case m.Format > newestFormat:
		return nil, fmt.Errorf("the table has Iceberg's format version %d, and only those up to %d are supported", m.Format, newestFormat)
	case err != nil:
		return nil, fmt.Errorf("the metadata is damaged: %w", err)
	case m.Location == "" || slices.Contains(m.Snapshots, nil):
		return nil, errors.New("the metadata is damaged: it lacks the location or a snapshot")
	case m.Properties.KeyID != "":
		return nil, errEncrypted
	}
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		m.Schemas, m.CurrentSchema = []schema{*m.OnlySchema}, m.OnlySchema.ID
	}
	if len(m.Specs) == 0 {
		m.Specs = []spec{{Fields: m.OnlySpec}}
	}
	m.snapshots = make(map[int64]*snapshot, len(m.Snapshots))
	for _, s := range m.Snapshots {
		m.snapshots[s.ID] = s
	}
	return m, nil
}

var errEncrypted = errors.New("the table uses Iceberg's encryption, which is not supported")

// id falls back on the location, since version 1 need not have a UUID.
func (m *metadata) id() string { return "iceberg:" + cmp.Or(m.UUID, m.Location) }

func (m *metadata) schema(id int) *schema {
	for i := range m.Schemas {
		if m.Schemas[i].ID == id {
			return &m.Schemas[i]
		}
	}
	return nil
}

// A version is a snapshot with a schema, since either can change without the other.
// Users store its text, such as 6291754003891094775/0.
type version struct {
	snapshot int64
	schema   int
}

func (v version) String() string { return fmt.Sprintf("%d/%d", v.snapshot, v.schema) }

func parseVersion(text string) (v version, err error) {
	if _, err := fmt.Sscanf(text, "%d/%d", &v.snapshot, &v.schema); err != nil || v.String() != text {
		return v, fmt.Errorf("%q is no version of an Iceberg table", text)
	}
	return v, nil
}

// versionAt returns the version that a text names, or else that of the snapshot at, or else the current one.
func (m *metadata) versionAt(text string, at *int64) (version, error) {
	switch {
	case text != "":
		return m.storedVersion(text)
	case at != nil:
		s := m.snapshots[*at]
		if s == nil {
			return version{}, fmt.Errorf("the table has no snapshot %d; in Iceberg, VERSION is the id of a snapshot that has not expired%s", *at, m.example())
		}
		return version{s.ID, *cmp.Or(s.Schema, &m.CurrentSchema)}, nil
	case m.CurrentSnapshot != noSnapshot && m.snapshots[m.CurrentSnapshot] == nil:
		return version{}, fmt.Errorf("the metadata is damaged: it lacks the current snapshot %d", m.CurrentSnapshot)
	default:
		return version{m.CurrentSnapshot, m.CurrentSchema}, nil
	}
}

func (m *metadata) storedVersion(text string) (version, error) {
	v, err := parseVersion(text)
	if err == nil && (v.snapshot != noSnapshot && m.snapshots[v.snapshot] == nil || m.schema(v.schema) == nil) {
		return v, lake.Rewritten("snapshot %d has expired", v.snapshot)
	}
	return v, err
}

func (m *metadata) example() string {
	if m.CurrentSnapshot == noSnapshot {
		return ""
	}
	return fmt.Sprintf(", such as the current %d", m.CurrentSnapshot)
}
