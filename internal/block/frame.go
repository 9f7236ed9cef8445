package block

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/stable"
)

// A frame is whole words, so that blocks in frames that follow each other are aligned:
//
//	| checksum (8) | "slc" | version (1) | size (4) | content | padding |
//
// The checksum is the stable hash of all that follows it, but for the padding.
const (
	// Version is that of frames, of blocks, and of the states of the built-in aggregates.
	Version = 1

	magic      = "slc"
	headerSize = 16
	maxContent = 1<<32 - 1
)

// ErrLaterVersion continues a sentence that names the file.
var ErrLaterVersion = errors.New("is from a later release of sluice")

// AppendFrame appends a frame around whatever fill appends.
func AppendFrame(dst []byte, fill func(dst []byte) ([]byte, error)) ([]byte, error) {
	var header [headerSize]byte
	start := len(dst)
	dst, err := fill(append(dst, header[:]...))
	if err != nil {
		return nil, err
	}
	frame := dst[start:]
	if len(frame)-headerSize > maxContent {
		return nil, errors.New("one batch takes more than 4 GiB")
	}
	copy(frame[8:], magic)
	frame[11] = Version
	binary.LittleEndian.PutUint32(frame[12:], uint32(len(frame)-headerSize))
	binary.LittleEndian.PutUint64(frame, stable.Sum(frame[8:]))
	return append(dst, header[:-len(frame)&7]...), nil
}

// sizeOf returns the bytes of a frame's content, and of all of it.
func sizeOf(frame []byte) (content, whole int, err error) {
	switch {
	case len(frame) < headerSize || string(frame[8:11]) != magic || frame[11] == 0:
		return 0, 0, ErrDamaged
	case frame[11] > Version:
		return 0, 0, ErrLaterVersion
	}
	content = int(binary.LittleEndian.Uint32(frame[12:]))
	return content, (headerSize + content + 7) &^ 7, nil
}

// CutFrame checks the frame that data starts with, and returns its content.
func CutFrame(data []byte) (content, rest []byte, err error) {
	size, whole, err := sizeOf(data)
	if err != nil {
		return nil, nil, err
	} else if whole > len(data) || binary.LittleEndian.Uint64(data) != stable.Sum(data[8:headerSize+size]) {
		return nil, nil, ErrDamaged
	}
	return data[headerSize : headerSize+size], data[whole:], nil
}

// ReadFrame reads and checks a frame, in *memory. Its error is [io.EOF] if the input
// ends where the frame would start, so a file needs its own mark for its last frame.
func ReadFrame(r io.Reader, memory *[]byte) (content []byte, err error) {
	frame := (*memory)[:0]
	for whole := headerSize; len(frame) < whole; {
		have := len(frame)
		frame = mem.Extend(frame, min(whole-have, max(have, 1<<20))) // the size is not yet to be trusted
		if _, err := io.ReadFull(r, frame[have:]); errors.Is(err, io.ErrUnexpectedEOF) || have > 0 && errors.Is(err, io.EOF) {
			return nil, ErrDamaged
		} else if err != nil {
			return nil, err
		}
		if _, whole, err = sizeOf(frame); err != nil {
			return nil, err
		}
	}
	*memory = frame
	content, _, err = CutFrame(frame)
	return content, err
}
