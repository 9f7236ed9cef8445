package store

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wholefile"
)

// version is that of manifests and pending runs. Those of version 1 do not say it.
const version = 2

// A manifest is the state after some runs. docs/formats.md has the format.
type manifest struct {
	fileSet
	Runs    int64           `json:"runs"`
	Job     Job             `json:"job"`
	Outline json.RawMessage `json:"outline,omitempty"`
	Reads   []column        `json:"reads,omitempty"`
	Tables  []storedTable   `json:"tables,omitempty"`
	Target
	Output *output `json:"output,omitempty"`
}

// Job is what a state is for.
type Job struct {
	Query string `json:"query"` // as it was last spelled
	// Only hashes of these are stored. Recipe changes with the query's words and parameters,
	// Meaning is as from plan.Meaning, and Settings changes with the way of reading files.
	Recipe   string `json:"recipe"`
	Meaning  string `json:"meaning,omitempty"`
	Settings string `json:"settings"`
	Lookups  string `json:"lookups,omitempty"` // changes with their content
}

// Target is the table that a run has loaded.
type Target struct {
	Table    string   `json:"target,omitempty"`
	Sighting Sighting `json:"sighting,omitzero"`
	Receipt  string   `json:"receipt,omitempty"` // by which its history knows the run
}

// Sighting is what a load has seen of its table.
type Sighting struct {
	Identity string `json:"identity"`
	Rows     int64  `json:"rows"` // the least that it had
}

type column struct {
	Name string `json:"name,omitempty"`
	Type string `json:"type"`
}

type storedTable struct {
	Columns  []column        `json:"columns"`
	Segments []storedSegment `json:"segments"` // newest first
}

type storedSegment struct {
	File  string   `json:"file"`
	Types []string `json:"types"`
	Rows  int64    `json:"rows"`
	Index uint64   `json:"index"`
	Size  int64    `json:"size"`
}

// An output is a file that has a run's rows.
type output struct {
	Path     []byte `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Empty    bool   `json:"empty,omitempty"` // whether it has no rows after all
	Mark     string `json:"mark,omitempty"`  // of one that is [Published], in place of its size and time
}

// A pending run has started on some files, and may have let rows out.
type pending struct {
	After int64 `json:"after"` // so many runs
	Job   Job   `json:"job"`
	Load  bool  `json:"load,omitempty"`
	// Repeats is set if a run on other files came before it, and failed too.
	Repeats bool `json:"repeats,omitempty"`
	// StartsOver is set for a load whose table may lack the rows of earlier runs.
	StartsOver bool `json:"starts_over,omitempty"`
	fileSet
}

// A fileSet is the files of a record, which follow its JSON.
type fileSet struct {
	Version int `json:"version,omitempty"`
	files   []inventory.File
}

// writeRecord writes a frame of JSON, and one of files, whose names need not be UTF-8.
func writeRecord(path string, record any, files []inventory.File) error {
	data, err := block.AppendFrame(nil, func(dst []byte) ([]byte, error) {
		text, err := json.Marshal(record)
		return append(dst, text...), err
	})
	if err != nil {
		return err
	}
	data, err = block.AppendFrame(data, func(dst []byte) ([]byte, error) { return inventory.Append(dst, files), nil })
	if err != nil {
		return err
	}
	return wholefile.Write(path, func(w io.Writer) error { _, err := w.Write(data); return err }, nil)
}

// recall undoes writeRecord.
func recall(path string, record any, set *fileSet) (exists bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, data, err := block.CutFrame(data)
	if err == nil {
		data, _, err = block.CutFrame(data)
	}
	if err == nil && json.Unmarshal(text, record) != nil {
		err = block.ErrDamaged
	}
	switch {
	case err != nil:
	case set.Version > version:
		err = block.ErrLaterVersion
	case set.Version == 0:
		set.files = parseSpelled(data)
	default:
		if set.files, err = inventory.Parse(data); err != nil {
			err = block.ErrDamaged
		}
	}
	return true, blame(path, err)
}
