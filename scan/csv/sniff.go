package csv

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
)

const (
	openingRows = 100 // that decide the dialect, the width and the header
	fewestRows  = 16  // that are worth reading a longer head for
)

// A sniffer finds the layout of a file. Where that is in doubt it notes the flag and goes
// on with the likelier reading, so that one message can name all the flags.
type sniffer struct {
	*textfile.Input
	*layout
	options  scan.TextOptions
	declared []arrow.Field
	sizes    sizes

	keepsNames bool // whether declared may be meant for another table

	twinNames func() ([]string, error) // or nil
	cutsNanos bool                     // whether twins do

	start      int        // of the table in the head, and in the end of its data
	text       []byte     // the head, with a line break after a whole file; in the end the sample
	top        grid       // of the text
	first      row        // of the table, which may be the header
	rows       []row      // of data
	evidence   []evidence // by column
	usual      habits
	totalsRows *totalsRows
	notices    []string
	doubts     error
}

func (s *sniffer) sniff() error {
	if err := s.readHead(); err != nil {
		return err
	}
	s.findDialect()
	if rows := s.text[:s.top.start(s.top.fields())]; !s.dialect.isDump && !utf8.Valid(rows[s.start:]) && !s.mayHoldBytes() {
		s.doubt("%w", s.faultAt(s.start+textfile.ValidPrefix(rows[s.start:]), textfile.ErrEncoding))
	}
	err := s.findColumns()
	if err == nil && s.doubts != nil && s.top.malformed { // which would otherwise come with its row
		return errMalformed
	}
	return err
}

// readHead reads enough rows for a sample, and finds the first line to heed.
func (s *sniffer) readHead() error {
	size := s.sizes.sample + 1
	if s.File != nil && s.File.Size() >= int64(size) {
		size /= 8 // and probes sample the rest
	}
	for ; ; size = min(2*size, textfile.MaxRowBytes+2*s.sizes.block) {
		if err := s.Extend(size); err != nil {
			return err
		}
		rest := bytes.TrimPrefix(s.Head, []byte(textfile.ByteOrderMark))
		for skip := s.options.Skip; skip > 0 && len(rest) > 0; skip-- {
			_, rest = cutLine(rest)
		}
		if err := refuseForeign(rest, s.options); err != nil {
			return err
		}
		s.start, s.text = len(s.Head)-len(rest), s.Head
		if s.Whole {
			s.text = endLine(s.text, rest)
			return nil
		}
		s.top.split(s.text, s.start, dialectOf(",", s.options))
		if s.top.breaks >= fewestRows || s.top.malformed && textfile.CountBreaks(rest) >= fewestRows || size > textfile.MaxRowBytes {
			return nil
		}
	}
}

// isRaw reports whether a database wrote the file, which then has nothing but data.
func (s *sniffer) isRaw() bool { return s.dialect.isDump || s.dialect.Delimiter == hiveDelimiter }

func (s *sniffer) lineOf(r row) int64 { return 1 + textfile.CountBreaks(s.text[:s.top.start(r.first)]) }

func (s *sniffer) faultAt(at int, cause error) error {
	return fmt.Errorf("line %d: %w", 1+textfile.CountBreaks(s.text[:at]), cause)
}

func (s *sniffer) notify(format string, args ...any) {
	s.notices = append(s.notices, wording.Sprintf(format, args...))
}

// doubt adds to the one error that has all that keeps the file from being read.
func (s *sniffer) doubt(format string, args ...any) {
	if s.doubts != nil {
		format, args = "%w. Also, "+format, append([]any{s.doubts}, args...)
	}
	s.doubts = wording.Errorf(format, args...)
}
