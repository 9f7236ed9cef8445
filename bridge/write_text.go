package bridge

import (
	"io"

	"github.com/sluice/sluice/internal/codec"
)

// leastBlock is the least text that is worth compressing on its own.
const leastBlock = 32 << 10

// A textOutput writes the packets of a layout. To compress them, workers make each a block
// of its own, since gzip's and zstd's blocks can follow each other in one file.
type textOutput struct {
	Layout
	w        io.Writer
	compress codec.Compressor // nil for none
	pending  []byte           // the header, and the packets that were too small for a block
	block    []byte
}

// Compress serves [Compressed].
func (o *textOutput) Compress(with Compression) bool {
	o.compress = map[Compression]codec.Compressor{Gzip: codec.AppendGzip, Zstd: codec.AppendZstd}[with]
	return o.compress != nil || with == Uncompressed
}

func (o *textOutput) NewEncoder() Encoder {
	if o.compress == nil {
		return o.Layout.NewEncoder()
	}
	return &textCompressor{Encoder: o.Layout.NewEncoder(), compress: o.compress}
}

// A textCompressor leaves in a packet's Body whether its Data is compressed.
type textCompressor struct {
	Encoder
	compress codec.Compressor
	block    []byte
}

func (e *textCompressor) Seal(p *Packet) {
	p.Body = len(p.Data) >= leastBlock
	if len(p.Data) >= leastBlock {
		e.block = e.compress(e.block[:0], p.Data)
		p.Data = append(p.Data[:0], e.block...)
	}
}

func (o *textOutput) Write(p *Packet) error {
	isBlock, _ := p.Body.(bool)
	gathers := o.compress != nil && !isBlock
	if gathers {
		o.pending = append(o.pending, p.Data...)
	}
	if len(o.pending) > 0 && (!gathers || len(o.pending) >= 4*leastBlock) {
		if err := o.flush(); err != nil {
			return err
		}
	}
	if gathers {
		return nil
	}
	_, err := o.w.Write(p.Data)
	return err
}

// Unwritten implements [holder].
func (o *textOutput) Unwritten(next *Packet) int {
	const framing = 64
	if o.compress == nil {
		return len(o.pending) + len(next.Data)
	}
	return len(o.pending) + len(next.Data) + framing
}

func (o *textOutput) flush() error {
	block := o.pending
	if o.compress != nil {
		o.block = o.compress(o.block[:0], o.pending)
		block = o.block
	}
	o.pending = o.pending[:0]
	_, err := o.w.Write(block)
	return err
}

// Finish writes a block even if there is no text, since an empty file is no gzip.
func (o *textOutput) Finish() error { return o.flush() }
