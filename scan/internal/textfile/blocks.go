package textfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/scan"
)

const (
	// BlockSize must not change, since loads store the numbers of chunks.
	BlockSize = 256 << 10
	// MaxRowBytes is the limit of a row's length.
	MaxRowBytes = 16 << 20

	headroom = 4 << 10 // before a block, for the end of the block before
)

// Blocks deals out a text in blocks of one size. Each is read, by Deal from a stream and
// by its worker from a file, and then cut: it takes the unfinished row from the
// block before, and leaves its own to the one after. Only cutting happens in order.
type Blocks struct {
	File  scan.Seekable // nil for a stream
	Start int64         // of the next block

	stream io.Reader
	paused func() bool // the stream, once its head has been read
	head   int64       // the length of that
	close  func()
	size   int
	ended  bool
	memory int64 // the budget that a row must fit
	lines  lineCounter

	cutting sync.Mutex
	uncut   []*Block
	carry   []byte // what the last block that was cut has left
	line    int64  // of the carry in a stream; a file's lines are counted only for an error
	err     error  // that ended the cutting
}

// NewBlocks divides an input from a place in its head on.
func NewBlocks(in *Input, start, size int, memory int64) *Blocks {
	s := &Blocks{File: in.File, Start: int64(start), close: in.Close, size: size, memory: memory}
	if in.Whole {
		s.File = bytes.NewReader(in.Head)
	} else if s.File == nil {
		s.stream, s.line = in.from(start), 1+CountBreaks(in.Head[:start])
		s.paused, s.head = in.isPaused, int64(len(in.Head))
	}
	return s
}

// Close closes the input.
func (s *Blocks) Close() { s.close() }

// Ended reports whether the last block has been dealt.
func (s *Blocks) Ended() bool { return s.ended }

// A Cutter knows where a format's rows end. Each block has its own.
type Cutter interface {
	// Inspect sees the block once it is read, while other workers see theirs.
	Inspect(block []byte)
	// Cut comes once the block before is cut. It calls either PassOn, or Joined and Keep.
	Cut(block []byte)
}

// A Block is the rows that end in one stretch of the text. It can be dealt again once it is loaded.
type Block struct {
	reading sync.Mutex
	memory  []byte
	turn
}

// A turn is what a block forgets when it is dealt again.
type turn struct {
	// Rows may be appended to, up to about twice their length without a copy.
	Rows    []byte
	Offset  int64 // of the block, and once it is cut of Rows
	IsLast  bool
	Failure error // to report after the rows; it ends the cutting

	blocks        *Blocks
	cutter        Cutter
	line          int64 // of Rows, in a stream
	size          int
	isRead, isCut bool
}

// Deal makes b the next block.
func (s *Blocks) Deal(b *Block, cutter Cutter) (err error) {
	b.turn = turn{Offset: s.Start, blocks: s, cutter: cutter}
	if s.File != nil {
		b.size = int(min(int64(s.size), s.File.Size()-s.Start))
		b.IsLast = s.Start+int64(b.size) == s.File.Size()
	} else if b.size, b.IsLast, err = fill(s.stream, b.room(s.size), s.endsEarly); err != nil {
		b.isCut = true
		return err
	}
	s.Start, s.ended = s.Start+int64(b.size), b.IsLast
	s.cutting.Lock()
	defer s.cutting.Unlock()
	s.uncut = append(s.uncut, b)
	return nil
}

// endsEarly reports whether a block of n bytes is all that a pipe has for now.
func (s *Blocks) endsEarly(n int) bool { return n > 0 && s.Start+int64(n) >= s.head && s.paused() }

// room returns the memory for a block. What follows it takes unescaped strings, and is
// not touched otherwise.
func (b *Block) room(size int) []byte {
	b.memory = mem.Resize(b.memory, 2*(headroom+size))
	return b.memory[headroom : headroom+size]
}

func (b *Block) own() []byte { return b.memory[headroom : headroom+b.size] }

// Load reads and cuts the block. It does the same for those before it whose
// workers have not got so far, and so never waits for more than a read.
func (b *Block) Load() {
	s := b.blocks
	b.read()
	s.cutting.Lock()
	defer s.cutting.Unlock()
	for !b.isCut {
		next := s.uncut[0]
		s.uncut = slices.Delete(s.uncut, 0, 1)
		next.read()
		if s.err != nil {
			next.Failure = s.err
		} else if next.Failure == nil {
			next.Offset, next.line = next.Offset-int64(len(s.carry)), s.line
			next.cutter.Cut(next.own())
		}
		s.err, next.isCut = next.Failure, true
	}
}

func (b *Block) read() {
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.isRead {
		return
	}
	b.isRead = true
	if file := b.blocks.File; file != nil {
		if room := b.room(b.size); b.size > 0 {
			b.Failure = scan.ReadAt(file, room, b.Offset)
		}
	}
	b.cutter.Inspect(b.own())
}

// PassOn leaves all of the block to the next.
func (b *Block) PassOn() { b.blocks.carry = append(b.blocks.carry, b.own()...) }

// Joined returns the block after what the one before has left.
func (b *Block) Joined() []byte {
	carry := b.blocks.carry
	if len(carry) <= headroom {
		copy(b.memory[headroom-len(carry):], carry)
		return b.memory[headroom-len(carry) : headroom+b.size]
	}
	size := len(carry) + b.size
	b.memory = mem.Extend(b.memory[:headroom+b.size], 2*size)
	copy(b.memory[len(carry):], b.own())
	copy(b.memory, carry)
	return b.memory[:size]
}

// Keep makes the joined text up to end the block's rows, and leaves the rest to the next.
func (b *Block) Keep(joined []byte, end int) {
	s := b.blocks
	b.Rows, s.carry = joined[:end], append(s.carry[:0], joined[end:]...)
	if s.File == nil {
		s.line += CountBreaks(b.Rows)
	}
}

// CheckCarry refuses an unfinished row that has grown too long. orElse continues the message
// with what else may be the cause.
func (b *Block) CheckCarry(orElse string) error {
	const copies = 5 // in the carry, in a block with room to unescape it, and their old memory
	size := len(b.blocks.carry)
	if size > MaxRowBytes {
		return fmt.Errorf("the row is longer than the limit of %d MiB%s", MaxRowBytes>>20, orElse)
	}
	if memory.Check(b.blocks.memory, "a row", int64(copies*size)) != nil {
		return wording.Errorf("the row is longer than the %dMB that --memory allows%s; with --memory 128MB or more a row may have %d MiB",
			size/1e6, orElse, MaxRowBytes>>20)
	}
	return nil
}

// LineAt returns the line of a byte of the rows.
func (b *Block) LineAt(at int) (int64, error) {
	if s := b.blocks; s.File != nil {
		return s.lines.lineAt(s.File, b.Offset+int64(at))
	}
	return b.line + CountBreaks(b.Rows[:at]), nil
}
