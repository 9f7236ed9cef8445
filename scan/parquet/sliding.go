package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

const (
	// snappyReach is as far back as usual writers copy from, and as long as their literals are.
	snappyReach = 64 << 10
	// slideBytes of a sliding page stay in a core's own cache, with those of other columns.
	slideBytes = 256 << 10
)

// A slidingPage decompresses a large page of plain values with Snappy a piece at a time, just
// before the values are used. DuckDB writes pages of up to 100 MB, which would otherwise each
// take that much fresh memory, and go through it twice.
//
//	the page's content  |·········|history|  unread  |·····················|
//	                              start   at         start + len(content)  size
type slidingPage struct {
	pages *pageReader
	page  page

	input, buffer []byte // what is read but not decompressed, and its memory
	read          int    // of the page's stored bytes

	content   []byte
	start, at int
}

// maySlide keeps to scans whose results wait, since damage may show only at the page's end.
// A checksum needs the whole page.
func (r *pageReader) maySlide(p *page) bool {
	return r.meter.MayCheckLate() && r.isSnappy && p.kind == format.DataPage && p.encoding == format.Plain && p.checksum == 0 &&
		p.size > 2*slideBytes && p.size/r.maxRatio <= p.stored && kernel.Path() != "portable"
}

func (s *slidingPage) open(pages *pageReader, p *page) error {
	*s = slidingPage{pages: pages, page: *p, buffer: s.buffer, content: s.content[:0]}
	if err := s.refill(); err != nil {
		return err
	}
	size, header := binary.Uvarint(s.input)
	if header <= 0 || size != uint64(p.size) {
		return s.readWhole()
	}
	s.input = s.input[header:]
	return nil
}

func (s *slidingPage) left() int { return s.page.size - s.at }

// peek returns at least need bytes from s.at on, or all that are left, until its next call.
func (s *slidingPage) peek(need int) ([]byte, error) {
	end := s.at + min(need, s.left())
	if end <= s.start+len(s.content) {
		return s.content[s.at-s.start:], nil
	}
	limit := min(end+snappyReach, s.page.size) // so that any usual element fits
	if err := s.makeRoom(limit); err != nil {
		return nil, err
	}
	for s.start+len(s.content) < end {
		d, used := kernel.UnsnappySome(s.content[:limit-s.start], s.input, len(s.content))
		s.content, s.input = s.content[:d], s.input[used:]
		var err error
		switch decoded := s.start + d; {
		case decoded == s.page.size && (len(s.input) > 0 || s.read < s.page.stored):
			err = s.readWhole()
		case decoded >= end:
		case s.read < s.page.stored && len(s.input) < len(s.buffer):
			err = s.refill()
		default:
			err = s.readWhole()
		}
		if err != nil {
			return nil, err
		}
	}
	return s.content[s.at-s.start:], nil
}

// finish decompresses the rest, since most damage shows only in a length that is wrong at the end.
func (s *slidingPage) finish() error {
	for s.left() > 0 {
		data, err := s.peek(snappyReach)
		if err != nil {
			return err
		}
		s.at += len(data)
	}
	return nil
}

// makeRoom lets the content reach limit, by dropping what is no longer needed or by growing.
func (s *slidingPage) makeRoom(limit int) error {
	if limit-s.start <= cap(s.content) {
		return nil
	}
	dropped := max(min(s.at-s.start, len(s.content)-snappyReach), 0)
	kept, size := s.content[dropped:], max(limit-s.start-dropped, slideBytes)
	if err := s.pages.meter.Resize(&s.content, size, "a row or a batch"); err != nil {
		return err
	}
	s.content, s.start = s.content[:copy(s.content, kept)], s.start+dropped
	return nil
}

func (s *slidingPage) refill() error {
	s.buffer = mem.Resize(s.buffer, snappyReach+snappyReach/4)
	kept := copy(s.buffer, s.input)
	fresh := s.buffer[kept:min(len(s.buffer), kept+s.page.stored-s.read)]
	offset := s.page.offset + int64(s.read)
	s.input, s.read = s.buffer[:kept+len(fresh)], s.read+len(fresh)
	return scan.ReadAt(s.pages.file, fresh, offset)
}

// readWhole takes over where an element is unusual, and says what is wrong where it is damaged.
func (s *slidingPage) readWhole() (err error) {
	s.start = 0
	_, s.content, err = s.pages.body(&s.page, &s.content)
	return err
}

// peekLevels returns the start of the page, with all of the sized section that is there.
func (s *slidingPage) peekLevels() ([]byte, error) {
	data, err := s.peek(4)
	if err != nil {
		return nil, err
	}
	return s.peek(4 + int(binary.LittleEndian.Uint32(data)))
}

// next decodes n values, of the left that the page still has.
func (s *slidingPage) next(d *valueDecoder, l *leaf, n, left int) (*vector.Vector, error) {
	for need := (s.left()/left + 1) * n; ; {
		data, err := s.peek(need)
		if err != nil {
			return nil, err
		}
		v, err := d.decode(l, format.Plain, data, n)
		switch {
		case errors.Is(err, errShort) && len(data) < s.left():
			need = 2 * len(data)
			continue
		case err != nil:
			return nil, err
		case l.physical == format.ByteArray:
			s.at += int(v.Ends[n-1])
		default:
			s.at += n * l.width
		}
		return v, nil
	}
}

// fitting counts the next strings, up to a batch of them, that take no more than some bytes.
func (s *slidingPage) fitting(bytes int) (n int, err error) {
	data, err := s.peek(min(bytes, slideBytes))
	for at, end := 0, min(bytes, len(data)); at+4 <= end && n < vector.BatchRows; n++ {
		if at += 4 + int(binary.LittleEndian.Uint32(data[at:])); at > end {
			break
		}
	}
	return n, err
}
