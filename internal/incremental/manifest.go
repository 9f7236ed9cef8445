package incremental

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/wholefile"
)

// A manifest is the state after some runs. docs/state.md has the format.
type manifest struct {
	Runs     int64           `json:"runs"`
	Job      Job             `json:"job"`
	Outline  json.RawMessage `json:"outline,omitempty"`
	Reads    []column        `json:"reads,omitempty"`
	Tables   []storedTable   `json:"tables,omitempty"`
	Target   string          `json:"target,omitempty"`  // the table that the last run loaded
	Sighting Sighting        `json:"sighting,omitzero"` // of that table
	Output   *output         `json:"output,omitempty"`
	files    fileSet
}

// Job is what a state is for.
type Job struct {
	Query string `json:"query"` // for people
	// Recipe changes with the query and its parameters, and Settings with the way of
	// reading files. Only their hashes are stored.
	Recipe   string `json:"recipe"`
	Settings string `json:"settings"`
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
	files      fileSet
}

// A fileSet has the text of each file: its path, its size and its version, parted by
// zero bytes.
type fileSet []string

func pathOf(file string) string {
	path, _, _ := strings.Cut(file, "\x00")
	return path
}

// store writes a frame of JSON, and one of files, whose names need not be UTF-8.
func store(path string, record any, files fileSet) error {
	data, err := block.AppendFrame(nil, func(dst []byte) ([]byte, error) {
		text, err := json.Marshal(record)
		return append(dst, text...), err
	})
	if err != nil {
		return err
	}
	data, err = block.AppendFrame(data, func(dst []byte) ([]byte, error) {
		for _, file := range files {
			dst = append(append(dst, file...), 0, 0)
		}
		return dst, nil
	})
	if err != nil {
		return err
	}
	return wholefile.Write(path, func(w io.Writer) error { _, err := w.Write(data); return err }, nil)
}

// recall undoes store.
func recall(path string, record any, files *fileSet) (exists bool, err error) {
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
	for file := range bytes.SplitSeq(data, []byte{0, 0}) {
		if len(file) > 0 {
			*files = append(*files, string(file))
		}
	}
	return true, blame(path, err)
}
