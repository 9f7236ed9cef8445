// Package orc reads Apache ORC files.
//
// A column of a stripe is stored as a few streams, each a series of compression
// chunks. Reading has three layers. A stream holds one chunk at a time; the run
// decoders turn a stream into integers, bytes or bits; and a decoder for each
// type turns those into vectors. NULLs are one more decoder around the others.
// Skips are only noted until something is read, and long ones become seeks
// through the row index.
package orc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/columnar"
)

const magic = "ORC"

// Format is ORC, in file versions 0.11 and 0.12 and the preview of 2.0.
var Format = scan.Format{
	Name:      "ORC",
	GroupName: "stripe",
	Recognize: func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) },
	Open:      open,
}

// Field numbers of the postscript, the footer and its entries.
const (
	postscriptFooterSize    = 1
	postscriptCodec         = 2
	postscriptBlockSize     = 3
	postscriptVersion       = 4
	postscriptMetadataSize  = 5
	postscriptWriterVersion = 6
	postscriptMagic         = 8000

	footerStripes      = 3
	footerTypes        = 4
	footerUserMetadata = 5
	footerRows         = 6
	footerStatistics   = 7
	footerIndexStride  = 8
	footerWriter       = 9
	footerEncryption   = 10
	footerCalendar     = 11
	footerSoftware     = 12

	userMetadataName = 1
)

// The codecs by their number in the postscript.
var codecs = [...]codec.Func{nil, codec.Deflate, codec.Snappy, codec.LZO, codec.LZ4, codec.Zstd, codec.Brotli}

var errNoPostscript = errors.New("the file is truncated or is not ORC: it does not end with a postscript")

type file struct {
	storage
	writer
	schema  *arrow.Schema
	columns []*node // the top-level ones, then the members of structs
	nodes   int     // the columns at all levels
	groups  []scan.Group
	stripes []stripe
	// statistics returns a message for each stripe, or nil.
	statistics func() [][]byte
}

// writer holds what a reader must know about the program that wrote a file.
type writer struct {
	java           bool
	soundCpp       bool   // whether it is a C++ writer whose Bloom filters are right
	version        uint64 // rises with each fault that the writer has fixed
	spark          bool
	hybridCalendar bool
	decimalRuns    bool // whether short decimals are stored as integers
}

// extent is the bytes of a file from start up to end.
type extent struct{ start, end int64 }

func (e extent) size() int64 { return e.end - e.start }

// cutFront removes n bytes from the front of e and returns them, if it has them.
func (e *extent) cutFront(n uint64) (cut extent, ok bool) {
	if n > uint64(e.size()) {
		return extent{}, false
	}
	e.start += int64(n)
	return extent{e.start - int64(n), e.start}, true
}

// cutBack is cutFront for the other end.
func (e *extent) cutBack(n uint64) (cut extent, ok bool) {
	if n > uint64(e.size()) {
		return extent{}, false
	}
	e.end -= int64(n)
	return extent{e.end, e.end + int64(n)}, true
}

func open(r io.ReaderAt, size int64, options scan.FileOptions) (scan.File, error) {
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	tail, err := readTail(r, size)
	if err != nil {
		return nil, err
	}
	f := &file{storage: storage{reader: tail, memory: options.Memory}}
	body := extent{0, size}
	footer, metadata, err := f.parsePostscript(tail.data, &body)
	if err != nil {
		return nil, err
	}
	message, err := f.readMessage(footer)
	if err == nil {
		err = f.parseFooter(message, body, options)
	}
	if err != nil {
		return nil, fmt.Errorf("footer: %w", err)
	}
	f.statistics = sync.OnceValue(func() [][]byte { return f.readStatistics(metadata) })
	return f, nil
}

// tailReader keeps the end of a file, so that one read usually brings the
// postscript, the footer and the statistics.
type tailReader struct {
	io.ReaderAt
	data  []byte
	start int64
}

func readTail(r io.ReaderAt, size int64) (*tailReader, error) {
	const tailSize = 16 << 10
	start := max(size-tailSize, 0)
	t := &tailReader{ReaderAt: r, data: make([]byte, size-start), start: start}
	return t, scan.ReadAt(r, t.data, start)
}

func (t *tailReader) ReadAt(dst []byte, offset int64) (int, error) {
	if from := offset - t.start; from >= 0 && from+int64(len(dst)) <= int64(len(t.data)) {
		return copy(dst, t.data[from:]), nil
	}
	return t.ReaderAt.ReadAt(dst, offset)
}

// parsePostscript cuts body, the whole file, down to the stripes.
func (f *file) parsePostscript(tail []byte, body *extent) (footer, metadata extent, err error) {
	size := int(tail[len(tail)-1])
	if _, ok := body.cutBack(uint64(size) + 1); !ok {
		return footer, metadata, errNoPostscript
	}
	message := tail[len(tail)-1-size : len(tail)-1]
	var p parser
	script := p.record(message)
	version := p.appendNumbers(nil, message, postscriptVersion)
	magics := p.messages(message, postscriptMagic) // the first writers left it out
	footer, hasFooter := body.cutBack(script[postscriptFooterSize].value)
	metadata, hasMetadata := body.cutBack(script[postscriptMetadataSize].value)
	if p.err != nil || !hasFooter || !hasMetadata || footer.size() == 0 || magics != nil && string(magics[0]) != magic {
		return footer, metadata, errNoPostscript
	}
	f.version = script[postscriptWriterVersion].value
	f.decimalRuns = slices.Equal(version, []uint64{1, 9999})
	if len(version) >= 2 && (version[0] > 0 || version[1] > 12) && !f.decimalRuns {
		return footer, metadata, fmt.Errorf("future ORC format version %d.%d is not supported", version[0], version[1])
	}
	return footer, metadata, f.setCompression(script[postscriptCodec].value, script[postscriptBlockSize].value)
}

func (f *file) setCompression(number, blockSize uint64) error {
	const defaultBlockSize = 256 << 10
	switch {
	case number >= uint64(len(codecs)):
		return fmt.Errorf("compression codec %d is not supported", number)
	case codecs[number] == nil:
		return nil
	case blockSize > maxBlockSize:
		return fmt.Errorf("the compression block size %d exceeds the limit of %d MiB", blockSize, maxBlockSize>>20)
	case blockSize == 0:
		blockSize = defaultBlockSize
	}
	f.decompress, f.blockSize = codecs[number], int(blockSize)
	return nil
}

func (f *file) parseFooter(message []byte, body extent, options scan.FileOptions) error {
	const javaWriter, cppWriter, unknownCalendar, hybridCalendar = 0, 1, 0, 1
	var p parser
	footer := p.record(message)
	f.java = footer[footerWriter].value == javaWriter
	f.soundCpp = footer[footerWriter].value == cppWriter && hashesRightly(footer[footerSoftware].bytes)
	calendar := footer[footerCalendar].value
	f.hybridCalendar = calendar == hybridCalendar || calendar == unknownCalendar && f.java
	for _, item := range p.messages(message, footerUserMetadata) {
		f.spark = f.spark || string(p.record(item)[userMetadataName].bytes) == "org.apache.spark.version"
	}
	types, statistics := p.messages(message, footerTypes), p.messages(message, footerStatistics)
	stripes := p.messages(message, footerStripes)
	if p.err != nil {
		return p.err
	}
	if len(footer[footerEncryption].bytes) > 0 {
		return errors.New("column encryption is not supported")
	}
	err := f.parseSchema(types, func(column int) columnar.Clock {
		return columnar.NewClock(options.Timestamps, f.spark || column < len(statistics) && exceedsNanoseconds(statistics[column]))
	})
	if err != nil {
		return err
	}
	f.takeDeclaredScales(options.Columns)
	return f.parseStripes(stripes, body, footer[footerIndexStride].value, footer[footerRows].value)
}

func (f *file) Schema() *arrow.Schema { return f.schema }

func (f *file) Member(column, field int) int { return f.columns[column].children[field].number }

func (f *file) Narrowed(column, field int) int { return f.columns[column].narrowed[field].number }

func (f *file) Groups() []scan.Group { return f.groups }
