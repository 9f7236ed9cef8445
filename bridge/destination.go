package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// Mode says what becomes of the rows that a table already has.
type Mode string

const (
	// Append keeps them. It is the default.
	Append Mode = "append"
	// Replace drops them, at the moment when all new rows appear.
	Replace Mode = "replace"
	// Upsert updates those whose key comes again. Of new rows with one key, the last wins.
	// A query's groups must not share a key.
	Upsert Mode = "upsert"
)

// Destination says where and how to load. Only Target and Table are required.
type Destination struct {
	Target Target // from a package below this one, such as bridge/postgres
	Table  string
	Create bool // makes the table if it is missing
	Mode   Mode
	Key    []string // the columns that Upsert goes by
	DryRun bool     // encodes every row and sends none

	// AddColumns adds the columns that the table lacks, as Create would have made them.
	AddColumns bool
	// ReplaceWhere is a condition, such as "day = '2026-01-02'", for a Replace of only the rows
	// that meet it. A new row that does not is a bad row. docs/replacing.md has the rules.
	ReplaceWhere string

	// These make the rows of an Upsert changes; docs/changes.md has the rules.

	// NewestBy is a column of versions. A row changes its key only if it is not older than
	// the one that the table has, or than the key's deletion.
	NewestBy string
	// DeleteIf is a boolean column, which is not loaded. A row in which it is true deletes its key.
	DeleteIf string

	// Name is part of the job's identity. Rows that come from no files need one to resume.
	Name string

	// These answer the questions at which an append stops; docs/reruns.md has them.

	// Archived says that the loaded files which are gone were not compacted into new ones.
	Archived bool
	// Overwritten says that a loaded file which has other content now is a fresh export.
	Overwritten bool
	// SkipKnown leaves out the files that the table has had, from any job and any place,
	// whatever has become of their rows.
	SkipKnown bool
	// Again loads the files that are in question, or all files if none is.
	Again bool

	// ProgressTable is the table of jobs; the default is sluice_progress, beside Table.
	ProgressTable string
	// ProgressDir takes its place for targets that have no transactions. The default is
	// sluice in $XDG_STATE_HOME, or else in ~/.local/state.
	ProgressDir string
	// NoProgress does without either. A load then goes on only from a token.
	NoProgress bool
	// Arrived answers [ErrInDoubt]: so many of the doubtful rows are in the table.
	Arrived *int64

	Limit int64  // the most rows to load or reject in this run; 0 means all
	Token string // from an earlier run's [Report]

	RowsPerSecond, BytesPerSecond int64 // 0 means no limit

	MaxRejects int64  // the bad rows that the whole job may have
	Rejects    string // the file that takes them, as JSON Lines

	Connections int           // 0 means 1 for one worker, 3 for two, and else 4
	PacketBytes int           // the rows of one transaction, as vectors, or a third of them encoded; 0 means 4 MiB, or 16 in an upsert, for most targets
	RetryFor    time.Duration // how long one fault may last; 0 means 5 minutes

	// Progress, if not nil, is called after each commit and before each retry, by
	// one goroutine at a time. The load waits for it.
	Progress func(Report)
	// Notify, if not nil, gets each of [Report.Notices] when it arises.
	Notify func(notice string)
}

// Check reports settings that are wrong whatever the rows. [Load] calls it too.
func (d *Destination) Check() error {
	switch {
	case d.Target == nil || d.Table == "":
		return errors.New("a load needs a target and the name of a table")
	case !slices.Contains([]Mode{"", Append, Replace, Upsert}, d.Mode):
		return fmt.Errorf("there is no mode %q", d.Mode)
	case (d.Mode == Upsert) != (len(d.Key) > 0) && !d.Target.Promise().Keyed:
		return wording.New("--mode upsert and --key go together")
	case d.Mode != Upsert && d.NewestBy+d.DeleteIf != "":
		return wording.New("--newest-by and --delete-if need --mode upsert")
	case d.Mode != Replace && d.ReplaceWhere != "":
		return wording.New("--replace-where needs --mode replace")
	case min(d.Limit, d.RowsPerSecond, d.BytesPerSecond, d.MaxRejects, int64(d.RetryFor)) < 0,
		min(d.Connections, d.PacketBytes) < 0, d.Arrived != nil && *d.Arrived < 0:
		return errors.New("a load's limits, rates and sizes cannot be negative")
	case d.MaxRejects > 0 && d.Rejects == "" && !d.DryRun:
		return wording.New("--max-rejects needs --rejects, a file for the bad rows")
	case d.Again && d.SkipKnown:
		return wording.New("--again and --skip-known are opposite answers; pass one")
	case d.DryRun && d.Token != "":
		return wording.New("--dry-run starts at the first row, and takes no --token")
	default:
		_, err := d.part()
		return err
	}
}

// part returns nil unless the load replaces a part of the table.
func (d *Destination) part() (part *edit.Condition, err error) {
	if d.ReplaceWhere != "" {
		part, err = edit.ParseCondition(d.ReplaceWhere)
	}
	return part, err
}

// carried returns the source's columns in the order that encoders get them: those that are
// loaded, which make the schema, and then that of DeleteIf.
func (d *Destination) carried(source *arrow.Schema) (columns []int, loaded *arrow.Schema, _ error) {
	for column := range source.NumFields() {
		columns = append(columns, column)
	}
	if d.DeleteIf == "" {
		return columns, source, nil
	}
	flag, err := findColumn(wording.Of("--delete-if"), d.DeleteIf, source)
	if err != nil {
		return nil, nil, err
	}
	field := source.Field(flag)
	if t := vector.ValueType(field.Type); t.ID() != arrow.BOOL && t.ID() != arrow.NULL {
		return nil, nil, wording.Errorf("--delete-if: column %q is %s, not boolean; cast it in the query, or compute one, as in op = 'D' AS deleted",
			field.Name, format.TypeName(t))
	} else if slices.ContainsFunc(append([]string{d.NewestBy}, d.Key...), func(name string) bool { return strings.EqualFold(name, field.Name) }) {
		return nil, nil, wording.Errorf("--delete-if: column %q is not loaded, so it cannot be in --key or --newest-by", field.Name)
	}
	fields := slices.Delete(slices.Clone(source.Fields()), flag, flag+1)
	return append(slices.Delete(columns, flag, flag+1), flag), arrow.NewSchema(fields, nil), nil
}

// findColumn finds the column of the result that a flag names.
func findColumn(flag, name string, schema *arrow.Schema) (int, error) {
	column, err := value.FindField(name, schema)
	if err != nil {
		return 0, fmt.Errorf("%s: the result %w", flag, err)
	}
	return column, nil
}

func (d *Destination) edits(r Request) (e edit.Request, err error) {
	e.HasVersion, e.Deletes = d.NewestBy != "", d.DeleteIf != ""
	if e.Part, err = d.part(); err != nil || !e.HasVersion {
		return e, err
	} else if e.Version, err = findColumn(wording.Of("--newest-by"), d.NewestBy, r.Schema); err != nil {
		return e, err
	}
	switch field := r.Schema.Field(e.Version); {
	case slices.Contains(r.Key, e.Version):
		return e, wording.Errorf("--newest-by: column %q is in --key, so no key could have two versions", field.Name)
	case vector.KindOf(field.Type).Nested():
		return e, wording.Errorf("--newest-by: column %q is nested; a version is a number, a time or a text", field.Name)
	default:
		return e, nil
	}
}

func (d *Destination) request(schema *arrow.Schema) (Request, error) {
	r := Request{
		Schema: schema, Table: d.Table, Create: d.Create, Mode: cmp.Or(d.Mode, Append), DryRun: d.DryRun,
		ProgressTable: d.ProgressTable, Chunked: d.Limit > 0 || d.Token != "",
	}
	if schema.NumFields() == 0 {
		return r, errors.New("a load needs at least one column")
	}
	for _, name := range d.Key {
		column, err := findColumn(wording.Of("--key"), name, schema)
		if err != nil {
			return r, err
		}
		if !slices.Contains(r.Key, column) {
			r.Key = append(r.Key, column)
		}
	}
	if r.Key == nil && d.Target.Promise().Keyed {
		r.Key = []int{0}
	}
	return r, cmp.Or(checkTypes(schema), value.CheckDistinct(schema))
}
