package csv

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
)

const (
	delimiters    = "\x01\t,;|"
	hiveDelimiter = 1
	rawNull       = `\N`
)

// findDialect leaves the text split.
func (s *sniffer) findDialect() {
	line, rest := cutLine(s.text[s.start:])
	if len(line) == 5 && hasPrefix(line, "sep=") && line[4] < 128 && line[4] != s.options.QuoteInUse() { // Excel heeds such a line
		s.start, s.options.Delimiter = len(s.text)-len(rest), cmp.Or(s.options.Delimiter, line[4])
	}
	found := s.options.Delimiter
	if !s.isDelimiterGiven() {
		found = s.findDelimiter()
	}
	for again := true; again; again = s.doubtsDialect() {
		s.use(cmp.Or(s.options.LongDelimiter, string(found)))
	}
}

func (s *sniffer) isDelimiterGiven() bool {
	return s.options.Delimiter != 0 || s.options.LongDelimiter != ""
}

// use splits the text at a delimiter, and as the options say.
func (s *sniffer) use(delimiter string) {
	o := s.options
	line, _ := cutLine(s.text[s.start:])
	isData := func(field []byte) bool { return string(field) == rawNull || isValue(field) }
	isHive := delimiter[0] == hiveDelimiter
	if isHive && o.Quote == 0 && o.Header != scan.WithHeader &&
		(o.Header == scan.WithoutHeader || slices.ContainsFunc(bytes.Split(line, []byte(delimiter)), isData)) {
		o.NoQuotes = true // Hive knows no quotes, and writes no header
	}
	if o.Dump || isHive && len(o.Nulls) == 0 {
		o.Nulls = append([]string{rawNull}, o.Nulls...)
	}
	s.layout = &layout{dialect: dialectOf(delimiter, o), skipEmpty: o.SkipEmptyRows, nulls: o.Nulls}
	s.dialect.keepsCR = o.Dump && 2*bytes.Count(s.Head, []byte("\r\n")) <= bytes.Count(s.Head, []byte("\n"))
	s.watchesEscapes = !s.isRaw() && !o.NoEscapes
	s.watchesQuotes = o.Quote == 0 && s.dialect.Quote != 0 && (delimiter[0] == '\t' || delimiter[0] == '|')
	s.top.split(s.text, s.start, s.dialect)
}

// try returns the first rows as a delimiter divides them.
func (s sniffer) try(delimiter string) opening {
	const enough = 128 << 10
	if head := s.text[:min(s.start+enough, len(s.text))]; textfile.CountBreaks(head[s.start:]) >= fewestRows {
		s.text = head
	}
	s.top = grid{}
	s.use(delimiter)
	return s.opening()
}

// findDelimiter picks the one that gives most rows one width.
func (s *sniffer) findDelimiter() byte {
	best, tied := 0, []byte(nil)
	for _, c := range []byte(delimiters) {
		if bytes.IndexByte(s.text[s.start:], c) < 0 || c == s.options.QuoteInUse() {
			continue
		}
		switch o := s.try(string(c)); {
		case !o.isTable() && (o.agreeing < 2 || o.rows[0].width == 1):
		case o.agreeing > best:
			best, tied = o.agreeing, []byte{c}
		case o.agreeing == best:
			tied = append(tied, c)
		}
	}
	if len(tied) > 1 && tied[0] > ' ' { // a control character is rare in text, and wins
		line, _ := cutLine(s.text[s.start:])
		// One that stands only inside quotes, or in a number such as 1,5, loses.
		line = regexp.MustCompile(`"[^"]*"|\d,\d`).ReplaceAll(line, nil)
		outside := slices.DeleteFunc(slices.Clone(tied), func(c byte) bool { return bytes.IndexByte(line, c) < 0 })
		if len(outside) == 1 {
			return outside[0]
		}
		s.doubt("both %q and %q could be the delimiter; pass --delimiter", tied[0], tied[1])
	}
	return append(tied, ',')[0]
}

// doubtsDialect looks for signs of what only a flag switches on. It switches on the first.
func (s *sniffer) doubtsDialect() bool {
	o := s.opening()
	if s.looksDumped(s.text[s.start:]) {
		s.doubt("%w", errDump)
		s.options.Dump, s.options.Escape = true, 0
	} else if r, mark := s.findComment(o.rows); mark != "" {
		flag := strings.Replace(wording.Sprintf("--comment '%s'", mark), " '-", "='-", 1) // or else it would pass for another flag
		s.doubt("line %d could be a comment; pass %s to skip such lines, or --comment none", s.lineOf(r), flag)
		s.options.Comment = mark
	} else if run := s.findLongDelimiter(o); run != "" {
		s.doubt("%q is in each row, and could be the delimiter; pass --delimiter '%s', or else --delimiter '%s'",
			run, spelt(run), spelt(s.dialect.delimiter()))
		s.options.LongDelimiter = run
	} else if s.dialect.Quote == '"' && s.countQuoted(o.rows, '\'') > 0 && s.countQuoted(o.rows, '"') == 0 {
		s.doubt(`fields stand between single quotes; pass --quote "'" to remove them, or --quote '"' if they are text`)
		s.options.Quote = '\''
	} else if s.top.isDump && s.dialect.Quote == 0 && 2*s.countQuoted(o.rows, '"') > len(o.rows) {
		s.doubt(`fields stand between quotes; pass --quote '"' to remove them, or --quote none if they are text`)
		s.options.Quote = '"'
	} else if r, ok := s.swallower(&s.top); ok {
		s.doubt("line %d: %w", s.lineOf(r), errSwallowed)
		s.options.NoQuotes = true
	} else {
		return false
	}
	return true
}

// findComment finds a row that starts with "# ", or first rows with a mark above what could be the header.
func (s *sniffer) findComment(rows []row) (_ row, mark string) {
	if s.options.Comment != "" || s.options.NoComments || s.isRaw() {
		return row{}, ""
	} else if at := slices.IndexFunc(rows, func(r row) bool { return hasPrefix(s.top.line(r), "# ") }); at >= 0 {
		return rows[at], "#"
	}
	for _, mark := range []string{"#", "//", "-- "} {
		if below := slices.IndexFunc(rows, func(r row) bool { return !hasPrefix(s.top.line(r), mark) }); below > 0 && !s.hasValues(rows[below]) {
			return rows[0], strings.TrimSpace(mark)
		}
	}
	return row{}, ""
}

// findLongDelimiter finds a run of symbols that gives all rows one width. If the
// delimiter does so too, the run must account for it.
func (s *sniffer) findLongDelimiter(o opening) string {
	line, _ := cutLine(s.text[s.start:]) // which may be no row, if the delimiter is wrong
	if len(o.rows) > 0 {
		line = s.top.line(o.rows[0])
	}
	symbols := regexp.MustCompile(`[,;|:~^!@#$&*=?<>\x01-\x1f¦§¬│；]{2,}|[¦§¬│；]`)
	for _, run := range symbols.FindAll(line[:min(len(line), 1<<10)], 4) {
		inner := bytes.Trim(run, ",;\t\x01")
		isChance := len(inner) == len(run)-1 || len(inner) == 0 && bytes.Count(line, run) == 1 // as in 1,$5 and 1,,2
		if s.isDelimiterGiven() || isChance || o.isEven() && bytes.IndexByte(bytes.ReplaceAll(line, run, nil), s.dialect.Delimiter) >= 0 {
			continue
		} else if s.try(string(run)).isEven() {
			return string(run)
		}
	}
	return ""
}

// countQuoted counts the rows in which a quote encloses a field, unless an option has settled the quote.
func (s *sniffer) countQuoted(rows []row, quote byte) (n int) {
	d, q := s.dialect.delimiter(), string(quote)
	for _, r := range rows {
		_, inside, _ := strings.Cut(d+string(s.top.line(r))+d, d+q)
		if strings.Contains(inside, q+d) && s.options.Quote == 0 && !s.options.NoQuotes {
			n++
		}
	}
	return n
}
