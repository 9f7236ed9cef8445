package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/wholefile"
	"github.com/sluice/sluice/internal/wording"
)

// Folder is a place that is to get the files of a run.
type Folder struct {
	Place
	// Record describes the run. Its counts are left at 0.
	Record    hive.Record
	Overwrite bool
	// Follows, if not empty, is the run before this one. If that was the latest to write the
	// folder, this one replaces a result without rows, and with Adds keeps the files of any other.
	Follows string
	Adds    bool
}

var (
	// ErrHoldsData reports a folder whose files a run may neither replace nor add to.
	ErrHoldsData = errors.New("holds data")
	// ErrForeign reports a folder that has more than a result.
	ErrForeign = wording.New("which not even --overwrite would replace; name another folder")
)

const (
	recordVersion = 1
	draftsName    = "_sluice-drafts"
	// hadoopDrafts has the files of a job of Spark's or Hive's that has not committed yet.
	hadoopDrafts = "_temporary"
	// blockValue is in no partition's name, since hive.Escape leaves no underscore at the start.
	blockValue = "__unfinished__"
)

// A marker is the content of [hive.Unfinished]. Users store it.
type marker struct {
	// Base is set if the run only adds to the files of that record. Without it, no file counts.
	Base  *hive.Record `json:"base,omitempty"`
	Added []string     `json:"added,omitempty"`
}

// A survey is what a run has found at its folder.
type survey struct {
	exists bool
	work   Place    // where the run works: the folder, or else its hidden twin
	output []string // the names in it that runs write
	others bool     // whether there are further names, which stay

	base    *hive.Record // of the files that stay, if any do
	stale   []string     // the files that an unfinished run has added to those
	hasData bool         // whether there is a result, which only a commit may harm
}

// twin is where the folder is while readers are not to see it.
func (f *Folder) twin() Place { return f.beside(path.Base(f.Path)) }

// Check refuses a folder that the run could not write to.
func (f *Folder) Check(ctx context.Context) error {
	_, err := f.survey(ctx)
	return err
}

func (f *Folder) survey(ctx context.Context) (s survey, err error) {
	s.work = f.Place
	entry, err := f.store.Stat(ctx, f.Path)
	s.exists = err == nil
	if _, renames := f.store.(Renamer); renames && errors.Is(err, fs.ErrNotExist) {
		s.work = f.twin()
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, f.failure(err)
	} else if s.exists && !entry.IsFolder {
		return s, f.failure(errors.New("it is a file, and this output needs a folder"))
	}
	entries, err := f.store.List(ctx, s.work.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, f.failure(err)
	}
	foreign := ""
	for _, entry := range entries {
		switch name := path.Base(entry.Path); {
		case name == hive.Unfinished || name == draftsName:
		case isOutput(name, entry.IsFolder):
			s.output = append(s.output, name)
			s.hasData = s.hasData || (!isHidden(name) || name == hadoopDrafts) && !strings.HasSuffix(name, "="+blockValue)
		case (isHidden(name) || name == "lost+found") && !slices.Contains(tableLogs, name):
			s.others = true
		default:
			foreign = name
		}
	}
	if foreign != "" {
		return s, fmt.Errorf("%s has %q, %w", f.Path, foreign, ErrForeign)
	}
	s.hasData = s.hasData && s.exists
	if !s.hasData {
		return s, nil
	}
	err = f.judge(ctx, &s)
	return s, err
}

// judge decides what becomes of the files in a folder.
func (f *Folder) judge(ctx context.Context, s *survey) error {
	var left marker
	unfinished, err := f.child(hive.Unfinished).getJSON(ctx, &left)
	record := left.Base
	if err == nil && !unfinished {
		record, err = f.record(ctx)
	}
	switch {
	case err != nil:
		return err
	case unfinished && record == nil:
		s.hasData = false
	case f.Overwrite:
	case record != nil && record.Run == f.Follows && record.Rows == 0 && len(s.output) <= 2: // the record, and one file
	case record == nil || record.Run != f.Follows || !f.Adds || record.Rows == 0:
		return fmt.Errorf("%s %w", f.Path, ErrHoldsData)
	case record.Extension != f.Record.Extension || !slices.Equal(record.Keys, f.Record.Keys):
		return wording.Errorf("%s has %s files with --partition-by %q; pass the same, or name another folder",
			f.Path, record.Extension, strings.Join(record.Keys, ","))
	default:
		s.base, s.stale = record, slices.DeleteFunc(left.Added, func(name string) bool { return !fs.ValidPath(name) || name == "." })
	}
	return nil
}

// record returns nil unless sluice has written the folder.
func (p Place) record(ctx context.Context) (*hive.Record, error) {
	var record hive.Record
	if found, err := p.child(hive.Success).getJSON(ctx, &record); !found || record.Version != recordVersion {
		return nil, err
	}
	return &record, nil
}

// Has reports whether a run was the latest to write a folder, and has finished.
func (p Place) Has(ctx context.Context, run string) (bool, error) {
	record, err := p.record(ctx)
	if record == nil || record.Run != run {
		return false, err
	}
	unfinished, err := p.child(hive.Unfinished).Exists(ctx)
	return !unfinished && err == nil, err
}

// tableLogs mark the tables that are more than their files.
var tableLogs = []string{"_delta_log", ".hoodie", "_spark_metadata", "_orc_acid_version"}

func isHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// isOutput knows the names that sluice, Spark, Hive and DuckDB write at the top of a result.
func isOutput(name string, isFolder bool) bool {
	if isFolder {
		return strings.Index(name, "=") > 0 && name[0] != '.' || name == hadoopDrafts
	} else if isHidden(name) { // which no reader takes for data, whatever its extension
		return slices.Contains([]string{hive.Success, "_metadata", "_common_metadata"}, name) ||
			strings.HasPrefix(name, wholefile.DraftPrefix) || isChecksum(name)
	}
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
	return slices.Contains([]string{".parquet", ".orc", ".csv", ".tsv", ".json", ".jsonl", ".arrow"}, extension) ||
		strings.HasPrefix(name, "part-") || strings.HasPrefix(name, "unfinished.")
}

// isChecksum knows Hadoop's checksum of an output, as .part-0.orc.crc is of part-0.orc.
func isChecksum(name string) bool {
	of, ok := strings.CutSuffix(name[1:], ".crc")
	return ok && of != "" && isOutput(of, false)
}
