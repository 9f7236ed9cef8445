package ipc

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/flat"
)

// An input reads messages from a file, whose bodies it leaves there, or from a stream.
type input struct {
	file   scan.Seekable
	stream *bufio.Reader
	offset int64
	meter  *budget.Meter // of what is read whole, before any worker has it
}

type message struct {
	kind   int
	header flat.Table // absent in the mark that ends a stream
	size   int64      // of the body

	body   []byte // unless it is left in file
	file   scan.Seekable
	offset int64 // of the body in file

	memory           []byte // that holds the metadata and body
	hasUnionValidity bool   // as before Arrow 1.0
}

// wholeRecord names what is too large for the budget.
const wholeRecord = "the record, which has to be read whole,"

func newInput(r io.Reader, meter *budget.Meter) input {
	if file := scan.LocalFile(r); file != nil {
		return input{file: file, meter: meter}
	}
	return input{stream: bufio.NewReader(r), meter: meter}
}

func (in *input) peek(n int) ([]byte, error) {
	if in.file != nil {
		head := make([]byte, n)
		return head, scan.ReadAt(in.file, head, in.offset)
	}
	head, err := in.stream.Peek(n)
	return head, truncated(err)
}

// take appends the next n bytes.
func (in *input) take(dst []byte, n int64) ([]byte, error) {
	if in.file != nil {
		if in.offset < 0 || n > in.file.Size()-in.offset {
			return nil, scan.ErrTruncated
		}
		dst, in.offset = mem.Extend(dst, int(n)), in.offset+n
		return dst, scan.ReadAt(in.file, dst[len(dst)-int(n):], in.offset-n)
	}
	in.offset += n
	return appendFrom(dst, in.stream, n)
}

// appendFrom appends n bytes, and takes memory only as they prove to be there.
func appendFrom(dst []byte, r io.Reader, n int64) ([]byte, error) {
	for n > 0 {
		step := int(min(n, int64(max(cap(dst)-len(dst), len(dst), 64<<10))))
		dst, n = mem.Extend(dst, step), n-int64(step)
		if _, err := io.ReadFull(r, dst[len(dst)-step:]); err != nil {
			return nil, truncated(err)
		}
	}
	return dst, nil
}

func truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return scan.ErrTruncated
	}
	return err
}

func (in *input) skipTo(offset int64) error {
	if offset < in.offset {
		return errors.New("the footer lists the records out of order")
	}
	if in.file == nil {
		if _, err := io.CopyN(io.Discard, in.stream, offset-in.offset); err != nil {
			return truncated(err)
		}
	}
	in.offset = offset
	return nil
}

// message reads the next one into memory.
func (in *input) message(memory []byte) (m message, err error) {
	if memory, err = in.take(memory[:0], 4); err == nil && string(memory) == continuation { // old files have none
		memory, err = in.take(memory[:0], 4)
	}
	if errors.Is(err, scan.ErrTruncated) {
		return m, fmt.Errorf("%w: the mark that ends a stream is missing", err)
	} else if err != nil {
		return m, err
	}
	size := int64(binary.LittleEndian.Uint32(memory))
	if size == 0 {
		return m, nil
	} else if size > maxMetadata {
		return m, fmt.Errorf("a message's %d bytes of metadata are more than the limit of %d MiB", size, maxMetadata>>20)
	}
	if memory, err = in.take(memory[:0], size); err != nil {
		return m, err
	}
	const version4 = 3
	root := flat.Root(memory)
	m = message{kind: int(root.Int(1, 1)), header: root.Table(2), size: root.Int(3, 8), memory: memory}
	switch version := root.Int(0, 2); {
	case root.Failed() || m.size < 0 || !m.header.Exists():
		return m, errDamaged
	case version < version4:
		return m, errors.New("the file is of a version before Arrow 0.8, or damaged")
	default:
		m.hasUnionValidity = version == version4
	}
	if in.file == nil {
		if err := in.meter.Pass(int(min(m.size, math.MaxInt/4)), wholeRecord); err != nil {
			return m, err
		}
		if in.meter.IsTight() { // which bounds the size, so the memory need not grow by steps
			memory = slices.Grow(memory, int(m.size)+8)
		}
		start := (len(memory) + 7) &^ 7
		if m.memory, err = in.take(mem.Extend(memory, start-len(memory)), m.size); err == nil {
			m.body = m.memory[start:]
		}
		return m, err
	}
	if m.size > in.file.Size()-in.offset {
		return m, scan.ErrTruncated
	}
	m.file, m.offset, in.offset = in.file, in.offset, in.offset+m.size
	return m, nil
}

// checkEnd requires that nothing follows the end of a stream.
func (in *input) checkEnd() error {
	if _, err := in.peek(1); !errors.Is(err, scan.ErrTruncated) {
		return cmp.Or(err, errors.New("more data follows the end of the stream"))
	}
	return nil
}

const endMagic = "ARROW1"

func footerOf(file scan.Seekable) (flat.Table, error) {
	const tailSize = int64(4 + len(endMagic))
	tail, err := (&input{file: file, offset: file.Size() - tailSize}).take(nil, tailSize)
	if err != nil {
		return flat.Table{}, err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	switch {
	case string(tail[4:]) != endMagic:
		return flat.Table{}, fmt.Errorf("%w: its footer is missing", scan.ErrTruncated)
	case size > maxMetadata:
		return flat.Table{}, fmt.Errorf("the footer's %d bytes are more than the limit of %d MiB", size, maxMetadata>>20)
	}
	data, err := (&input{file: file, offset: file.Size() - tailSize - size}).take(nil, size)
	return flat.Root(data), err
}

// blockOffsets returns where the messages that the footer lists in a field start.
func blockOffsets(footer flat.Table, field int) (offsets []int64) {
	const blockWords = 3
	for words := footer.Ints(nil, field, blockWords); len(words) > 0; words = words[blockWords:] {
		offsets = append(offsets, words[0])
	}
	return offsets
}
