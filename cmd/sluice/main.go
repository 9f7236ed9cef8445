// Command sluice queries Parquet, ORC, CSV and Arrow files, and loads the results
// into databases. Run `sluice --help` for its use.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector/kernel"
)

// The exit statuses.
const (
	failedJob    = 1
	wrongCommand = 2
)

// A usageError is a fault in the command line.
type usageError struct{ error }

type commands struct {
	Query   queryCommand   `cmd:"" help:"Run a query and write its rows."`
	Load    loadCommand    `cmd:"" help:"Run a query and load its rows into a database."`
	Schema  schemaCommand  `cmd:"" help:"List a file's columns and their types."`
	Explain explainCommand `cmd:"" help:"Show how a query would run."`

	Plan    planCommand    `cmd:"" group:"On many machines" help:"Cut a query into splits and divisions."`
	Partial partialCommand `cmd:"" group:"On many machines" help:"Turn some splits of a plan into pieces."`
	Merge   mergeCommand   `cmd:"" group:"On many machines" help:"Finish one division from its pieces, and write or load it."`

	Version kong.VersionFlag `help:"Print the version and the kernels in use."`
}

func main() {
	postponeCollection()
	if err := run(os.Args[1:]); err != nil {
		os.Exit(report(err))
	}
}

func run(args []string) error {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	parser, err := kong.New(new(commands),
		kong.Name("sluice"),
		kong.Description("Filter and aggregate Parquet, ORC, CSV and Arrow files, and write or load the result."),
		kong.Vars{"version": fmt.Sprintf("sluice %s (%s)", version(), kernel.Path())},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return usageError{fmt.Errorf("%s; see sluice --help", hideURLs(err.Error(), args))}
	}
	// A database's URL in place of the query or the table would be quoted in their errors.
	for _, path := range command.Path {
		if path.Positional == nil && (path.Flag == nil || path.Flag.Name != "table") {
			continue
		}
		scheme, _, ok := strings.Cut(command.Value(path).String(), "://")
		if ok && targets[scheme] != nil {
			return usageError{errors.New("a database's URL goes only after --to of sluice load")}
		}
	}
	if err = command.Run(); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// hideURLs keeps a misplaced URL, which may hold a password, out of a message.
func hideURLs(message string, args []string) string {
	for _, arg := range args {
		if _, rest, ok := strings.Cut(arg, "://"); ok && rest != "" {
			message = strings.ReplaceAll(message, rest, "...")
		}
	}
	return message
}

// report prints an error, and returns the exit status for it.
func report(err error) int {
	if _, ok := errors.AsType[*expr.Error](err); ok { // it escapes its own lines
		fmt.Fprintln(os.Stderr, "sluice:", err)
		return wrongCommand
	}
	fmt.Fprintln(os.Stderr, "sluice:", format.Printable(err.Error()))
	if _, ok := errors.AsType[usageError](err); ok {
		return wrongCommand
	}
	return failedJob
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
