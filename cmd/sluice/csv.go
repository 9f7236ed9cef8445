package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/scan"
)

// csvFlags settle what a CSV file leaves open.
type csvFlags struct {
	Delimiter     *spelling `group:"Reading CSV" placeholder:"TEXT" help:"The text between fields, such as ';', '||', tab or '\\x01' (default: inferred)."`
	Header        *bool     `group:"Reading CSV" negatable:"" help:"Say whether the first row names the columns (default: inferred)."`
	Skip          uint32    `group:"Reading CSV" placeholder:"N" help:"Skip this many lines at the top of each file."`
	Encoding      string    `group:"Reading CSV" placeholder:"NAME" help:"The character set, such as windows-1252 (default: UTF-8)."`
	Null          []string  `group:"Reading CSV" sep:"none" placeholder:"TEXT" help:"Read this text as NULL, such as NA or '\\N'. May be repeated."`
	Decimal       *string   `group:"Reading CSV" placeholder:"MARK" help:"The decimal mark, '.' or ',' (default: inferred)."`
	DateOrder     *string   `group:"Reading CSV" enum:"dmy,mdy" placeholder:"ORDER" help:"Read 03/04/2020 with the day first (dmy) or the month first (mdy) (default: inferred)."`
	Quote         *spelling `group:"Reading CSV" placeholder:"CHAR" help:"The character around quoted fields, or none (default: '\"')."`
	Escape        *spelling `group:"Reading CSV" placeholder:"CHAR" help:"The character that escapes a quote inside quotes, such as '\\', or none. Pass dump for the text format of MySQL's OUTFILE and PostgreSQL's COPY."`
	Comment       *spelling `group:"Reading CSV" placeholder:"TEXT" help:"Skip the lines that start with this text, such as '#'. Pass none to read them as rows."`
	SkipEmptyRows *bool     `group:"Reading CSV" negatable:"" help:"Drop the rows whose fields are all empty, or keep them as NULLs."`
	SkipTotals    *bool     `group:"Reading CSV" negatable:"" help:"Drop first and last rows with a label such as Total, or keep them as data."`

	SkipRepeatedHeaders *bool `group:"Reading CSV" negatable:"" help:"Drop the rows that repeat the header, or keep them as data."`
}

// A spelling is some text, with escapes such as \x01, or the name of a character. It is empty for "none".
type spelling string

func (s *spelling) UnmarshalText(text []byte) error {
	names := map[string]spelling{"none": "", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
	spelt := string(text)
	if unquoted, err := strconv.Unquote(`"` + spelt + `"`); err == nil {
		spelt = unquoted
	}
	var isName bool
	*s, isName = names[spelt]
	if !isName {
		*s = spelling(spelt)
	}
	return nil
}

func (s *spelling) text() string {
	if s == nil {
		return ""
	}
	return string(*s)
}

// byte returns 0 unless the text is one byte.
func (s *spelling) byte() byte {
	if len(s.text()) != 1 {
		return 0
	}
	return s.text()[0]
}

func (s *spelling) isNone() bool { return s != nil && *s == "" }

// Validate is called by the parser of the command line.
func (f *csvFlags) Validate() error {
	text := f.text()
	switch {
	case f.Delimiter != nil && text.Delimiter == 0 && text.LongDelimiter == "":
		return errors.New("--delimiter needs a character; for a file of one column, name any that it lacks")
	case len(f.Quote.text()) > 1:
		return fmt.Errorf("--quote: %q is not one ASCII character, or none", f.Quote.text())
	case len(f.Escape.text()) > 1 && !text.Dump:
		return fmt.Errorf("--escape: %q is not one ASCII character, dump or none", f.Escape.text())
	case text.NoQuotes && text.Escape != 0:
		return errors.New("--escape with a character applies only inside quotes; for a database's backslashes, pass --escape dump")
	case f.Decimal != nil && len(*f.Decimal) != 1:
		return errors.New("--decimal must be '.' or ','")
	}
	return text.Check()
}

func (f *csvFlags) text() scan.TextOptions {
	text := scan.TextOptions{
		Encoding: f.Encoding, Skip: int(f.Skip), Nulls: f.Null, Comment: f.Comment.text(),
		Delimiter: f.Delimiter.byte(), Quote: f.Quote.byte(), Escape: f.Escape.byte(),
		NoQuotes: f.Quote.isNone(), Dump: f.Escape.text() == "dump", NoEscapes: f.Escape.isNone(), NoComments: f.Comment.isNone(),
	}
	if len(f.Delimiter.text()) > 1 {
		text.LongDelimiter = f.Delimiter.text()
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
	if f.SkipRepeatedHeaders != nil {
		text.SkipRepeatedHeaders, text.KeepRepeatedHeaders = *f.SkipRepeatedHeaders, !*f.SkipRepeatedHeaders
	}
	if f.Decimal != nil && *f.Decimal != "" {
		text.Decimal = (*f.Decimal)[0]
	}
	if f.DateOrder != nil {
		text.DateOrder = map[string]scan.DateOrder{"dmy": scan.DayFirst, "mdy": scan.MonthFirst}[*f.DateOrder]
	}
	return text
}

func (f *csvFlags) options() []sluice.Option {
	notify := func(notice string) { fmt.Fprintln(remarks, "sluice:", format.Printable(notice)) }
	return []sluice.Option{sluice.Text(f.text()), sluice.Notify(notify)}
}
