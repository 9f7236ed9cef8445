package scan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/interval"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// checkOptions refuses the options that can change nothing about the table's files.
func (t *Table) checkOptions(o FileOptions, witnesses []*source) error {
	refuse := func(format string, args ...any) error { return &expr.Error{Message: wording.Sprintf(format, args...)} }
	format, fields := t.Format(), slices.DeleteFunc(t.schema.Fields(), twin.Is)
	isTimed := func(f arrow.Field) bool {
		return f.Type.ID() == arrow.TIMESTAMP || f.Type.ID() == arrow.TIME64 || interval.Is(vector.ValueType(f.Type))
	}
	if format.isJSON() {
		o.Text.Encoding, o.Columns = "", nil // which may name fields that no sample has
	}
	switch flags := o.Text.flags(); {
	case len(flags) > 0 && !format.isDelimited():
		return refuse("only CSV takes %s, and %q is %s", strings.Join(flags, " and "), t.path, format.Name)
	case o.Timestamps == NanosecondTimestamps && !slices.ContainsFunc(t.sources, func(s *source) bool { return !s.isSequence() }):
		return refuse("only Parquet and ORC take --timestamps ns, and %q is %s", t.path, format.Name)
	case o.Timestamps != InferredTimestamps && format.GuessesTypes && !slices.ContainsFunc(fields, isTimed):
		return refuse("--timestamps cannot apply, since %q has no column of times", t.path)
	case o.Columns == nil || slices.ContainsFunc(t.layouts, func(l *layout) bool { return isNameless(l.schema.Fields()) }):
		return nil // old files of Hive may lack the last columns, and one without any lacks all
	}
	for _, declared := range o.Columns.Fields() {
		if indexOf(fields, declared.Name) >= 0 || slices.ContainsFunc(witnesses, func(s *source) bool { return s.layout.has(declared.Name) }) {
			continue
		}
		const most = 20
		var names []string
		for _, field := range fields[:min(len(fields), most)] {
			names = append(names, strconv.Quote(field.Name))
		}
		hint := ""
		if format.GuessesTypes {
			hint = "; to rename them, list all in order"
		}
		return refuse("--columns names %q, which is not among the columns of %q (%s)%s",
			declared.Name, t.path, strings.Join(names, ", "), hint)
	}
	return nil
}

// checkForFeed is checkOptions for the files of a feed. It drops the options that they would take amiss.
func (o *Options) checkForFeed(path string, files []FeedFile) error {
	isLake := columnarFormat(files) != nil
	var message string
	switch flags := o.File.Text.flags(); {
	case len(flags) > 0:
		message = fmt.Sprintf("only CSV takes %s, and %q is no CSV file", strings.Join(flags, " and "), path)
	case isLake && o.File.Columns != nil:
		message = wording.Sprintf("--columns cannot apply, since the log of %q states its columns; use CAST in the query", path)
	case isLake && o.File.Timestamps == NanosecondTimestamps:
		message = wording.Sprintf("--timestamps ns cannot apply, since the log of %q states the unit of its timestamps", path)
	default:
		return nil
	}
	if isLake {
		o.File.Columns = nil
	}
	if o.Unapplied == nil {
		return &expr.Error{Message: message}
	}
	o.Unapplied(&expr.Error{Message: message})
	return nil
}

// flags lists those that stand for the options that are set.
func (o TextOptions) flags() (set []string) {
	for flag, isSet := range map[string]bool{
		"--encoding": o.Encoding != "", "--skip": o.Skip != 0, "--null": len(o.Nulls) > 0,
		"--decimal": o.Decimal != 0, "--date-order": o.DateOrder != InferredDateOrder,
		"--header": o.Header == WithHeader, "--no-header": o.Header == WithoutHeader,
		"--delimiter": o.Delimiter != 0 || o.LongDelimiter != "", "--quote": o.Quote != 0 || o.NoQuotes,
		"--escape": o.Escape != 0 || o.Dump || o.NoEscapes, "--comment": o.Comment != "" || o.NoComments,
		"--skip-empty-rows": o.SkipEmptyRows, "--no-skip-empty-rows": o.KeepEmptyRows,
		"--skip-totals": o.SkipTotals, "--no-skip-totals": o.KeepTotals,
		"--skip-repeated-headers": o.SkipRepeatedHeaders, "--no-skip-repeated-headers": o.KeepRepeatedHeaders,
	} {
		if isSet {
			set = append(set, wording.Of(flag))
		}
	}
	slices.Sort(set)
	return set
}
