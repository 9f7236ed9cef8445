package delta

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice/sluice/scan"
)

// actions are those of one file of the log that a reader needs. Their paths are whole.
type actions struct {
	header
	added    []*add
	removed  []*fileAction
	sidecars []string
}

// detail is how much of the log to read.
type detail bool

const (
	headerOnly detail = false
	withFiles  detail = true
)

type protocol struct {
	MinReaderVersion int64    `json:"minReaderVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
}

const newestReaderVersion = 3

var knownFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint", "vacuumProtocolCheck",
	// These matter only to a variant column, which is refused with the schema.
	"variantType", "variantType-preview", "variantShredding", "variantShredding-preview",
}

func (p *protocol) check() error {
	if p.MinReaderVersion > newestReaderVersion {
		return fmt.Errorf("the table needs reader version %d of Delta Lake, and versions up to %d are supported",
			p.MinReaderVersion, newestReaderVersion)
	}
	unknown := slices.DeleteFunc(slices.Clone(p.ReaderFeatures), func(name string) bool { return slices.Contains(knownFeatures, name) })
	if len(unknown) > 0 {
		return fmt.Errorf("the table needs reader features of Delta Lake that are not supported: %q", unknown)
	}
	return nil
}

type metadata struct {
	ID               string            `json:"id"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

type fileAction struct {
	Path           string          `json:"path"`
	DataChange     *bool           `json:"dataChange"`
	DeletionVector *deletionVector `json:"deletionVector"`
}

// changesData is false only if the rows are said to have moved from one file to another.
func (a *fileAction) changesData() bool { return a.DataChange == nil || *a.DataChange }

type add struct {
	fileAction
	Size             int64             `json:"size"`
	ModificationTime int64             `json:"modificationTime"`
	PartitionValues  map[string]string `json:"partitionValues"` // of which an empty one is NULL
	Stats            string            `json:"stats"`           // itself JSON
	parsedStats      *parsedStats      // which a checkpoint may have in its place
}

func (a *add) memory() int64 {
	const perFile, perValue = 400, 64
	size := perFile + len(a.Path) + len(a.Stats) + perValue*len(a.PartitionValues)
	if a.parsedStats != nil {
		size += perValue * len(a.parsedStats.nullCounts)
	}
	return int64(size)
}

// reader returns a function that reads a commit, a part of a checkpoint or a sidecar.
func (l *log) reader(wanted detail) func(context.Context, scan.Entry) (*actions, error) {
	return func(ctx context.Context, entry scan.Entry) (*actions, error) {
		a := new(actions)
		return a, l.withFile(ctx, entry, func(r io.ReaderAt) (err error) {
			if strings.HasSuffix(entry.Path, ".json") {
				err = a.readJSON(ctx, r, entry.Size, wanted)
			} else {
				err = a.readParquet(ctx, r, entry.Size, wanted, l.options.File.Memory)
			}
			if err != nil {
				return err
			}
			return l.resolveAll(a)
		})
	}
}

const longestAction = 256 << 20

func (a *actions) readJSON(ctx context.Context, r io.ReaderAt, size int64, wanted detail) error {
	const readSize = 4 << 20
	lines := bufio.NewScanner(io.NewSectionReader(r, 0, size))
	lines.Buffer(make([]byte, min(size+1, readSize)), longestAction)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 || wanted == headerOnly && !bytes.Contains(line, []byte(`Data"`)) && !bytes.Contains(line, []byte(`protocol"`)) {
			continue
		}
		if err := a.take(line, wanted); err != nil {
			return errors.Join(lines.Err(), fmt.Errorf("line %d is damaged: %w", number, err))
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is longer than the limit of %d MiB", longestAction>>20)
	}
	return errors.Join(lines.Err(), ctx.Err())
}

func (a *actions) take(line []byte, wanted detail) error {
	var action struct {
		Protocol *protocol   `json:"protocol"`
		Metadata *metadata   `json:"metaData"`
		Add      *add        `json:"add"`
		Remove   *fileAction `json:"remove"`
		Sidecar  *fileAction `json:"sidecar"`
	}
	switch err := json.Unmarshal(line, &action); {
	case err != nil:
		return err
	case action.Protocol != nil:
		a.protocol = action.Protocol
	case action.Metadata != nil:
		a.metadata = action.Metadata
	case wanted == headerOnly:
	case action.Add != nil:
		a.added = append(a.added, action.Add)
	case action.Remove != nil:
		a.removed = append(a.removed, action.Remove)
	case action.Sidecar != nil:
		a.sidecars = append(a.sidecars, action.Sidecar.Path)
	}
	return nil
}
