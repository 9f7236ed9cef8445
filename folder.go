package sluice

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	writer "github.com/sluice/sluice/bridge/parquet"
	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/publish"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/scan"
)

// Folder is a destination of many files. docs/partitions.md has the rules.
type Folder struct {
	// Path is local, or of a [Store] that is also a [bridge.FileStore], as those of S3 and HDFS are.
	Path string
	// Format is Parquet by default. Any other needs an Extension, such as ".csv.gz".
	Format    bridge.Format
	Extension string
	// PartitionBy names the columns whose values go into the names of folders, as in day=2026-01-31.
	PartitionBy []string
	// MaxFileSize, unless it is 0, is the bytes that only a file of a single row exceeds.
	MaxFileSize int64
	// Overwrite lets the result replace all the files that the folder has.
	Overwrite bool
}

// WriteFolder writes the rows to files, and counts them. After a failure or a kill, the folder
// does not read as a complete result. It replaces none of the query's inputs.
//
// With a [State], rows that no later run can change are added to the folder that the last run wrote.
func (r *Result) WriteFolder(ctx context.Context, to Folder) (rows int64, err error) {
	folder, err := r.openFolder(ctx, &to, rand.Text())
	switch {
	case err != nil:
	case r.state != nil:
		rows, err = r.state.WriteFolder(ctx, folder, func(run *physical.Run, create publish.Create) (int64, error) {
			return to.fill(ctx, run, create)
		})
	default:
		rows, err = folder.Write(ctx, r.filler(ctx, &to), func(string) error { return nil })
	}
	return rows, adviseOverwrite(err)
}

// WriteFolder writes the division's share of a folder, which no reader sees before
// [Plan.CommitFolder]. It may run any number of times, also at once.
func (d *Division) WriteFolder(ctx context.Context, to Folder) (rows int64, err error) {
	plan, number := d.division.Of()
	folder, err := d.openFolder(ctx, &to, plan.ID())
	if err == nil {
		rows, err = folder.Stage(ctx, number, d.filler(ctx, &to))
	}
	return rows, adviseOverwrite(err)
}

// CheckFolder refuses a folder that the plan's divisions could not write. It spares a job
// that would fail at its end. The options give stores.
func (p *Plan) CheckFolder(ctx context.Context, to Folder, options ...Option) error {
	folder, err := p.openFolder(ctx, &to, options)
	if err != nil {
		return err
	}
	return adviseOverwrite(folder.Check(ctx))
}

// CommitFolder has the files of all divisions appear, and counts their rows. It is called once
// each has had its [Division.WriteFolder], with the same folder. If it fails, they have to run again.
func (p *Plan) CommitFolder(ctx context.Context, to Folder, options ...Option) (rows int64, err error) {
	folder, err := p.openFolder(ctx, &to, options)
	if err == nil {
		rows, err = folder.Commit(ctx, p.Divisions())
	}
	return rows, adviseOverwrite(err)
}

func (p *Plan) openFolder(ctx context.Context, to *Folder, options []Option) (*publish.Folder, error) {
	q, err := p.plan.Outline(ctx, settingsOf(options).Settings)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	return (&Result{query: q}).openFolder(ctx, to, p.plan.ID())
}

// openFolder checks a folder against the query, and fills in its defaults.
func (r *Result) openFolder(ctx context.Context, to *Folder, run string) (*publish.Folder, error) {
	if to.Format == nil {
		to.Format, to.Extension = writer.Format, cmp.Or(to.Extension, ".parquet")
	}
	switch {
	case to.Path == "":
		return nil, query.Refusal("--partition-by and --max-file-size need --output, the name of a folder")
	case !strings.HasPrefix(to.Extension, ".") || strings.ContainsAny(to.Extension, `/\`):
		return nil, query.Refusal("a folder's Format needs an Extension, such as .csv")
	case to.MaxFileSize < 0:
		return nil, query.Refusal("--max-file-size cannot be negative")
	}
	record, err := to.record(r.Schema(), run)
	if err != nil {
		return nil, query.Refusal("%v", err)
	}
	place, err := locate(ctx, to.Path, r.query.Settings.Table.Stores)
	if err != nil {
		return nil, err
	}
	own := []string{r.query.Settings.Rejects.Path}
	if r.state != nil {
		own = append(own, r.state.Folder)
	}
	folder := &publish.Folder{Place: place, Record: record, Overwrite: to.Overwrite}
	return folder, r.query.CheckPlace(ctx, place, folder.Sample(), r.state != nil, own...)
}

func locate(ctx context.Context, path string, stores map[string]scan.Store) (publish.Place, error) {
	place, err := publish.Locate(ctx, path, stores)
	if errors.Is(err, publish.ErrBadPath) {
		return place, query.Refusal("%v", err)
	}
	return place, err
}

func (f *Folder) record(schema *arrow.Schema, run string) (hive.Record, error) {
	record := hive.Record{Run: run, Extension: f.Extension}
	columns, err := hive.Columns(schema, f.PartitionBy)
	if len(columns) == 0 {
		return record, err
	}
	var keys []arrow.Field
	for _, column := range columns {
		keys, record.Keys = append(keys, schema.Field(column)), append(record.Keys, schema.Field(column).Name)
	}
	record.Types, err = hive.EncodeFields(keys)
	return record, err
}

func (r *Result) filler(ctx context.Context, to *Folder) publish.Fill {
	return func(create publish.Create) (int64, error) {
		run, err := r.query.Start(nil)
		if err != nil {
			return 0, err
		}
		return to.fill(ctx, run, create)
	}
}

func (f *Folder) fill(ctx context.Context, run *physical.Run, create publish.Create) (int64, error) {
	files := bridge.Files{Format: f.Format, PartitionBy: f.PartitionBy, MaxSize: f.MaxFileSize, Create: create}
	return bridge.WriteFiles(ctx, files, run.Result, run.Limits)
}

func adviseOverwrite(err error) error {
	if errors.Is(err, publish.ErrHoldsData) {
		return query.Refusal("%v; pass --overwrite to replace all of it, or name another folder", err)
	} else if errors.Is(err, publish.ErrForeign) {
		return query.Refusal("%v", err)
	}
	return err
}
