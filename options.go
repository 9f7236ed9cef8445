package sluice

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// Option adjusts how a query reads or runs.
type Option func(*settings)

type settings struct {
	query.Settings
	named map[string]any // the values of parameters, by lower-case name
	state stateSettings
}

func settingsOf(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	s.Env, s.Table.Formats = query.Fitted(s.Env, 0), formats
	s.Table.Feeds = append(s.Table.Feeds, feeds...)
	return s
}

// Threads sets the number of workers, of which a short query starts only eight. The default, 0, is one for each core.
func Threads(n int) Option { return func(s *settings) { s.Workers = n } }

// Params gives the query's parameters their values: ? takes the next one, and $1
// the first. They are of the Go types that [expr.Lit] takes, and are never read as SQL.
// A slice may follow IN, and a path or a slice of paths may follow FROM.
func Params(values ...any) Option {
	return func(s *settings) { s.Params = append(s.Params, sql.Plain(values).([]any)...) }
}

// Param gives the query's parameter $name its value, as [Params] does for those without names.
func Param(name string, value any) Option {
	return func(s *settings) {
		if s.named == nil {
			s.named = make(map[string]any)
		}
		s.named[strings.ToLower(name)] = sql.Plain(value)
	}
}

// Function gives one query a scalar function, as [expr.Register] gives one to all. It suits a
// function that looks values up in what the program has loaded for this run.
//
// sluice cannot see what the function's results depend on, so version has to change whenever
// they may: it could be the date of the data, or a hash. Loads, states and plans treat it as the
// content of a lookup table. So no state, unfinished append or plan goes on under another version.
func Function(name, version string, forms ...expr.Scalar) Option {
	f := &sql.Function{Name: strings.ToLower(name), Version: version, Forms: slices.Clone(forms)}
	return func(s *settings) { s.Functions = append(s.Functions, f) }
}

// Feeds lets a query read further kinds of sources with a log, such as Kafka's topics.
func Feeds(kinds ...scan.FeedKind) Option {
	return func(s *settings) { s.Table.Feeds = append(s.Table.Feeds, kinds...) }
}

// Timestamps sets the unit in which Parquet INT96 and ORC timestamps are read.
// Microseconds also cut the nanoseconds off all other times and timestamps.
func Timestamps(unit scan.TimestampUnit) Option {
	return func(s *settings) { s.File.Timestamps = unit }
}

// Text settles what CSV files leave open, such as their delimiter or date order.
func Text(options scan.TextOptions) Option { return func(s *settings) { s.File.Text = options } }

// Notify has notify told of what a file's reader decided that may surprise, such as
// to skip a title. It is called once at a time, while the table is being opened.
func Notify(notify func(notice string)) Option { return func(s *settings) { s.File.Notify = notify } }

// NoPruning reads every row, whatever the file's statistics say.
func NoPruning() Option { return func(s *settings) { s.NoPruning = true } }

// Analyze has [Explain] run the query, and add each operator's rows, time, memory and spill.
func Analyze() Option { return func(s *settings) { s.Analyze = true } }
