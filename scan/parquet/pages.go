package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
)

var codecs = map[format.CompressionCodec]codec.Func{
	format.Uncompressed: nil,
	format.Snappy:       codec.Snappy,
	format.Gzip:         codec.Gzip,
	format.Brotli:       codec.Brotli,
	format.Lz4:          codec.HadoopLZ4,
	format.Zstd:         codec.Zstd,
	format.Lz4Raw:       codec.LZ4,
}

// maxRatios are the most that one byte can decompress to. Brotli has no useful bound.
var maxRatios = map[format.CompressionCodec]int{
	format.Snappy: 22, format.Gzip: 1032, format.Lz4: 255, format.Lz4Raw: 255, format.Zstd: 1 << 15, format.Brotli: maxPageSize,
}

// A pageReader walks the pages of a chunk, and reads a body only on request.
type pageReader struct {
	file       io.ReaderAt
	next, end  int64 // the next header, and the end of all pages in the file
	decompress codec.Func
	isSnappy   bool
	maxRatio   int
	meter      *budget.Meter

	window       []byte // the file from windowOffset on
	windowOffset int64
	levels       []byte // copied out of a shared window
}

const (
	usualHeaderSize = 1 << 10
	minBodyRead     = 16 << 10 // so that one read brings several tiny pages
	padding         = 32       // lets codecs copy in whole blocks
)

func (r *pageReader) reset(f *file, chunk *columnChunk) error {
	decompress, known := codecs[chunk.Meta.Codec]
	switch {
	case chunk.Encrypted:
		return errEncrypted
	case chunk.FilePath != "":
		return fmt.Errorf("its data lies in another file, %q", chunk.FilePath)
	case !known:
		return fmt.Errorf("compression %d (%s) is not supported", chunk.Meta.Codec, chunk.Meta.Codec)
	}
	// The chunk's stated size goes unused, since early writers understate it.
	r.file, r.next, r.end, r.decompress = f.reader, chunk.Meta.start(), f.dataEnd, decompress
	r.window, r.maxRatio = r.window[:0], maxRatios[chunk.Meta.Codec]
	r.isSnappy = chunk.Meta.Codec == format.Snappy
	return nil
}

// fetch returns at least the need bytes from offset on, or all up to the end.
// If it has to read, it reads want bytes.
func (r *pageReader) fetch(offset int64, need, want int) ([]byte, error) {
	left := r.end - offset
	if at := offset - r.windowOffset; at >= 0 && at+min(int64(need), left) <= int64(len(r.window)) {
		return r.window[at:], nil
	}
	r.window, r.windowOffset = mem.Resize(r.window, int(min(int64(want), left))), offset
	if err := scan.ReadAt(r.file, r.window, offset); err != nil {
		r.window = r.window[:0]
		return nil, err
	}
	return r.window, nil
}

// nextPage reads a header and moves past its body.
func (r *pageReader) nextPage() (page, error) {
	start := r.next
	if start < int64(len(magic)) || start >= r.end {
		return page{}, errors.New("the pages end before the rows do")
	}
	p, err := r.decodeHeader(start)
	if err != nil {
		return page{}, fmt.Errorf("the page header at byte %d is damaged: %w", start, err)
	}
	r.next = p.offset + int64(p.stored)
	levels := p.repetitionSize + p.definitionSize
	switch {
	case min(p.values, p.repetitionSize, p.definitionSize) < 0 || levels > min(p.stored, p.size) || r.next > r.end:
		return page{}, fmt.Errorf("the page header at byte %d is damaged: its sizes are impossible", start)
	case max(p.stored, p.size) > maxPageSize:
		return page{}, fmt.Errorf("the page at byte %d has %d bytes, and the limit is %d",
			start, max(p.stored, p.size), maxPageSize)
	}
	return p, nil
}

// decodeHeader reads more and more, since a header does not state its length.
func (r *pageReader) decodeHeader(start int64) (p page, err error) {
	for need := usualHeaderSize / 2; ; need *= 16 {
		data, err := r.fetch(start, need, max(need, usualHeaderSize))
		if err != nil {
			return p, err
		}
		header := newThriftReader(data)
		p.read(&header)
		if header.err == nil || need >= maxHeaderSize || start+int64(len(data)) == r.end {
			p.header, p.offset = start, start+int64(header.at)
			return p, header.err
		}
	}
}

// Large compressed pages pass through a window that columns take in turn, which
// therefore stays in cache.
var sharedWindows = sync.Pool{New: func() any { return new([]byte) }}

// body returns a page's content, decompressed into *buffer if need be, and apart
// from it the levels of a version 2 page. Both last until the reader's next call.
func (r *pageReader) body(p *page, buffer *[]byte) (levels, content []byte, err error) {
	if r.decompress == nil || !p.compressed || p.stored < minBodyRead {
		if err := r.meter.Hold(&r.window, p.stored, "the page"); err != nil {
			return nil, nil, err
		}
		return r.readBody(p, buffer)
	}
	if err := cmp.Or(r.meter.Hold(buffer, p.size, "the page"), r.meter.Pass(p.stored, "the page")); err != nil {
		return nil, nil, err
	}
	own, shared := r.window, sharedWindows.Get().(*[]byte)
	defer sharedWindows.Put(shared)
	r.window = (*shared)[:0]
	levels, content, err = r.readBody(p, buffer)
	following := r.window[min(p.stored, len(r.window)):] // has the next header
	*shared, r.levels = r.window, append(r.levels[:0], levels...)
	own = append(own[:0], following...)
	r.window, r.windowOffset = own, p.offset+int64(p.stored)
	return r.levels, content, err
}

func (r *pageReader) readBody(p *page, buffer *[]byte) (levels, content []byte, err error) {
	stored, err := r.fetch(p.offset, p.stored, max(p.stored+usualHeaderSize, minBodyRead))
	if err != nil {
		return nil, nil, err
	}
	stored = stored[:p.stored]
	if p.checksum != 0 && p.checksum != crc32.ChecksumIEEE(stored) {
		return nil, nil, errors.New("it fails its checksum")
	}
	split := p.repetitionSize + p.definitionSize
	levels, content = stored[:split], stored[split:]
	if len(content) == 0 {
		return levels, nil, nil
	} else if r.decompress == nil || !p.compressed {
		return levels, content, nil
	}
	size := p.size - split
	if size/r.maxRatio > len(content) {
		return nil, nil, fmt.Errorf("its %d bytes cannot hold the stated %d", len(content), size)
	}
	if err := r.meter.Resize(buffer, size+padding, "the page"); err != nil {
		return nil, nil, err
	}
	*buffer = (*buffer)[:size]
	n, err := r.decompress(*buffer, content)
	if err == nil && n != size {
		err = fmt.Errorf("it holds %d of its stated %d bytes", n, size)
	}
	return levels, *buffer, err
}

func (p *page) damaged(cause error) error {
	return fmt.Errorf("cannot decode the page at byte %d: %w", p.offset, cause)
}
