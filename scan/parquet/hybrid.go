package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

var errShort = errors.New("it ends before its values do")

// A hybrid decodes the encoding of dictionary codes, levels and booleans, in
// which runs of one repeated value alternate with runs of bit-packed values.
type hybrid struct {
	data  []byte
	width int // bits of a value, up to 32
	next  int // offset of the next run's header

	left     int // values left in the current run
	repeated bool
	value    uint32 // of a repeated run
	bit      int    // offset of the next value of a packed run
}

func (h *hybrid) reset(data []byte, width int) { *h = hybrid{data: data, width: width} }

// run returns how many of the next n values lie in one run, and consumes them.
// bit is the offset of the first of them, if they are packed.
func (h *hybrid) run(n int) (count, bit int, err error) {
	for h.left == 0 {
		header, size := binary.Uvarint(h.data[h.next:])
		if size <= 0 || header>>32 != 0 {
			return 0, 0, errShort
		}
		h.next += size
		h.left, h.repeated = int(header>>1), header&1 == 0
		if h.repeated {
			size = (h.width + 7) / 8
			if size > len(h.data)-h.next {
				return 0, 0, errShort
			}
			h.value = uint32(kernel.LoadWord(h.data, h.next) & (1<<(8*size) - 1))
		} else {
			h.bit, size, h.left = h.next*8, h.left*h.width, h.left*8
			// Some writers leave out the padding of the last run.
			if rest := len(h.data) - h.next; size > rest {
				size, h.left = rest, rest*8/h.width
			}
		}
		h.next += size
	}
	count, bit = min(n, h.left), h.bit
	h.left -= count
	h.bit += count * h.width
	return count, bit, nil
}

func (h *hybrid) skip(n int) error {
	for n > 0 {
		count, _, err := h.run(n)
		if err != nil {
			return err
		}
		n -= count
	}
	return nil
}

// read fills dst and returns its greatest value.
func (h *hybrid) read(dst []uint32) (greatest uint32, err error) {
	for len(dst) > 0 {
		count, bit, err := h.run(len(dst))
		if err != nil {
			return 0, err
		}
		run := dst[:count]
		dst = dst[count:]
		if h.repeated {
			kernel.Fill(run, h.value)
			greatest = max(greatest, h.value)
			continue
		}
		for ; bit%8 != 0 && len(run) > 0; bit, run = bit+h.width, run[1:] {
			run[0] = uint32(kernel.LoadWord(h.data, bit/8) >> (bit % 8) & (1<<h.width - 1))
			greatest = max(greatest, run[0])
		}
		greatest = max(greatest, kernel.Unpack32(run, h.data[bit/8:], h.width))
	}
	return greatest, nil
}

// readBits sets dst to the next n values, which have a width of one bit.
func (h *hybrid) readBits(dst vector.Bitmap, n int) error {
	clear(dst)
	for at := 0; at < n; {
		at = h.readShortRuns(dst.Bytes(), at, n)
		count, bit, err := h.run(n - at)
		switch {
		case err != nil:
			return err
		case !h.repeated:
			dst.Put(at, h.data, bit, count)
		case h.value == 1:
			dst.SetRange(at, at+count)
		case h.value > 1:
			return errors.New("a one-bit value is neither 0 nor 1")
		}
		at += count
	}
	return nil
}

// readShortRuns goes on from bit at for as long as runs are short and sound and no end is near,
// and returns how far it got. Scattered NULLs make runs of a few dozen bits, whose kind cannot be predicted.
func (h *hybrid) readShortRuns(dst []byte, at, n int) int {
	const step, longest = 56, 63 * 8 // the bits of one store, and of a run with a header of one byte
	data, next := h.data, h.next
	pending := uint64(dst[at/8]) // the bits of the byte that at lies in
	for h.left == 0 && at+longest+2*64 <= n && next+2*64 <= len(data) {
		header, value := uint64(data[next]), uint64(data[next+1])
		packed := -(header & 1)
		if header >= 0x80 || value&^packed > 1 {
			break
		}
		left, from := int(header>>1<<(3&packed)), next+1
		next = from + int(header>>1&packed|1&^packed)
		for {
			count := uint(min(left, step))
			word := (binary.LittleEndian.Uint64(data[from:from+8])&packed | -value&^packed) & (1<<(count&63) - 1)
			used := uint(at) % 8
			pending |= word << used
			binary.LittleEndian.PutUint64(dst[at>>3:at>>3+8], pending)
			pending >>= (used + count) &^ 7 & 63
			at, left, from = at+int(count), left-step, from+step/8
			if left <= 0 {
				break
			}
		}
	}
	h.next = next
	return at
}

// cutSized splits off a section that follows its four-byte length.
func cutSized(data []byte) (section, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}
