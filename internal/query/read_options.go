package query

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// A readOption is a named argument of read_csv, read_json or read_parquet.
type readOption func(*scan.FileOptions, sql.Option) error

var parquetOptions = map[string]readOption{
	"filename":          func(*scan.FileOptions, sql.Option) error { return nil }, // which the binder reads
	"union_by_name":     alwaysTrue,
	"hive_partitioning": alwaysTrue,
	"hive_types":        setColumns,
}

var csvOptions = map[string]readOption{
	"auto_detect": alwaysTrue,
	"delim":       withText(setDelimiter), "sep": withText(setDelimiter), "delimiter": withText(setDelimiter),
	"columns": setColumns, "types": setColumns, "dtypes": setColumns, "column_types": setColumns,
	"header": func(f *scan.FileOptions, o sql.Option) error {
		has, err := truthOf(o)
		f.Text.Header = map[bool]scan.Header{true: scan.WithHeader, false: scan.WithoutHeader}[has]
		return err
	},
	"skip": func(f *scan.FileOptions, o sql.Option) error {
		lines, ok := o.Values[0].Value.(int64)
		if !ok || len(o.Values) > 1 || !arrow.IsInteger(o.Values[0].Type.ID()) {
			return errors.New("takes a whole number")
		}
		f.Text.Skip = int(lines)
		return nil
	},
	"nullstr": func(f *scan.FileOptions, o sql.Option) (err error) {
		f.Text.Nulls, err = textsOf(o)
		return err
	},
	"quote": withText(func(t *scan.TextOptions, text string) (err error) {
		t.NoQuotes = text == ""
		t.Quote, err = characterOf(text)
		return err
	}),
	"escape": withText(func(t *scan.TextOptions, text string) (err error) {
		t.NoEscapes, t.Dump = text == "", false
		t.Escape, err = characterOf(text)
		return err
	}),
	"decimal_separator": withText(func(t *scan.TextOptions, text string) (err error) {
		t.Decimal, err = characterOf(text)
		return err
	}),
	"comment": withText(func(t *scan.TextOptions, text string) error {
		t.Comment, t.NoComments = text, text == ""
		return nil
	}),
	"encoding": withText(func(t *scan.TextOptions, text string) error {
		t.Encoding = strings.Replace(text, "latin-1", "latin1", 1)
		return nil
	}),
	"dateformat": withText(setDateOrder), "timestampformat": withText(setDateOrder),
}

var jsonOptions = map[string]readOption{
	"auto_detect": alwaysTrue,
	"columns":     setColumns,
	"format": withText(func(_ *scan.TextOptions, text string) error { // which the content shows anyway
		if !slices.Contains([]string{"auto", "array", "newline_delimited", "nd", "unstructured"}, strings.ToLower(text)) {
			return errors.New("takes 'auto', 'array', 'newline_delimited' or 'unstructured'")
		}
		return nil
	}),
}

// applyOptions lets the arguments of read_csv and its like override the flags for reading.
func (s *Settings) applyOptions(source *sql.Source) error {
	if source.Format == "" {
		return nil
	}
	s.Table.Formats = slices.DeleteFunc(slices.Clone(s.Table.Formats), func(f scan.Format) bool { return !strings.EqualFold(f.Name, source.Format) })
	known := maps.Clone(parquetOptions)
	maps.Copy(known, map[string]map[string]readOption{"csv": csvOptions, "json": jsonOptions}[source.Format])
	if slices.ContainsFunc(source.Options, func(o sql.Option) bool { return o.Keys != nil }) {
		s.File.Columns = nil
	}
	for _, o := range source.Options {
		apply := known[o.Name]
		if apply == nil {
			return o.At.Errorf("read_%s has no option %q%s", source.Format, lex.Shorten(o.Name), sql.Suggest(o.Name, slices.Sorted(maps.Keys(known)), false))
		} else if err := apply(&s.File, o); err != nil {
			return o.At.Errorf("%s %v", o.Name, err)
		}
	}
	if t := &s.File.Text; t.Escape == t.QuoteInUse() { // a quote is doubled anyway
		t.Escape = 0
	}
	if err := s.File.Text.Check(); err != nil {
		return source.At.Errorf("%v", err)
	}
	return nil
}

func textsOf(o sql.Option) (texts []string, _ error) {
	for _, e := range o.Values {
		text, ok := e.Value.([]byte)
		if !ok {
			return nil, errors.New("takes text in single quotes")
		}
		texts = append(texts, string(text))
	}
	return texts, nil
}

func withText(set func(*scan.TextOptions, string) error) readOption {
	return func(f *scan.FileOptions, o sql.Option) error {
		texts, err := textsOf(o)
		if err != nil || len(texts) > 1 {
			return errors.New("takes one text in single quotes")
		}
		return set(&f.Text, texts[0])
	}
}

func truthOf(o sql.Option) (bool, error) {
	truth, ok := o.Truth()
	if !ok {
		return false, errors.New("takes true or false")
	}
	return truth, nil
}

func alwaysTrue(_ *scan.FileOptions, o sql.Option) error {
	truth, err := truthOf(o)
	if err == nil && !truth {
		return errors.New("cannot be turned off")
	}
	return err
}

// characterOf returns 0 for no text.
func characterOf(text string) (byte, error) {
	if len(text) > 1 {
		return 0, errors.New("takes one ASCII character")
	}
	return (text + "\x00")[0], nil
}

func setDelimiter(t *scan.TextOptions, text string) error {
	t.Delimiter, t.LongDelimiter = 0, strings.ReplaceAll(text, `\t`, "\t")
	if len(t.LongDelimiter) == 1 {
		t.Delimiter, t.LongDelimiter = t.LongDelimiter[0], ""
	} else if text == "" {
		return errors.New("needs a character")
	}
	return nil
}

// setDateOrder takes of a format all that the reader cannot tell by itself.
func setDateOrder(t *scan.TextOptions, format string) error {
	switch fields := strings.NewReplacer("/", "", ".", "", "%-", "%", "-", "").Replace(format); {
	case strings.HasPrefix(fields, "%d%m%Y"):
		t.DateOrder = scan.DayFirst
	case strings.HasPrefix(fields, "%m%d%Y"):
		t.DateOrder = scan.MonthFirst
	case !strings.HasPrefix(format, "%Y-%m-%d"):
		return errors.New("takes a format such as '%d/%m/%Y' or '%m/%d/%Y'; for another, read the column as text, and use strptime")
	}
	if t.DateOrder != scan.InferredDateOrder && strings.HasPrefix(format[min(2, len(format)):], "%") {
		return errors.New("needs marks between the day, the month and the year; read the column as text, and use strptime")
	}
	return nil
}

// setColumns adds to the columns that are declared.
func setColumns(f *scan.FileOptions, o sql.Option) error {
	types, err := textsOf(o)
	if err != nil || o.Keys == nil {
		return errors.New("takes names and types, as in {'id': 'bigint'}")
	}
	var fields []arrow.Field
	if f.Columns != nil {
		fields = f.Columns.Fields()
	}
	for i, name := range o.Keys {
		column, err := expr.ParseColumns("c " + types[i])
		if err != nil || column.NumFields() != 1 {
			return errors.New("has the unknown type " + lex.Shorten(sql.Quote(types[i])))
		}
		fields = append(fields, column.Field(0))
		fields[len(fields)-1].Name = name
	}
	f.Columns, f.KeepsNames = arrow.NewSchema(fields, nil), false
	return nil
}
