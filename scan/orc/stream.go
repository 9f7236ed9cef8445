package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

// readSize is how much of a stream is read at once: enough to hide the cost of a
// call, little enough to be still in cache when it is decompressed.
const readSize = 256 << 10

var (
	errShortStream = errors.New("a stream ends before its values do")
	errBadPosition = errors.New("the row index points outside a stream")
)

// storage is where a file's streams lie and how they are compressed.
type storage struct {
	reader     io.ReaderAt
	decompress codec.Func // nil if the file is not compressed
	memory     int64      // the budget that metadata must fit; 0 for none
	blockSize  int        // the most that a chunk decompresses to
}

var messageStreams = sync.Pool{New: func() any { return new(stream) }}

// readMessage returns the whole of a stream of metadata.
func (st *storage) readMessage(at extent) ([]byte, error) {
	if at.size() > maxMetadataSize {
		return nil, errMetadataTooLarge
	}
	s := messageStreams.Get().(*stream)
	defer messageStreams.Put(s)
	defer s.reset(nil, extent{}) // the pool must not keep the file alive
	s.reset(st, at)
	const copies = 4 // the buffer doubles as it grows, and is then cloned
	for size := memory.Trivial / copies; len(s.data) <= maxMetadataSize && s.next < s.end; size *= 2 {
		if st.memory > 0 && size > memory.Trivial/copies && int64(copies*size) > st.memory {
			return nil, wording.Errorf("metadata of over %dMB, as the statistics of very long strings make, does not fit; raise --memory", len(s.data)/1e6)
		}
		if err := s.fill(min(size, maxMetadataSize+1)); err != nil {
			return nil, err
		}
	}
	if len(s.data) > maxMetadataSize {
		return nil, errMetadataTooLarge
	}
	return bytes.Clone(s.data), nil
}

// stream delivers the bytes of a stream a chunk at a time. Its user calls fill
// and then takes bytes from the front of data, which last until the next fill.
type stream struct {
	data []byte

	*storage
	extent
	next    int64 // where in the file the next chunk starts
	skipped int64 // bytes to drop once data is used up

	chunk   []byte // the whole of the latest chunk, for seeks within it
	chunkAt int64

	window   []byte // bytes of the file
	windowAt int64
	buffer   []byte // the rest of earlier chunks, then the latest
}

func (s *stream) reset(st *storage, at extent) {
	*s = stream{storage: st, extent: at, next: at.start, window: s.window[:0], buffer: s.buffer}
}

// need makes data at least n bytes long.
func (s *stream) need(n int) error {
	if err := s.fill(n); err != nil || len(s.data) >= n {
		return err
	}
	return errShortStream
}

// fill is need, but for stopping without an error at the end of the stream.
// Memory grows with the data that is really there, and not with n.
func (s *stream) fill(n int) error {
	for len(s.data) < n && s.next < s.end {
		if err := s.appendChunk(n); err != nil {
			return err
		}
	}
	return nil
}

// take consumes n bytes that data has.
func (s *stream) take(n int) []byte {
	taken := s.data[:n]
	s.data = s.data[n:]
	return taken
}

// skip drops n bytes, without reading any until others are needed.
func (s *stream) skip(n int64) {
	held := min(n, int64(len(s.data)))
	s.data, s.skipped = s.data[held:], s.skipped+n-held
	if s.decompress == nil {
		s.next, s.skipped = min(s.next+s.skipped, s.end), 0
	}
}

// appendChunk lengthens data. want is the length at which fill stops.
func (s *stream) appendChunk(want int) error {
	// What is left may lie in the window, which is about to change.
	kept := len(s.data)
	if kept > 0 && (len(s.buffer) == 0 || &s.data[0] != &s.buffer[0]) {
		s.buffer = mem.Resize(s.buffer, kept)
		copy(s.buffer, s.data)
	}
	s.buffer, s.chunk, s.chunkAt = s.buffer[:kept], nil, s.next
	if s.decompress == nil {
		return s.appendPlain(want)
	}
	body, compressed, err := s.nextChunk()
	switch {
	case err != nil:
		return err
	case compressed:
		const slack = 64 // lets codecs copy in whole words
		s.buffer = mem.Extend(s.buffer, s.blockSize+slack)
		n, err := s.decompress(s.buffer[kept:][:s.blockSize:s.blockSize+slack], body)
		if err != nil {
			return fmt.Errorf("decompressing the chunk at byte %d: %w", s.chunkAt, err)
		}
		s.data = s.buffer[:kept+n]
	case kept > 0:
		s.buffer = mem.Extend(s.buffer, len(body))
		copy(s.buffer[kept:], body)
		s.data = s.buffer
	default:
		s.data = body
	}
	skipped := s.skipped
	s.chunk, s.skipped = s.data[kept:], 0
	s.skip(skipped)
	return nil
}

// appendPlain reads an uncompressed stream, which has no chunks of its own.
func (s *stream) appendPlain(want int) error {
	kept := len(s.buffer)
	n := int(min(int64(max(want-kept, readSize)), s.end-s.next))
	s.buffer = mem.Extend(s.buffer, n)
	if err := scan.ReadAt(s.reader, s.buffer[kept:], s.next); err != nil {
		return err
	}
	s.data, s.chunk, s.next = s.buffer, s.buffer[kept:], s.next+int64(n)
	return nil
}

func (s *stream) nextChunk() (body []byte, compressed bool, err error) {
	const headerSize = 3
	header, err := s.readRaw(headerSize)
	if err != nil {
		return nil, false, err
	}
	word := int(header[0]) | int(header[1])<<8 | int(header[2])<<16
	body, err = s.readRaw(word >> 1)
	return body, word&1 == 0, err
}

// readRaw consumes n bytes of the file through the window.
func (s *stream) readRaw(n int) ([]byte, error) {
	if int64(n) > s.end-s.next {
		return nil, fmt.Errorf("the chunk at byte %d is longer than its stream", s.chunkAt)
	}
	from := s.next - s.windowAt
	if from < 0 || from > int64(len(s.window)) {
		s.window, s.windowAt, from = s.window[:0], s.next, 0
	}
	if held := s.window[from:]; len(held) < n {
		s.window = mem.Resize(s.window, int(min(int64(max(n, readSize, 2*s.blockSize)), s.end-s.next)))
		s.windowAt, from = s.next, 0
		kept := copy(s.window, held)
		if err := scan.ReadAt(s.reader, s.window[kept:], s.next+int64(kept)); err != nil {
			s.window = s.window[:0]
			return nil, err
		}
	}
	s.next += int64(n)
	return s.window[from:][:n], nil
}

// A position is an offset in the stream, and then one in the chunk that is there.
func (s *stream) positionSize() int {
	if s.decompress == nil {
		return 1
	}
	return 2
}

func (s *stream) seek(position []uint64) error {
	if position[0] > uint64(s.size()) || s.decompress != nil && position[1] > maxBlockSize {
		return errBadPosition
	}
	at, offset := s.start+int64(position[0]), int64(0)
	if s.decompress != nil {
		offset = int64(position[1])
	} else if s.chunk != nil && at >= s.chunkAt {
		at, offset, s.next = s.chunkAt, at-s.chunkAt, s.chunkAt+int64(len(s.chunk))
	}
	if s.chunk == nil || at != s.chunkAt {
		s.next, s.chunk = at, nil
	}
	s.data, s.skipped = s.chunk, 0
	s.skip(offset)
	return nil
}
