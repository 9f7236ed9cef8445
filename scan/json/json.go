// Package json reads objects as rows: JSON Lines, one JSON array, or objects that follow each other,
// plain or compressed as CSV may be.
//
// A sample gives the columns' types. Workers then each take a block, list its punctuation with a
// kernel, and walk that list. The walk checks every row whole, but notes only where the wanted
// fields lie, and only the rows that pass a filter have those converted.
package json

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/jsontype"
	"github.com/sluice/sluice/scan/internal/textfile"
)

// Format is JSON. It is offered any content, and passes other text on to the format after it in
// a table of formats, which is CSV. If it is the last, it takes all.
var Format = scan.Format{
	Name:         jsontype.Name,
	GuessesTypes: true,
	Recognize:    func([]byte) bool { return true },
	OpenSequence: func(r io.Reader, options scan.FileOptions) (scan.Sequence, error) {
		return open(r, options, usualSizes)
	},
}

// The limits, beside that of a row's length.
const (
	maxDepth     = 1000    // of objects and arrays
	maxTypeDepth = 32      // below which values stay JSON text
	maxFields    = 1 << 16 // that a sample may have, at all depths
)

// sizes are in bytes. Tests shrink them.
type sizes struct {
	block  int // that a worker takes
	sample int // at the start
	probe  int // of each of the samples further on in a local file of lines
}

var usualSizes = sizes{block: textfile.BlockSize, sample: 1 << 20, probe: 16 << 10}

type sequence struct {
	*textfile.Blocks
	form     form
	splitter splitter // unless the form is lines

	shape func() (*arrow.StructType, error)
	// all is for a caller other than the scan, which has the fields of a whole table.
	all func() (*jsontype.Request, error)
}

func open(r io.Reader, options scan.FileOptions, sizes sizes) (scan.Sequence, error) {
	in, err := textfile.Open(r, options.Text.Encoding)
	if err != nil {
		return nil, err
	}
	const glance = 64 << 10 // less than the sample of CSV, which must not change
	if err := in.Extend(min(glance, sizes.sample)); err != nil {
		in.Close()
		return nil, err
	}
	if text := skipBlank(in.Head); r != io.Reader(in) && !isJSON(text, options.Text) {
		return nil, &guess.Declined{Rest: in, IsBlank: in.Whole && len(text) == 0}
	}
	if err := readHead(in, sizes); err != nil {
		in.Close()
		return nil, err
	}
	form, start := formOf(in.Head)
	s := &sequence{Blocks: textfile.NewBlocks(in, start, sizes.block, options.Memory), form: form}
	s.splitter.isArray = form == array
	s.shape = sync.OnceValues(func() (*arrow.StructType, error) { return sample(in, form, start, sizes.probe, options.Memory) })
	s.all = sync.OnceValues(func() (*jsontype.Request, error) {
		shape, err := s.shape()
		if err != nil {
			return nil, err
		}
		return jsontype.RequestAll(shape, options.Columns)
	})
	return s, nil
}

// isJSON tells JSON from CSV. It also takes lines of objects below a cut one, or below a few others if
// CSV would fail on them. Some options have a file read as CSV though it starts like JSON.
func isJSON(text []byte, o scan.TextOptions) bool {
	const mostLines = 5
	if o.Delimiter != 0 || o.LongDelimiter != "" || o.Dump || o.Skip > 0 {
		return false
	} else if second := skipSpaces(text, 1); second < len(text) &&
		slices.Contains([]string{`{"`, "{}", "[{", "[]"}, string([]byte{text[0], text[second]})) {
		return true
	}
	lines := bytes.SplitN(text, []byte{'\n'}, mostLines+1)
	return o.QuoteInUse() == '"' && o.Comment == "" && slices.ContainsFunc(lines[1:min(len(lines), mostLines)], func(line []byte) bool {
		breaksCSV := (bytes.Contains(line, []byte(`,"`)) || bytes.Contains(line, []byte(`, "`))) && !bytes.ContainsAny(line, ";\t|\x01")
		return bytes.HasPrefix(line, []byte(`{"`)) && endsObject(line) && (breaksCSV || endsObject(lines[0]))
	})
}

func endsObject(line []byte) bool { return bytes.HasSuffix(bytes.TrimSpace(line), []byte{'}'}) }

// readHead reads the start of the sample, and more if no row ends in that.
func readHead(in *textfile.Input, sizes sizes) error {
	for size := sizes.sample + 1; ; size = min(2*size, textfile.MaxRowBytes+2*sizes.block) {
		if err := in.Extend(size); err != nil || in.Whole || size > textfile.MaxRowBytes+sizes.block {
			return err
		}
		form, start := formOf(in.Head)
		if form == lines && bytes.IndexByte(in.Head[start:], '\n') >= 0 ||
			form != lines && (&splitter{isArray: form == array}).findsRow(in.Head[start:]) {
			return nil
		}
	}
}

// Shape implements [jsontype.Sequence].
func (s *sequence) Shape() (*arrow.StructType, error) { return s.shape() }

// Schema leaves an error to the first chunk.
func (s *sequence) Schema() *arrow.Schema {
	all, _ := s.all()
	return all.Schema()
}

func (s *sequence) Next(used scan.Chunk) (scan.Chunk, error) {
	if s.Ended() {
		return nil, nil
	}
	c, ok := used.(*chunk)
	if ok {
		c.Load() // the blocks after it need its end, even if it was never read
	} else {
		c = new(chunk)
	}
	c.progress, c.rows = progress{sequence: s}, c.rows[:0]
	if err := s.Deal(&c.Block, c); err != nil {
		return nil, err
	}
	return c, nil
}
