package scan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// TextOptions settle what a CSV file leaves open. The zero value infers it all.
type TextOptions struct {
	// Encoding is the name of the character set, such as "windows-1252". The default
	// is UTF-8, or UTF-16 after its byte-order mark.
	Encoding string
	// Skip is the number of lines above the table.
	Skip   int
	Header Header

	// Delimiter, Quote and Escape are ASCII characters. Quote is '"' by default, and
	// is doubled inside a quoted field; Escape, such as '\\', may stand before it instead.
	Delimiter, Quote, Escape byte
	// NoQuotes makes quotes ordinary characters.
	NoQuotes bool
	// LongDelimiter stands in for a Delimiter of several bytes, such as "||" or "¦".
	LongDelimiter string
	// Comment, such as "#", starts the lines that are no rows.
	Comment string
	// Dump reads what MySQL's OUTFILE and PostgreSQL's COPY write as text. A backslash
	// escapes the next character, \N is NULL, and an empty field is the empty string.
	// Between tabs, fields have no quotes unless Quote is set.
	Dump bool
	// NoEscapes and NoComments say that what looks like a dump's escapes, or like a comment,
	// is data. By default either is an error.
	NoEscapes, NoComments bool

	// Nulls are the texts that, like an empty field, mean NULL unless they are quoted.
	Nulls []string
	// SkipEmptyRows drops the rows whose fields are all empty, and KeepEmptyRows makes them
	// NULLs. By default they are NULLs, or an error if they may be a spreadsheet's blank rows.
	SkipEmptyRows, KeepEmptyRows bool
	// SkipTotals drops first and last rows with a label such as "Total", and KeepTotals reads them
	// as data. By default they are data, or an error if they look like the sums of the other rows.
	SkipTotals, KeepTotals bool
	// SkipRepeatedHeaders drops the rows that are written just as the header is, and
	// KeepRepeatedHeaders reads them as data. By default they are an error.
	SkipRepeatedHeaders, KeepRepeatedHeaders bool
	// Decimal is '.' or ','. The other one may then part thousands.
	Decimal   byte
	DateOrder DateOrder
}

// QuoteInUse returns the quote, or 0 if there is none.
func (o TextOptions) QuoteInUse() byte {
	if o.NoQuotes {
		return 0
	}
	return cmp.Or(o.Quote, '"')
}

// Check returns an error if no file could be read with the options.
func (o TextOptions) Check() error {
	for _, c := range []byte{o.Delimiter, o.Quote, o.Escape} {
		if c > 127 || c == '\n' || c == '\r' {
			return errors.New("the delimiter, the quote and the escape must be ASCII characters other than line breaks")
		}
	}
	delimiter := cmp.Or(o.LongDelimiter, string(o.Delimiter))
	inDelimiter := func(c byte) bool { return c != 0 && strings.IndexByte(delimiter, c) >= 0 }
	switch {
	case o.LongDelimiter != "" && o.Delimiter != 0:
		return errors.New("there cannot be both a delimiter and a long one")
	case strings.ContainsAny(o.LongDelimiter+o.Comment, "\r\n") || !utf8.ValidString(o.LongDelimiter+o.Comment):
		return errors.New("the delimiter and the start of comments must be UTF-8 without line breaks")
	case o.Dump && (o.Escape != 0 || o.NoEscapes):
		return errors.New("a dump has backslashes for escapes, and no others")
	case inDelimiter(o.QuoteInUse()) || inDelimiter(o.Escape) || o.Dump && inDelimiter('\\'):
		return errors.New("the delimiter must differ from the quote and the escape")
	case o.Quote == ' ':
		return errors.New("the quote cannot be a space")
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("the decimal mark must be '.' or ',', not %q", o.Decimal)
	case o.SkipEmptyRows && o.KeepEmptyRows:
		return errors.New("empty rows cannot be both skipped and kept")
	case o.SkipTotals && o.KeepTotals:
		return errors.New("a row of totals cannot be both skipped and kept")
	case o.SkipRepeatedHeaders && o.KeepRepeatedHeaders:
		return errors.New("repeated headers cannot be both skipped and kept")
	case o.Skip < 0:
		return errors.New("the number of lines to skip cannot be negative")
	}
	return nil
}

// Header says whether the first row of a CSV file names the columns.
type Header uint8

// The choices of Header.
const (
	InferredHeader Header = iota
	WithHeader
	WithoutHeader
)

// DateOrder says how to read a date such as 03/04/2020.
type DateOrder uint8

// The choices of DateOrder.
const (
	InferredDateOrder DateOrder = iota
	DayFirst
	MonthFirst
)
