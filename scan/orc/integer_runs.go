package orc

import (
	"encoding/binary"
	"errors"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
)

const (
	maxRun       = 512
	minRepeat    = 3
	maxRunHeader = 2 + 2*binary.MaxVarintLen64
)

var (
	errBadRun   = errors.New("a run of integers is malformed")
	errOverflow = errors.New("an integer is too large for its column")
)

// integer is a type that runs are decoded into. Unsigned values use it too.
type integer interface{ int32 | int64 }

// integerRuns decodes either version of the run-length encoding of integers.
type integerRuns[T integer] struct {
	in      stream
	second  bool // the version
	signed  bool
	skipped int // values to drop before the next one that is read

	// What is left of the latest run: either repeats of one value, or a list.
	repeats int
	value   T
	rest    []T

	run  [maxRun]T
	wide [maxRun]int64 // for runs that need more than unpacking
}

func (r *integerRuns[T]) reset(st *storage, at extent, e encoding, signed bool) {
	r.in.reset(st, at)
	r.second, r.signed = e&secondRunVersion != 0, signed
	r.skipped, r.repeats, r.rest = 0, 0, nil
}

// A position is that of a run, and then the count of values to drop.
func (r *integerRuns[T]) positionSize() int { return r.in.positionSize() + 1 }

func (r *integerRuns[T]) seek(position []uint64) error {
	skipped := position[len(position)-1]
	if skipped > maxStripeRows {
		return errBadPosition
	}
	r.skipped, r.repeats, r.rest = int(skipped), 0, nil
	return r.in.seek(position)
}

func (r *integerRuns[T]) skip(n int) {
	held := min(n, r.repeats+len(r.rest))
	if r.repeats > 0 {
		r.repeats -= held
	} else {
		r.rest = r.rest[held:]
	}
	r.skipped += n - held
}

// read fills dst.
func (r *integerRuns[T]) read(dst []T) error {
	n, err := r.readSome(dst)
	if err == nil && n < len(dst) {
		return errShortStream
	}
	return err
}

// readSome fills dst unless the stream ends first, and returns the count.
func (r *integerRuns[T]) readSome(dst []T) (int, error) {
	for at := 0; at < len(dst); {
		n := 0
		switch {
		case r.repeats > 0:
			n = min(r.repeats, len(dst)-at)
			kernel.Fill(dst[at:at+n], r.value)
			r.repeats -= n
		case len(r.rest) > 0:
			n = copy(dst[at:], r.rest)
			r.rest = r.rest[n:]
		default:
			if r.second && r.skipped == 0 {
				values, size := kernel.SimpleRuns(dst[at:], r.in.data, r.signed)
				at, r.in.data = at+values, r.in.data[size:]
			}
			err := r.in.fill(maxRunHeader)
			if err != nil || len(r.in.data) == 0 {
				return at, err
			}
			if n, err = r.nextRun(dst[at:]); err != nil {
				return at, err
			}
		}
		at += n
	}
	return len(dst), nil
}

// skipRepeats skips up to n values, for as long as they come in runs that repeat
// value, and returns the count.
func (r *integerRuns[T]) skipRepeats(value T, n int) (int, error) {
	done := 0
	for done < n && len(r.rest) == 0 && (r.repeats == 0 || r.value == value) {
		if r.repeats > 0 {
			count := min(r.repeats, n-done)
			r.repeats, done = r.repeats-count, done+count
			continue
		}
		if err := r.in.fill(maxRunHeader); err != nil || len(r.in.data) == 0 {
			return done, err
		}
		if _, err := r.nextRun(nil); err != nil {
			return done, err
		}
	}
	return done, nil
}

// nextRun consumes a run, whose first byte is in the stream's data. If it can, it
// decodes the run straight into dst and returns its length. Otherwise it leaves
// the run in repeats or rest. It may overwrite all of dst.
func (r *integerRuns[T]) nextRun(dst []T) (n int, err error) {
	var h runHeader
	if r.second {
		err = h.parseSecond(r.in.data, r.signed)
	} else {
		err = h.parseFirst(r.in.data, r.signed)
	}
	if err != nil {
		return 0, err
	}
	r.in.take(h.size)
	if h.form == varintRun {
		err = r.in.fill(h.count * binary.MaxVarintLen64)
	} else {
		err = r.in.need(h.bodySize)
	}
	if err != nil {
		return 0, err
	}
	skipped := r.skipped
	switch r.skipped = 0; {
	case skipped >= h.count && h.form != varintRun:
	case h.form == sequenceRun && h.step == 0:
		r.repeats, r.value = h.count, T(h.base)
		if int64(r.value) != h.base {
			err = errOverflow
		}
	case skipped == 0 && h.count <= len(dst):
		n, err = h.count, r.decode(dst, &h)
	default:
		r.rest, err = r.run[:h.count], r.decode(r.run[:], &h)
	}
	r.in.take(h.bodySize)
	if skipped >= h.count {
		r.skipped, r.rest = skipped-h.count, nil
	} else {
		r.skip(skipped)
	}
	return n, err
}

// decode writes a run, whose body is at the front of the stream's data, to the
// front of dst.
func (r *integerRuns[T]) decode(dst []T, h *runHeader) error {
	body, wide := r.in.data, r.wide[:h.count]
	switch h.form {
	case sequenceRun:
		for i := range wide {
			wide[i] = h.base + int64(i)*h.step
		}
	case varintRun:
		for i := range wide {
			value, size := varint(body[h.bodySize:], r.signed)
			if size <= 0 {
				return errBadRun
			}
			wide[i], h.bodySize = value, h.bodySize+size
		}
	case directRun:
		if h.width <= 8*mem.SizeOf[T]() {
			unpack(dst, h.count, body, h.width, r.signed)
			return nil
		}
		unpack(r.wide[:], h.count, body, h.width, r.signed)
	case patchedRun:
		unpack(r.wide[:], h.count, body, h.width, false)
		if err := h.patch(wide, body[packedSize(h.count, h.width):]); err != nil {
			return err
		}
		return narrow(dst, wide, h.base)
	case deltaRun:
		unpack(r.wide[2:], h.count-2, body, h.width, false)
		h.accumulate(wide)
	}
	return narrow(dst, wide, 0)
}

// unpack decodes n values, and a few more if that spares the kernel a tail.
func unpack[T integer](dst []T, n int, src []byte, width int, zigzag bool) {
	if whole := (n + 7) &^ 7; whole <= len(dst) && whole/8*width <= len(src) {
		n = whole
	}
	kernel.UnpackBigEndian(dst[:n], src, width, zigzag)
}

// narrow sets dst[i] to base + src[i].
func narrow[T integer](dst []T, src []int64, base int64) error {
	dst = dst[:len(src)]
	var lost int64
	for i, value := range src {
		value += base
		dst[i] = T(value)
		lost |= value ^ int64(T(value))
	}
	if lost != 0 {
		return errOverflow
	}
	return nil
}
