package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sluice/sluice/internal/kernel"
)

type command struct {
	name, group, summary string
	new                  func() any // its flags, with the methods Help and Run
}

const distributed = "On many machines:"

func commands() []command {
	return []command{
		{"query", "", "Run a query and write its rows.", flagsOf[queryCommand]},
		{"load", "", "Run a query and load its rows into a database.", flagsOf[loadCommand]},
		{"schema", "", "List the columns of a file or a folder, and their types.", flagsOf[schemaCommand]},
		{"describe", "", "Count the files, rows and bytes of a path, and summarize each column.", flagsOf[describeCommand]},
		{"status", "", "Show which files a table or a state folder has had, and what is unfinished.", flagsOf[statusCommand]},
		{"explain", "", "Show how a query would run.", flagsOf[explainCommand]},
		{"completion", "", "Print the script that completes commands in a shell.", flagsOf[completionCommand]},
		{"plan", distributed, "Cut a query into tasks for many machines.", flagsOf[planCommand]},
		{"partial", distributed, "Run the first stage of a plan on a part of the input.", flagsOf[partialCommand]},
		{"merge", distributed, "Finish a part of the result, and write or load it.", flagsOf[mergeCommand]},
		{"commit", distributed, "Publish the files that the merges wrote to a folder.", flagsOf[commitCommand]},
	}
}

func flagsOf[T any]() any { return new(T) }

const description = `Filter, join and aggregate Parquet, ORC, CSV, JSON and Arrow files, and write or load the result.

  sluice query "SELECT region, sum(price) FROM 'sales.parquet' GROUP BY ALL"`

func newParser(offered []command) *kong.Kong {
	options := []kong.Option{
		kong.Name("sluice"), kong.Description(description), kong.HelpOptions{Compact: true, FlagsLast: true},
		kong.Vars{"version": fmt.Sprintf("sluice %s (%s)", version(), kernel.Path())},
	}
	for _, c := range offered {
		options = append(options, kong.DynamicCommand(c.name, c.summary, c.group, c.new()))
	}
	var global struct {
		Version kong.VersionFlag `help:"Print the version and the kernels in use."`
		Quiet   quietFlag        `short:"q" help:"Print no progress, summaries or notices. Errors and the count of bad rows are still printed."`
	}
	return kong.Must(&global, options...)
}

// remarks takes progress, summaries and notices.
var remarks io.Writer = os.Stderr

type quietFlag bool

// AfterApply is called by the parser of the command line.
func (q quietFlag) AfterApply() error { //nolint:unparam // the parser demands the result
	if q {
		remarks = io.Discard
	}
	return nil
}

// parse reads a command line. Its errors end with what to do next.
func parse(args []string) (*kong.Context, error) {
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(len(args), 1):]), "--help")
	}
	// Reading the flags of all commands would take longer than a small query does.
	offered, advice := commands(), "see sluice --help"
	if i := slices.IndexFunc(offered, func(c command) bool { return c.name == args[0] }); i >= 0 {
		offered, advice = offered[i:i+1], "see sluice "+args[0]+" --help"
	} else if args[0] == "--version" {
		offered, args = nil, args[:1]
	} else if strings.HasPrefix(strings.ToUpper(args[0]), "SELECT") {
		return nil, errors.New(`a query goes after a command, as in sluice query "SELECT ..."`)
	}
	parsed, err := newParser(offered).Parse(args)
	if err != nil {
		if slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, "SELECT") }) {
			return nil, errors.New(`the query must be one argument: put it in quotes, as in "SELECT ..."`)
		}
		message := hideURLs(err.Error(), args)
		if strings.HasSuffix(message, "?") {
			return nil, errors.New(message) // it suggests a word
		}
		return nil, fmt.Errorf("%s; %s", message, advice)
	}
	return parsed, refuseMisplacedURL(parsed)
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

// refuseMisplacedURL finds a database's URL in place of the query or the table, whose
// errors would quote it.
func refuseMisplacedURL(parsed *kong.Context) error {
	for _, path := range parsed.Path {
		if path.Positional == nil && (path.Flag == nil || path.Flag.Name != "table") {
			continue
		}
		scheme, _, ok := strings.Cut(parsed.Value(path).String(), "://")
		if ok && targets[scheme] != nil {
			return errors.New("a database's URL goes only after --to of sluice load")
		}
	}
	return nil
}

// release is set by make dist, to the version in the archive's name.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return release
}
