// Command sluice queries Parquet, ORC, CSV and Arrow files, and loads the results
// into databases. Run `sluice --help` for its use.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	_ "github.com/sluice/sluice/cmd/sluice/internal/early"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/scan"
)

// The exit statuses.
const (
	failedJob    = 1
	wrongCommand = 2
)

// A usageError is a fault in the command line.
type usageError struct{ error }

func init() { wording.UseFlags(true) }

func main() {
	if err := run(os.Args[1:]); err != nil {
		os.Exit(report(os.Stderr, err))
	}
}

func run(args []string) error {
	// Each of these four takes a good part of a millisecond, which a small query would notice.
	go postponeCollection()
	interruptible := make(chan context.Context, 1)
	go func() { interruptible <- untilSignal() }()
	go work.MachineMemory()
	command, err := parse(args)
	if err != nil {
		return usageError{err}
	}
	ctx := <-interruptible
	command.BindTo(ctx, (*context.Context)(nil))
	if err = command.Run(); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// untilSignal returns a context that ends when the process is asked to.
func untilSignal() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	return ctx
}

// report prints an error, and returns the exit status for it.
func report(w io.Writer, err error) int {
	fmt.Fprintln(w, "sluice:", printable(err))
	if errors.As(err, new(*expr.Error)) || errors.As(err, new(usageError)) {
		return wrongCommand
	}
	return failedJob
}

// printable escapes a message. Its line breaks stay, unless they may be a path's.
func printable(err error) string {
	if usage, ok := errors.AsType[usageError](err); ok && errors.As(usage.error, new(*expr.Error)) { // of a flag's SQL
		err = usage.error
	}
	if errors.As(err, new(*scan.Error)) || errors.As(err, new(*fs.PathError)) || errors.As(err, new(usageError)) {
		return format.Printable(err.Error())
	}
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = format.Printable(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}
