package orc

import (
	"math/bits"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// byteRuns decodes the run-length encoding of bytes.
type byteRuns struct {
	in       stream
	skipped  int  // bytes to drop before the next one that is read
	left     int  // of the current run
	repeated bool // whether that repeats value, or else lies in the stream's data
	value    byte
}

func (r *byteRuns) reset(st *storage, at extent) {
	r.in.reset(st, at)
	r.skipped, r.left = 0, 0
}

// A position is that of a run, and then the count of bytes to drop.
func (r *byteRuns) positionSize() int { return r.in.positionSize() + 1 }

func (r *byteRuns) seek(position []uint64) error {
	skipped := position[len(position)-1]
	if skipped > maxStripeRows {
		return errBadPosition
	}
	r.skipped, r.left = int(skipped), 0
	return r.in.seek(position)
}

func (r *byteRuns) skip(n int) { r.skipped += n }

func (r *byteRuns) read(dst []byte) error {
	for len(dst) > 0 {
		if r.left == 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
		}
		dropped := min(r.skipped, r.left)
		n := min(r.left-dropped, len(dst))
		if r.repeated {
			kernel.Fill(dst[:n], r.value)
		} else {
			copy(dst, r.in.take(dropped + n)[dropped:])
		}
		r.skipped, r.left, dst = r.skipped-dropped, r.left-dropped-n, dst[n:]
	}
	return nil
}

func (r *byteRuns) nextRun() error {
	if err := r.in.need(2); err != nil {
		return err
	}
	control := int(int8(r.in.take(1)[0]))
	r.repeated = control >= 0
	if r.repeated {
		r.left, r.value = control+minRepeat, r.in.take(1)[0]
		return nil
	}
	r.left = -control
	return r.in.need(r.left)
}

// bitRuns decodes booleans, which are runs of bytes whose highest bit is first.
type bitRuns struct {
	bytes   byteRuns
	used    int  // bits of the current byte that are consumed: 0 to 7
	loaded  bool // whether that byte is current, or else the next of bytes
	current byte
	words   []uint64
}

func (r *bitRuns) reset(st *storage, at extent) {
	r.bytes.reset(st, at)
	r.used, r.loaded = 0, false
}

// A position is that of a byte, and then the count of bits to drop.
func (r *bitRuns) positionSize() int { return r.bytes.positionSize() + 1 }

func (r *bitRuns) seek(position []uint64) error {
	last := len(position) - 1
	if position[last] > 8 {
		return errBadPosition
	}
	r.used, r.loaded = 0, false
	err := r.bytes.seek(position[:last])
	r.skip(int(position[last]))
	return err
}

func (r *bitRuns) skip(n int) {
	passed := (r.used + n) / 8
	r.used = (r.used + n) % 8
	if passed > 0 {
		r.bytes.skip(passed - int(kernel.Bit(r.loaded)))
		r.loaded = false
	}
}

// read fills a bitmap of n rows, at least one.
func (r *bitRuns) read(dst vector.Bitmap, n int) error {
	end := r.used + n
	r.words = mem.Resize(r.words, kernel.Words(end))
	packed := mem.Cast[byte](r.words)[:(end+7)/8]
	packed[0] = r.current
	if err := r.bytes.read(packed[kernel.Bit(r.loaded):]); err != nil {
		return err
	}
	r.current = packed[len(packed)-1]
	for w, word := range r.words {
		r.words[w] = bits.ReverseBytes64(bits.Reverse64(word))
	}
	clear(dst)
	dst.Put(0, packed, r.used, n)
	r.used, r.loaded = end%8, end%8 != 0
	return nil
}
