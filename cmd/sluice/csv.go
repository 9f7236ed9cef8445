package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
)

// csvFlags settle what a CSV file leaves open.
type csvFlags struct {
	Delimiter     *character `group:"CSV input" placeholder:"CHAR" help:"What parts fields, such as ';', tab or '\\x01' (default: inferred)."`
	Header        *bool      `group:"CSV input" negatable:"" help:"Whether the first row names the columns (default: inferred)."`
	Skip          uint32     `group:"CSV input" placeholder:"N" help:"Skip this many lines above the table."`
	Encoding      string     `group:"CSV input" placeholder:"NAME" help:"Character set, such as windows-1252 (default: UTF-8)."`
	Null          []string   `group:"CSV input" sep:"none" placeholder:"TEXT" help:"Text that means NULL, such as NA or '\\N'. May be repeated."`
	Decimal       *string    `group:"CSV input" placeholder:"MARK" help:"The decimal mark, '.' or ',' (default: inferred)."`
	DateOrder     *string    `group:"CSV input" enum:"dmy,mdy" placeholder:"ORDER" help:"How to read 03/04/2020: dmy or mdy (default: inferred)."`
	Quote         *character `group:"CSV input" placeholder:"CHAR" help:"What encloses fields, or none (default: '\"')."`
	Escape        *character `group:"CSV input" placeholder:"CHAR" help:"What stands before a quote inside quotes, such as '\\' (default: another quote)."`
	SkipEmptyRows *bool      `group:"CSV input" negatable:"" help:"Whether to drop rows with nothing in any field or read them as NULLs."`
	SkipTotals    *bool      `group:"CSV input" negatable:"" help:"Whether to drop a last row with a label such as Total or read it as data."`
}

// A character is an ASCII character, its name or its escape; 0 is "none".
type character byte

func (c *character) UnmarshalText(text []byte) error {
	names := map[string]character{"none": 0, "tab": '\t', "space": ' ', "comma": ',', "semicolon": ';', "pipe": '|'}
	spelt := string(text)
	if unquoted, err := strconv.Unquote(`"` + spelt + `"`); err == nil {
		spelt = unquoted
	}
	var isName bool
	if *c, isName = names[spelt]; isName {
		return nil
	}
	if len(spelt) != 1 {
		return fmt.Errorf("%q is not one ASCII character", text)
	}
	*c = character(spelt[0])
	return nil
}

func (c *character) byte() byte {
	if c == nil {
		return 0
	}
	return byte(*c)
}

// Validate is called by the parser of the command line.
func (f *csvFlags) Validate() error {
	switch {
	case f.Delimiter != nil && *f.Delimiter == 0:
		return errors.New("--delimiter needs a character; for a file of one column, name any that it lacks")
	case f.Decimal != nil && len(*f.Decimal) != 1:
		return errors.New("--decimal must be '.' or ','")
	}
	return f.text().Check()
}

func (f *csvFlags) text() scan.TextOptions {
	text := scan.TextOptions{
		Encoding: f.Encoding, Skip: int(f.Skip), Nulls: f.Null,
		Delimiter: f.Delimiter.byte(), Quote: f.Quote.byte(), Escape: f.Escape.byte(),
		NoQuotes: f.Quote != nil && *f.Quote == 0,
	}
	if f.Header != nil {
		text.Header = map[bool]scan.Header{true: scan.WithHeader, false: scan.WithoutHeader}[*f.Header]
	}
	if f.SkipEmptyRows != nil {
		text.SkipEmptyRows, text.KeepEmptyRows = *f.SkipEmptyRows, !*f.SkipEmptyRows
	}
	if f.SkipTotals != nil {
		text.SkipTotals, text.KeepTotals = *f.SkipTotals, !*f.SkipTotals
	}
	if f.Decimal != nil {
		text.Decimal = (*f.Decimal)[0]
	}
	if f.DateOrder != nil {
		text.DateOrder = map[string]scan.DateOrder{"dmy": scan.DayFirst, "mdy": scan.MonthFirst}[*f.DateOrder]
	}
	return text
}

func (f *csvFlags) options() []sluice.Option {
	notify := func(notice string) { fmt.Fprintln(os.Stderr, "sluice:", format.Printable(notice)) }
	return []sluice.Option{sluice.Text(f.text()), sluice.Notify(notify)}
}
