package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/vector"
)

// outputPacketBytes makes writes large, and keeps the packets in flight in cache.
const outputPacketBytes = 1 << 20

// Format starts an output of rows with the given schema on w. [Table], [CSV],
// [JSONLines], [ArrowStream] and [ArrowFile] are formats, and so is Format in
// package bridge/parquet.
type Format func(w io.Writer, schema *arrow.Schema) (Output, error)

// Output is a file that is being written.
type Output interface {
	// NewEncoder returns an encoder for one worker. It may be called concurrently. Its
	// packets suit any output of the same format and schema.
	NewEncoder() Encoder
	// Write takes the packets in row order. It must not keep their memory.
	Write(p *Packet) error
	// Finish completes the file. It is not called after a failure.
	Finish() error
}

// Compression is a way to compress an output.
type Compression string

// The compressions. Only Parquet takes all.
const (
	Uncompressed Compression = "none"
	Snappy       Compression = "snappy"
	Gzip         Compression = "gzip"
	Zstd         Compression = "zstd"
)

// Compressed returns a format with another compression. CSV and JSON Lines are compressed
// as a whole, with gzip or zstd. Arrow compresses its buffers, with zstd, and Parquet its pages.
func Compressed(format Format, with Compression) Format {
	return func(w io.Writer, schema *arrow.Schema) (Output, error) {
		output, err := format(w, schema)
		if err != nil {
			return nil, err
		}
		able, ok := output.(interface{ Compress(Compression) bool })
		if ok && able.Compress(with) || !ok && with == Uncompressed {
			return output, nil
		}
		return nil, fmt.Errorf("this format cannot be compressed with %q", with)
	}
}

// Write writes the rows of s to w in order, and returns their number. w needs no
// buffer. After an error it may hold the start of the output.
func Write(ctx context.Context, w io.Writer, format Format, s vector.Stream, limits Limits) (rows int64, err error) {
	if err := checkTypes(s.Schema()); err != nil {
		return 0, err
	}
	buffered := newJoiner(w)
	output, err := format(buffered, s.Schema())
	if err != nil {
		return 0, err
	}
	if rows, err = each(ctx, s, limits, outputPacketBytes, output.NewEncoder, output.Write); err != nil {
		return rows, err
	}
	if err := output.Finish(); err != nil {
		return rows, err
	}
	return rows, buffered.small.Flush()
}

const largeWrite = 32 << 10

// A joiner joins small writes. Unlike a bufio.Writer, it copies no part of a
// large one.
type joiner struct {
	small *bufio.Writer
	large io.Writer
}

func newJoiner(w io.Writer) joiner { return joiner{bufio.NewWriterSize(w, 2*largeWrite), w} }

func (j joiner) Write(b []byte) (int, error) {
	if len(b) < largeWrite {
		return j.small.Write(b)
	}
	if err := j.small.Flush(); err != nil {
		return 0, err
	}
	return j.large.Write(b)
}
