package main

import (
	"errors"
	"io"
	"os"

	"github.com/sluice/sluice"
)

// textFlags are the text of a query and the values of its parameters.
type textFlags struct {
	SQL   string   `arg:"" optional:"" name:"sql" help:"One SELECT whose FROM is a path in single quotes."`
	File  string   `short:"f" placeholder:"FILE" help:"Read the query from this file, or from standard input for -."`
	Param []string `sep:"none" placeholder:"VALUE" help:"The value of the query's next ?, or of $$1, $$2 and so on."`
}

// AfterApply reads the file, once the command line is parsed.
func (f *textFlags) AfterApply() (err error) {
	var text []byte
	switch {
	case (f.SQL == "") == (f.File == ""):
		return errors.New("give the query either as an argument or with --file")
	case f.File == "":
		return nil
	case f.File == "-":
		text, err = io.ReadAll(os.Stdin)
	default:
		text, err = os.ReadFile(f.File)
	}
	f.SQL = string(text)
	return err
}

func (f *textFlags) params() sluice.Option { return sluice.Params(f.values()...) }

func (f *textFlags) values() []any {
	values := make([]any, len(f.Param))
	for i, value := range f.Param {
		values[i] = value
	}
	return values
}
