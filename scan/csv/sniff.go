package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
)

const (
	delimiters    = ",;\t|\x01"
	hiveDelimiter = 1
	hiveNull      = `\N`

	maxTitleLines = 5
	openingRows   = 100 // that decide the delimiter and the width
	fewestRows    = 16  // that are worth reading a longer head for
	probes        = 32
)

// A sniffer finds the layout of a file.
type sniffer struct {
	*input
	*layout
	options  scan.TextOptions
	declared *arrow.Schema
	sizes    sizes

	twinNames func() ([]string, error) // or nil

	start   int    // of the table in the head, and in the end of its data
	text    []byte // the head, with a line break after a whole file
	top     grid   // of the text
	notices []string
}

func (s *sniffer) sniff() error {
	if err := s.readHead(); err != nil {
		return err
	}
	delimiter, err := s.findDelimiter()
	if err != nil {
		return err
	}
	s.layout = &layout{dialect: s.dialectOf(delimiter), skipEmpty: s.options.SkipEmptyRows, nulls: s.options.Nulls}
	if delimiter == hiveDelimiter && len(s.nulls) == 0 {
		s.nulls = []string{hiveNull}
	} else if s.dialect.isDump {
		s.nulls = append([]string{hiveNull}, s.nulls...)
	}
	if s.whole {
		s.text = s.text[:s.start+len(s.withoutTotals(s.text[s.start:]))]
	}
	s.top.split(s.text, s.start, s.dialect)
	if end := s.top.start(s.top.fields()); !s.dialect.isDump && !utf8.Valid(s.text[s.start:end]) {
		return s.faultAt(s.start+validPrefix(s.text[s.start:end]), errEncoding)
	}
	if err := s.findColumns(); err != nil {
		return err
	}
	fields := make([]arrow.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.dataType, Nullable: true}
	}
	for _, t := range s.twins {
		fields = append(fields, arrow.Field{Name: t.name, Type: t.dataType, Nullable: true})
	}
	s.schema = arrow.NewSchema(fields, nil)
	return nil
}

// readHead reads enough rows for a sample, and finds the first line to heed.
func (s *sniffer) readHead() error {
	size := s.sizes.sample + 1
	if s.file != nil && s.file.Size() >= int64(size) {
		size /= 8 // and probes sample the rest
	}
	for ; ; size *= 2 {
		if err := s.extend(size); err != nil {
			return err
		}
		rest := bytes.TrimPrefix(s.head, []byte(byteOrderMark))
		for skip := s.options.Skip; skip > 0 && len(rest) > 0; skip-- {
			_, rest = cutLine(rest)
		}
		if err := refuseForeign(rest, s.options.Delimiter); err != nil && !s.options.Dump {
			return err
		}
		s.start, s.text = len(s.head)-len(rest), s.head
		if s.whole && len(rest) > 0 && rest[len(rest)-1] != '\n' && rest[len(rest)-1] != '\r' {
			s.text = append(s.text, '\n')
		}
		if s.whole || s.hasEnoughRows() {
			return nil
		}
		if size > maxRowBytes {
			if s.top.breaks > 0 || s.top.malformed {
				return nil
			}
			if len(rest) == 0 {
				return fmt.Errorf("the lines to skip are longer than the limit of %d MiB", maxRowBytes>>20)
			}
			return s.faultAt(s.start, errLongRow)
		}
		size = min(size, maxRowBytes/2+s.sizes.block)
	}
}

func (s *sniffer) hasEnoughRows() bool {
	s.top.split(s.text, s.start, s.dialectOf(','))
	return s.top.breaks >= fewestRows || s.top.malformed && countBreaks(s.text[s.start:]) >= fewestRows
}

func (s *sniffer) dialectOf(delimiter byte) dialect {
	d := dialectOf(cmp.Or(s.options.LongDelimiter, string(delimiter)), s.options)
	d.keepsCR = d.isDump && 2*bytes.Count(s.text, []byte("\r\n")) <= bytes.Count(s.head, []byte("\n"))
	return d
}

// isRaw reports whether a database wrote the file, which then has nothing but data.
func (s *sniffer) isRaw() bool { return s.dialect.isDump || s.dialect.Delimiter == hiveDelimiter }

// An opening is the first rows that are not blank, as one delimiter divides them.
type opening struct {
	rows     []row
	width    int // the commonest above 1, or else 1
	agreeing int // rows of that width
}

func (s *sniffer) opening() (o opening) {
	counts := map[int]int{}
	for r := range s.top.rows() {
		if s.top.isBlank(r) && !s.top.isDump || s.top.isRemark(r) {
			continue
		}
		if o.rows, counts[r.width] = append(o.rows, r), counts[r.width]+1; len(o.rows) == openingRows {
			break
		}
	}
	o.width = 1
	for _, r := range o.rows {
		if r.width > 1 && counts[r.width] > o.agreeing {
			o.width, o.agreeing = r.width, counts[r.width]
		}
	}
	return o
}

// findDelimiter picks the one that gives most rows one width, and then the one that
// gives most numbers and dates.
func (s *sniffer) findDelimiter() (byte, error) {
	delimiter := s.options.Delimiter
	if line, rest := cutLine(s.text[s.start:]); len(line) == 5 && bytes.HasPrefix(line, []byte("sep=")) && line[4] < 128 {
		if s.start = len(s.text) - len(rest); delimiter == 0 &&
			line[4] != s.options.QuoteInUse() { // Excel heeds such a line
			delimiter = line[4]
		}
	}
	if delimiter != 0 || s.options.LongDelimiter != "" {
		return delimiter, nil
	}
	text, best, tied := s.text[:s.openingEnd()], 0.0, byte(0)
	delimiter = ','
	for _, candidate := range []byte(delimiters) {
		if bytes.IndexByte(text[s.start:], candidate) < 0 || candidate == s.options.QuoteInUse() {
			continue
		}
		switch score := s.score(text, candidate); {
		case score > best:
			best, delimiter, tied = score, candidate, 0
		case score == best && score > 0:
			tied = candidate
		}
	}
	if tied != 0 {
		return 0, fmt.Errorf("both %q and %q could be the delimiter; pass --delimiter", delimiter, tied)
	}
	return delimiter, nil
}

// openingEnd returns where the opening rows are likely to have ended.
func (s *sniffer) openingEnd() int {
	size := 16 << 10
	for s.start+size < len(s.text) && countBreaks(s.text[s.start:s.start+size]) < 2*openingRows {
		size *= 2
	}
	return min(s.start+size, len(s.text))
}

func (s *sniffer) score(text []byte, delimiter byte) float64 {
	d := s.dialectOf(delimiter)
	if delimiter == hiveDelimiter {
		d.Quote = 0
	}
	s.top.split(text, s.start, d)
	o := s.opening()
	if len(o.rows) == 0 {
		return float64(s.top.fields()) / float64(len(text)) // the first row is very long, or broken
	}
	startsWide := o.rows[0].width > 1
	if o.width == 1 || o.agreeing*2 < len(o.rows) && (!startsWide || o.agreeing == 1) && !s.isTitled(o) {
		return 0
	}
	values := 0
	for _, r := range o.rows[:min(len(o.rows), fewestRows)] {
		for i := range min(r.width, o.width, openingRows) {
			start, end, _ := unquote(d.Dialect, text, uint32(s.top.start(r.first+i)), s.top.ends[r.first+i+1])
			values += int(kernel.Bit(isValue(text[start:end])))
		}
	}
	score := float64(o.agreeing) + float64(values)/float64(4*fewestRows*min(o.width, openingRows))
	if delimiter < ' ' { // unlike commas, these are rare in text
		score += 0.5
	}
	return score
}

// isTitled reports whether all rows, at least two, agree after a title.
func (s *sniffer) isTitled(o opening) bool {
	title := len(o.rows) - o.agreeing
	for _, r := range o.rows[:title] {
		if r.width > 1 {
			return false
		}
	}
	return title <= maxTitleLines && o.agreeing > 1
}

func (s *sniffer) lineOf(r row) int64 { return 1 + countBreaks(s.text[:s.top.start(r.first)]) }

func (s *sniffer) faultAt(at int, cause error) error {
	return fmt.Errorf("line %d: %w", 1+countBreaks(s.text[:at]), cause)
}

// firstRowFault tells why there is no complete row.
func (s *sniffer) firstRowFault() error {
	cause := s.top.quoteError()
	if !s.whole && errors.Is(cause, errOpenQuote) {
		cause = errLongRow
	}
	return s.faultAt(s.top.start(s.top.fields()), cause)
}

func (s *sniffer) notify(format string, args ...any) {
	s.notices = append(s.notices, fmt.Sprintf(format, args...))
}

func validPrefix(text []byte) (n int) {
	for {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}
