// Command sluice queries Parquet, ORC, CSV and Arrow files, and loads the results
// into databases. Run `sluice --help` for its use.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
)

// The exit statuses.
const (
	failedJob    = 1
	wrongCommand = 2
)

// A usageError is a fault in the command line.
type usageError struct{ error }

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

	command, err := parse(args)
	if err != nil {
		return usageError{err}
	}
	command.BindTo(ctx, (*context.Context)(nil))
	if err = command.Run(); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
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
