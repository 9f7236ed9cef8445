package csv

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan"
)

const (
	delimiters    = ",;\t|\x01"
	hiveDelimiter = 1
	rawNull       = `\N`
)

// findDialect leaves the text split.
func (s *sniffer) findDialect() {
	line, rest := cutLine(s.text[s.start:])
	if len(line) == 5 && hasPrefix(line, "sep=") && line[4] < 128 { // Excel heeds such a line
		s.start = len(s.text) - len(rest)
		if line[4] != s.options.QuoteInUse() {
			s.options.Delimiter = cmp.Or(s.options.Delimiter, line[4])
		}
	}
	found := s.options.Delimiter
	if found == 0 && s.options.LongDelimiter == "" {
		found = s.findDelimiter()
	}
	for again := true; again; again = s.doubtsDialect() {
		s.use(cmp.Or(s.options.LongDelimiter, string(found)), s.options, s.text)
	}
}

// use splits a text from the start of the table on.
func (s *sniffer) use(delimiter string, o scan.TextOptions, text []byte) {
	s.layout = &layout{dialect: dialectOf(delimiter, o), skipEmpty: o.SkipEmptyRows, nulls: o.Nulls}
	d := &s.dialect
	if o.Dump || d.Delimiter == hiveDelimiter && len(o.Nulls) == 0 {
		s.nulls = append([]string{rawNull}, o.Nulls...)
	}
	line, _ := cutLine(text[s.start:])
	isData := func(field []byte) bool { return string(field) == rawNull || isValue(field) }
	if d.Delimiter == hiveDelimiter && o.Quote == 0 && o.Header != scan.WithHeader &&
		(o.Header == scan.WithoutHeader || slices.ContainsFunc(bytes.Split(line, []byte{hiveDelimiter}), isData)) {
		d.Quote, d.Escape = 0, 0 // Hive knows no quotes, and writes no header
	}
	d.keepsCR = o.Dump && 2*bytes.Count(s.Head, []byte("\r\n")) <= bytes.Count(s.Head, []byte("\n"))
	s.watchesEscapes = !s.isRaw() && !o.NoEscapes
	s.watchesQuotes = o.Quote == 0 && d.Quote != 0 && (d.Delimiter == '\t' || d.Delimiter == '|')
	s.top.split(text, s.start, *d)
}

// try returns a sniffer that has split the first rows otherwise.
func (s sniffer) try(delimiter string, quote byte) (*sniffer, opening) {
	const enough = 128 << 10
	s.top, s.options.Quote = grid{}, quote
	s.use(delimiter, s.options, s.text[:min(s.start+enough, len(s.text))])
	return &s, s.opening()
}

// findDelimiter picks the one that gives most rows one width, then one that is rare in
// text, and then the one that gives most numbers and dates, in the fewest columns.
func (s *sniffer) findDelimiter() byte {
	best, delimiter, tied := []int{0}, byte(','), byte(0)
	for _, c := range []byte(delimiters) {
		if bytes.IndexByte(s.text[s.start:], c) < 0 || c == s.options.QuoteInUse() {
			continue
		}
		trial, o := s.try(string(c), s.options.Quote)
		score := []int{o.agreeing, int(kernel.Bit(c < ' ')), 0, 0}
		if len(o.rows) == 0 { // the first row is very long, or broken
			score[2] = trial.top.fields()
		} else if !o.isTable() && (o.rows[0].width == 1 || o.agreeing == 1) {
			continue
		}
		for _, r := range o.rows[:min(len(o.rows), fewestRows)] {
			score[2] += trial.countValues(row{r.first, min(r.width, o.width, openingRows)})
		}
		score[3] = -o.width * min(score[2], 1)
		if order := slices.Compare(score, best); order > 0 {
			best, delimiter, tied = score, c, 0
		} else if order == 0 && len(o.rows) > 0 {
			tied = c
		}
	}
	if tied != 0 {
		s.doubt("both %q and %q could be the delimiter; pass --delimiter", delimiter, tied)
	}
	return delimiter
}

// doubtsDialect looks for signs of what only a flag switches on. It switches on the first.
func (s *sniffer) doubtsDialect() bool {
	o := s.opening()
	_, rows := s.cutTitle(o)
	if s.looksDumped(s.text[s.start:]) {
		s.doubts = append(s.doubts, errDump)
		s.options.Dump, s.options.Escape = true, 0
	} else if at, mark := s.findComment(rows); at >= 0 {
		flag := strings.Replace("--comment '"+mark+"'", " '-", "='-", 1) // or else it would pass for another flag
		s.doubt("line %d could be a comment; pass %s to skip such lines, or --comment none", s.lineOf(rows[at]), flag)
		s.options.Comment = mark
	} else if long := s.findLongDelimiter(rows, o.agreeing == len(rows) && len(rows) > 0); long != "" {
		s.doubt("%q is in each row, and could be the delimiter; pass --delimiter '%s', or else --delimiter '%s'",
			long, spelt(long), spelt(s.dialect.delimiter()))
		s.options.LongDelimiter = long
	} else if quote, flags := s.findQuote(); quote != 0 {
		s.doubt("fields stand between %c marks; pass %s if those are text", quote, flags)
		s.options.Quote = quote
	} else if r, ok := s.swallower(&s.top); ok {
		s.doubt("line %d: %w", s.lineOf(r), errSwallowed)
		s.options.NoQuotes = true
	} else {
		return false
	}
	return true
}

// findComment finds first rows with a mark above what could be the header, or any that starts with "# ".
func (s *sniffer) findComment(rows []row) (at int, mark string) {
	if s.options.Comment != "" || s.options.NoComments || s.isRaw() {
		return -1, ""
	}
	for _, mark := range []string{"#", "//", "-- "} {
		below := slices.IndexFunc(rows, func(r row) bool { return !hasPrefix(s.top.raw(r.first), mark) })
		if below > 0 && s.countValues(rows[below]) == 0 {
			return 0, strings.TrimSpace(mark)
		}
	}
	return slices.IndexFunc(rows, func(r row) bool { return hasPrefix(s.top.raw(r.first), "# ") }), "#"
}

// symbols are what a long delimiter is made of.
var symbols = regexp.MustCompile(`[,;|:~^!@#$&*=?<>\x01-\x1f¦§¬│；]{2,}|[¦§¬│；]`)

// findLongDelimiter finds a run of symbols that gives all rows one width. If the
// delimiter does so too, the run must account for it.
func (s *sniffer) findLongDelimiter(rows []row, agree bool) string {
	line, _ := cutLine(s.text[s.start:]) // which may be no row, if the delimiter is wrong
	if len(rows) > 0 {
		line = s.top.line(rows[0])
	}
	for _, run := range symbols.FindAll(line[:min(len(line), 1<<10)], 4) {
		inner := bytes.Trim(run, ",;\t\x01") // in 1,$5 a value starts with a symbol
		if s.options.Delimiter != 0 || s.options.LongDelimiter != "" || len(inner) == 0 && bytes.Count(line, run) < 2 ||
			len(inner)+1 == len(run) || agree && bytes.IndexByte(bytes.ReplaceAll(line, run, nil), s.dialect.Delimiter) >= 0 {
			continue
		} else if _, o := s.try(string(run), s.options.Quote); o.isEven() {
			return string(run)
		}
	}
	return ""
}

// findQuote finds single quotes, if those enclose a field, give all rows one width, and are
// the only ones. Where a dump has no quotes by default, it finds double ones in most rows.
func (s *sniffer) findQuote() (quote byte, flags string) {
	quote, flags = '\'', `--quote "'" to remove them, or --quote '"'`
	if s.dialect.isDump && s.dialect.Quote == 0 {
		quote, flags = '"', `--quote '"' to remove them, or --quote none`
	}
	if s.options.Quote != 0 || s.options.NoQuotes || s.dialect.Delimiter == hiveDelimiter || bytes.IndexByte(s.text, quote) < 0 {
		return 0, ""
	}
	delimiter := s.dialect.delimiter()
	trial, o := s.try(delimiter, quote)
	var single, double int
	for _, r := range o.rows {
		line := delimiter + string(trial.top.line(r))
		single += strings.Count(line, delimiter+"'")
		double += min(strings.Count(line, delimiter+`"`), 1)
	}
	if !trial.top.malformed && (o.isEven() || o.width == 1) && (quote == '"' && 2*double > len(o.rows) || quote == '\'' && single > 0 && double == 0) {
		return quote, flags
	}
	return 0, ""
}
