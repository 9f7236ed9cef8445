package csv

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"unique"

	"github.com/sluice/sluice/scan"
)

const (
	pieceSize = 4 << 10

	droppedNotice = "skipped the blank rows below the data; --no-skip-empty-rows reads them as NULLs"
	nullsNotice   = "rows with nothing in any field are read as NULLs; --skip-empty-rows drops them"
)

// blankRows is the rule for the rows of only delimiters that a spreadsheet leaves
// below its data. It cuts them off the text before that is divided, so it depends on
// no sample and moves no other row to another block.
type blankRows struct {
	delimiter byte
	// likeOwn is whether sluice may have written the file. It leaves a last row of
	// NULLs without a line break.
	likeOwn bool
	notify  func(notice string)
}

// dataLength leaves out the delimiters and the white space that end text.
func (b *blankRows) dataLength(text []byte) int {
	n := len(text)
	for n > 0 && (text[n-1] == b.delimiter || strings.IndexByte(" \t\r\n", text[n-1]) >= 0) {
		n--
	}
	return n
}

// cutFile returns the file without its blank rows. Its rows begin at start.
func (b *blankRows) cutFile(file scan.Seekable, start int64) (scan.Seekable, error) {
	buffer := make([]byte, min(pieceSize, file.Size()-start))
	for end := file.Size(); end > start; {
		piece := buffer[:min(int64(len(buffer)), end-start)]
		end -= int64(len(piece))
		if err := scan.ReadAt(file, piece, end); err != nil {
			return nil, err
		}
		if n := b.dataLength(piece); n > 0 {
			last := end + int64(n) - 1
			kept, err := io.Copy(io.Discard, b.cutStream(io.NewSectionReader(file, last, file.Size()-last)))
			return io.NewSectionReader(file, 0, last+kept), err
		}
	}
	return file, nil
}

// cutStream returns the rows of r without the blank ones.
func (b *blankRows) cutStream(r io.Reader) io.Reader {
	return &blankCutter{blankRows: b, source: bufio.NewReaderSize(r, pieceSize)}
}

// A blankCutter holds back empty rows until it has seen what follows them.
type blankCutter struct {
	*blankRows
	source  *bufio.Reader
	hasData bool
	last    byte // that was taken from source and is not held

	// Empty rows repeat, so any number of them take little memory.
	held  []unique.Handle[string]
	piece string // the rest of the one before held
	ended bool   // whether source has
}

func (c *blankCutter) Read(dst []byte) (int, error) {
	if c.piece == "" && len(c.held) > 0 {
		c.piece, c.held = c.held[0].Value(), c.held[1:]
	}
	if n := copy(dst, c.piece); c.piece != "" {
		c.piece, c.last = c.piece[n:], c.piece[len(c.piece)-1]
		return n, nil
	}
	if c.ended {
		return 0, io.EOF
	}
	n, err := c.source.Read(dst)
	if c.ended = err == io.EOF; n == 0 || err != nil && !c.ended {
		return n, err
	}
	empty := c.emptyRows(dst[:n])
	if n -= len(empty); n > 0 {
		c.last = dst[n-1]
	}
	if len(empty) == 0 {
		return n, nil
	}
	return n, c.hold(empty)
}

// emptyRows returns what follows the last line of text that has data.
func (c *blankCutter) emptyRows(text []byte) []byte {
	data := c.dataLength(text)
	if c.hasData = c.hasData || data > 0; !c.hasData {
		return nil
	}
	if data == 0 && (c.last == '\n' || c.last == '\r' && text[0] != '\n') {
		return text
	}
	_, rest := cutLine(text[data:])
	return rest
}

// hold keeps some empty rows and those that follow, unless they end the text.
func (c *blankCutter) hold(piece []byte) error {
	hasRow, open := false, 0 // bytes since the last line break
	for len(piece) > 0 {
		hasRow = hasRow || bytes.IndexByte(piece, c.delimiter) >= 0
		if open += len(piece); bytes.ContainsAny(piece, "\r\n") {
			open = len(piece) - 1 - bytes.LastIndexAny(piece, "\r\n")
		}
		if c.held = append(c.held, unique.Make(string(piece))); c.ended {
			break
		}
		var err error
		if piece, err = c.source.Peek(pieceSize); err != nil && err != io.EOF {
			return err
		}
		if c.dataLength(piece) > 0 || open > maxRowBytes {
			return nil
		}
		_, _ = c.source.Discard(len(piece)) // which it has
	}
	switch c.ended = true; {
	case hasRow && open > 0 && c.likeOwn:
		c.notify(nullsNotice)
	case hasRow:
		c.held = nil
		c.notify(droppedNotice)
	}
	return nil
}

// blankRows returns nil where empty rows need no judgement: an option has settled
// them, or Hive, which leaves none, wrote the file.
func (s *sniffer) blankRows(notify func(string)) *blankRows {
	if s.options.KeepEmptyRows || s.options.SkipEmptyRows || s.dialect.Delimiter == hiveDelimiter {
		return nil
	}
	b := &blankRows{delimiter: s.dialect.Delimiter, notify: notify}
	for first := range s.top.rows() {
		b.likeOwn = b.delimiter == ',' && s.top.text[s.top.ends[first.width]] == '\n'
		break
	}
	return b
}
