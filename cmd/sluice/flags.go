package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/scan"
)

// maxThreads refuses a slip of the finger that would exhaust memory.
const maxThreads = 1024

// readFlags say how to read a file.
type readFlags struct {
	Timestamps string      `group:"Reading files" enum:"auto,us,ns" default:"auto" placeholder:"UNIT" help:"us cuts all times to microseconds. ns reads all INT96 and ORC timestamps as nanoseconds (default: auto)."`
	Columns    columnsFlag `group:"Reading files" placeholder:"LIST" help:"Declare columns and their types, as in 'id bigint, zip text'. This overrides inferred types, and names the columns of a file without names."`
	csvFlags
}

func (f *readFlags) options() []sluice.Option {
	units := map[string]scan.TimestampUnit{"us": scan.MicrosecondTimestamps, "ns": scan.NanosecondTimestamps}
	options := append(stores(), sluice.Timestamps(units[f.Timestamps]), sluice.Columns(f.Columns.schema))
	return append(options, f.csvFlags.options()...)
}

type columnsFlag struct{ schema *arrow.Schema }

func (f *columnsFlag) UnmarshalText(text []byte) (err error) {
	f.schema, err = expr.ParseColumns(string(text))
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		return errors.New(fault.Message) // without the lines that quote the text
	}
	return err
}

// queryFlags are a query and how to plan it.
type queryFlags struct {
	textFlags
	NoPruning bool `group:"Reading files" help:"Ignore the files' statistics and read every row."`
	readFlags
}

func (f *queryFlags) options() []sluice.Option {
	options := append(f.readFlags.options(), f.textFlags.options()...)
	if f.NoPruning {
		options = append(options, sluice.NoPruning())
	}
	return options
}

// runFlags are a query and how to run it.
type runFlags struct {
	queryFlags
	stateFlags
	workFlags
	watchFlags

	table []sluice.Option // that tell of a load's destination
}

// workFlags say what a run may use, and whether it tells what it did.
type workFlags struct {
	resourceFlags
	Stats bool `group:"Reporting" help:"Print the rows skipped, the rows read and the time taken, on standard error."`
}

type resourceFlags struct {
	Threads int      `group:"Threads and memory" placeholder:"N" help:"Run this many workers (default: one for each core)."`
	Memory  byteSize `group:"Threads and memory" placeholder:"SIZE" help:"Stay within this much memory, such as 256MB, by spilling to disk (default: half of the machine's memory)."`
	TempDir string   `group:"Threads and memory" placeholder:"DIR" help:"Spill to this folder (default: the system's temporary folder)."`
}

// limits also holds the process to the budget.
func (f *resourceFlags) limits() ([]sluice.Option, error) {
	if f.Threads < 0 || f.Threads > maxThreads {
		return nil, usageError{fmt.Errorf("--threads must be from 1 to %d", maxThreads)}
	}
	f.Memory.limitProcess()
	return []sluice.Option{sluice.Threads(f.Threads), sluice.Memory(int64(f.Memory)), sluice.TempDir(f.TempDir)}, nil
}

type (
	// A consumer writes or loads a result.
	consumer = func(*sluice.Result, *meter) (rows int64, err error)
	// A runner prepares a result and has a consumer run it.
	runner = func(context.Context, consumer) error
)

func (f *runFlags) run(ctx context.Context, consume consumer) error {
	if err := f.check(); err != nil {
		return err
	} else if f.Watch != nil {
		return f.watch(ctx, consume)
	}
	return f.runWith(consume, func(limits []sluice.Option) (*sluice.Result, error) {
		return sluice.Query(ctx, f.SQL, slices.Concat(f.options(), limits, f.stateOptions(), f.table)...)
	})
}

func (f *workFlags) runWith(consume consumer, prepare func(limits []sluice.Option) (*sluice.Result, error)) error {
	limits, err := f.limits()
	if err != nil {
		return err
	}
	start := time.Now()
	result, err := prepare(limits)
	if err != nil {
		return err
	}
	defer result.Close()
	return f.consume(result, consume, start)
}

func (f *workFlags) consume(result *sluice.Result, consume consumer, start time.Time) error {
	m := startMeter(remarks, terminalColumns(), func() (int64, float64) { return result.Stats().RowsRead, result.Done() })
	rows, err := consume(result, m)
	m.stop()
	if err == nil && f.Stats {
		printStats(result.Stats(), rows, time.Since(start))
	}
	return err
}
