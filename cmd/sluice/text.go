package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/query"
)

// textFlags are the text of a query and the values of its parameters.
type textFlags struct {
	SQL    string   `arg:"" optional:"" name:"sql" help:"One SELECT. Name a file or a folder in single quotes, as in FROM 'sales.parquet'."`
	File   string   `group:"Query text" short:"f" placeholder:"FILE" help:"Read the query from this file. A - means standard input."`
	Source []string `group:"Query text" sep:"none" placeholder:"NAME=PATH" help:"Give a path a name, so that the query can say FROM NAME. May be repeated."`
	Param  []string `group:"Query text" sep:"none" placeholder:"VALUE" help:"Give a value to the next ? of the query, or to $$1, $$2 and so on. For $$name, write NAME=VALUE. May be repeated."`
}

// AfterApply reads the file, once the command line is parsed.
func (f *textFlags) AfterApply() (err error) {
	named := make(map[string]bool)
	for _, source := range f.Source {
		name, path, _ := strings.Cut(source, "=")
		if name == "" || path == "" || strings.Contains(name, "/") {
			return errors.New("--source takes a name and a path, as in --source users=users.parquet")
		} else if named[strings.ToLower(name)] {
			return fmt.Errorf("--source names %q twice", name)
		}
		named[strings.ToLower(name)] = true
	}
	var text []byte
	switch {
	case (f.SQL == "") == (f.File == ""):
		return errors.New("give the query either as an argument or with --file")
	case f.File == "":
		text = []byte(f.SQL)
	case f.File == "-":
		text, err = io.ReadAll(os.Stdin)
	default:
		text, err = os.ReadFile(f.File)
	}
	f.SQL = string(text)
	if err != nil || !query.NamesParams(f.SQL) {
		return err
	}
	return f.arrangeParams()
}

// arrangeParams reads each --param as NAME=VALUE, and leaves the values in the query's order.
func (f *textFlags) arrangeParams() (err error) {
	named := make(map[string]string)
	for _, param := range f.Param {
		name, value, ok := strings.Cut(param, "=")
		name = strings.ToLower(name)
		if !ok {
			return errors.New("the query's parameters have names, so --param takes NAME=VALUE")
		} else if _, twice := named[name]; twice {
			return fmt.Errorf("--param names %q twice", name)
		}
		named[name] = value
	}
	f.Param, err = query.ArrangeParams(f.SQL, named)
	return err
}

func (f *textFlags) options() []sluice.Option {
	options := []sluice.Option{sluice.Params(f.values()...)}
	for name, path := range f.sources() {
		options = append(options, sluice.Source(name, path))
	}
	return options
}

func (f *textFlags) sources() map[string]string {
	paths := make(map[string]string)
	for _, source := range f.Source {
		name, path, _ := strings.Cut(source, "=")
		paths[name] = path
	}
	return paths
}

func (f *textFlags) values() []any {
	values := make([]any, len(f.Param))
	for i, value := range f.Param {
		values[i] = value
	}
	return values
}
