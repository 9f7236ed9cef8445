// Package csv reads delimited text, plain or compressed with gzip, zstd, bzip2 or xz.
//
// Opening a file infers its layout and its columns' types from a sample, and stops
// with a message that names an option wherever the sample allows two readings.
// Workers then each take a block that fits their cache, list where its fields end,
// and convert only the columns and rows that are asked for.
package csv

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// Format is CSV. It is offered any content, so it comes last in a table of formats.
//
// If the reader that it opens is a local [scan.Seekable], the whole file is sampled
// and workers read their own blocks.
var Format = scan.Format{
	Name:         "CSV",
	GuessesTypes: true,
	Recognize:    func([]byte) bool { return true },
	OpenSequence: func(r io.Reader, options scan.FileOptions) (scan.Sequence, error) {
		return open(r, options, usualSizes)
	},
}

const maxColumns = 1 << 15

// sizes are in bytes. Tests shrink them.
type sizes struct {
	block  int // that a worker takes
	sample int // of a stream, or of a file no longer than this
	probe  int // of each of the samples further on in a longer file
}

var usualSizes = sizes{block: textfile.BlockSize, sample: 1 << 20, probe: 8 << 10}

func open(r io.Reader, options scan.FileOptions, sizes sizes) (scan.Sequence, error) {
	if err := options.Text.Check(); err != nil {
		return nil, err
	}
	in, err := textfile.Open(r, options.Text.Encoding)
	if err != nil {
		return nil, err
	}
	s := &sniffer{Input: in, options: options.Text, twinNames: options.Twins,
		cutsNanos: options.Timestamps == scan.MicrosecondTimestamps, sizes: sizes}
	notify := options.Notify
	if notify == nil {
		notify = func(string) {}
	}
	if options.Columns != nil {
		s.declared, s.keepsNames = options.Columns.Fields(), options.KeepsNames
	}
	var rows *sequence
	if err := s.sniff(); err != nil {
		s.doubt("%w", err)
	} else {
		s.describe()
		// Only tabs make a dump likely enough to search each chunk. A sample with backslashes has decided.
		s.watchesEscapes = s.watchesEscapes && s.dialect.Delimiter == '\t' && bytes.IndexByte(s.text, '\\') < 0
		rows = newSequence(in, s.layout, min(s.start, len(in.Head)), sizes.block, options.Memory)
		rows.ending, rows.totalsRows, rows.notify = s.ending(), s.totalsRows, notify
		for _, err := range rows.foresee(sizes.probe, s.doubts) {
			s.doubt("%w", err)
		}
	}
	if s.doubts != nil {
		in.Close()
		return nil, s.doubts
	}
	for _, notice := range s.notices { // which may be beside the point in a file that is refused
		notify(notice)
	}
	return rows, nil
}

const orOpenQuote = ", or a quote in it is never closed"

// What can be wrong with the form of a file.
var (
	errOpenQuote = wording.New("the quote that opens the field is never closed; " +
		"if quotes are plain text, pass --quote none")
	errMalformed = wording.New("text follows the quote that closes the field; " +
		`if quotes inside are written \", pass --escape '\' (--escape dump if MySQL wrote them), and if all are plain text, --quote none`)
	errLongRow = fmt.Errorf("the row is longer than the limit of %d MiB%s", textfile.MaxRowBytes>>20, orOpenQuote)
)

// spelt returns a delimiter as its flag takes it.
func spelt(delimiter string) string { return strings.Trim(strconv.Quote(delimiter), `"`) }

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
