package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
		if s.start = len(s.text) - len(rest); line[4] != s.options.QuoteInUse() {
			s.options.Delimiter = cmp.Or(s.options.Delimiter, line[4])
		}
	}
	var tied byte
	for again := true; again; again = s.doubtsDialect() {
		options := s.options
		if options.Delimiter == 0 && options.LongDelimiter == "" {
			options.Delimiter, tied = s.findDelimiter()
		}
		s.use(options, s.text)
	}
	if tied != 0 && s.dialect.tail == "" {
		s.doubt("both %q and %q could be the delimiter; pass --delimiter", s.dialect.Delimiter, tied)
	}
}

// use splits the start of the text as options say, which have a delimiter.
func (s *sniffer) use(o scan.TextOptions, text []byte) {
	s.layout = &layout{dialect: dialectOf(cmp.Or(o.LongDelimiter, string(o.Delimiter)), o), skipEmpty: o.SkipEmptyRows, nulls: o.Nulls}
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
	d.keepsCR = o.Dump && 2*bytes.Count(s.head, []byte("\r\n")) <= bytes.Count(s.head, []byte("\n"))
	s.watchesEscapes = !s.isRaw() && !o.NoEscapes
	s.watchesQuotes = o.Quote == 0 && d.Quote != 0 && (d.Delimiter == '\t' || d.Delimiter == '|')
	s.top.split(text, s.start, *d)
}

// try returns the opening under other options, and leaves the sniffer as it is.
func (s sniffer) try(options scan.TextOptions) (opening, *grid) {
	size := 16 << 10
	for s.start+size < len(s.text) && countBreaks(s.text[s.start:s.start+size]) < 2*openingRows {
		size *= 2
	}
	s.top = grid{}
	s.use(options, s.text[:min(s.start+size, len(s.text))])
	return s.opening(), &s.top
}

// findDelimiter picks the one that gives most rows one width, then one that is rare in
// text, and then the one that gives most numbers and dates.
func (s *sniffer) findDelimiter() (delimiter, tied byte) {
	best, options := []int{0}, s.options
	for _, options.Delimiter = range []byte(delimiters) {
		if bytes.IndexByte(s.text[s.start:], options.Delimiter) < 0 || options.Delimiter == options.QuoteInUse() {
			continue
		}
		o, g := s.try(options)
		score := []int{o.agreeing, int(kernel.Bit(options.Delimiter < ' ')), 0}
		if len(o.rows) == 0 { // the first row is very long, or broken
			score[2] = g.fields()
		} else if !o.isTable() && (o.rows[0].width == 1 || o.agreeing == 1) {
			continue
		}
		for _, r := range o.rows[:min(len(o.rows), fewestRows)] {
			for field := r.first; field < r.first+min(r.width, o.width, openingRows); field++ {
				score[2] += int(kernel.Bit(isValue(bytes.Trim(g.raw(field), `"`))))
			}
		}
		if order := slices.Compare(score, best); order > 0 {
			best, delimiter, tied = score, options.Delimiter, 0
		} else if order == 0 && len(o.rows) > 0 {
			tied = options.Delimiter
		}
	}
	return cmp.Or(delimiter, ','), tied
}

// doubtsDialect looks for signs of what only a flag switches on. It switches on the first.
func (s *sniffer) doubtsDialect() bool {
	o := s.opening()
	_, rows := s.cutTitle(o)
	if s.looksDumped(s.text[s.start:]) {
		s.doubts = append(s.doubts, errDump)
		s.options.Dump, s.options.Escape = true, 0
	} else if at := s.findComment(rows); at >= 0 {
		s.doubt("line %d could be a comment; pass --comment '#' to skip such lines, or --comment none", s.lineOf(rows[at]))
		s.options.Comment = "#"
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

// findComment finds a row that starts with "# ", or a first one with "#" above what could be the header.
func (s *sniffer) findComment(rows []row) int {
	if s.options.Comment != "" || s.options.NoComments || s.isRaw() {
		return -1
	}
	below := slices.IndexFunc(rows, func(r row) bool { return !hasPrefix(s.top.raw(r.first), "#") })
	if below > 0 && !s.hasValue(rows[below]) {
		return 0
	}
	return slices.IndexFunc(rows, func(r row) bool { return hasPrefix(s.top.raw(r.first), "# ") })
}

// findLongDelimiter finds a run of symbols that gives all rows one width. If the
// delimiter does so too, the run must account for it.
func (s *sniffer) findLongDelimiter(rows []row, agree bool) string {
	if s.options.Delimiter != 0 || s.options.LongDelimiter != "" {
		return ""
	}
	first, _ := cutLine(s.text[s.start:]) // which may be no row, if the delimiter is wrong
	if len(rows) > 0 {
		first = s.top.line(rows[0])
	}
	line, delimiter, options := string(first), s.dialect.delimiter(), s.options
	runs := strings.FieldsFunc(line[:min(len(line), 1<<10)], func(r rune) bool {
		return r >= ' ' && !unicode.In(r, unicode.P, unicode.S) || strings.ContainsRune(`"'_.+-/\%()[]`, r) || r == utf8.RuneError
	})
	slices.SortFunc(runs, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for _, run := range slices.Compact(runs) {
		inner := strings.Trim(run, ",;\t\x01") // in 1,$5 a value starts with a symbol
		if utf8.RuneCountInString(run) == 1 && !strings.ContainsAny(run, "¦§¬│；") ||
			inner == "" && strings.Count(line, run) < 2 || len(inner)+1 == len(run) ||
			agree && strings.Contains(strings.ReplaceAll(line, run, ""), delimiter) {
			continue
		}
		options.LongDelimiter = run
		if o, _ := s.try(options); o.isEven() {
			return run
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
	options := s.options
	if options.Quote != 0 || options.NoQuotes || s.dialect.Delimiter == hiveDelimiter || bytes.IndexByte(s.text, quote) < 0 {
		return 0, ""
	}
	options.LongDelimiter, options.Quote = s.dialect.delimiter(), quote
	o, g := s.try(options)
	var single, double int
	for _, r := range o.rows {
		line := g.delimiter() + string(g.line(r))
		single += strings.Count(line, g.delimiter()+"'")
		double += min(strings.Count(line, g.delimiter()+`"`), 1)
	}
	if !g.malformed && (o.isEven() || o.width == 1) && (quote == '"' && 2*double > len(o.rows) || quote == '\'' && single > 0 && double == 0) {
		return quote, flags
	}
	return 0, ""
}
