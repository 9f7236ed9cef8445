package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// maxEntries bounds the entries of a page whose levels take a byte each, and those
// of a leaf in a batch.
const maxEntries = 1 << 27

var errTooManyEntries = fmt.Errorf("it has more than the limit of %d values in a page or a batch", maxEntries)

// levels has a byte of each kind for each entry: see node.
type levels struct{ repetition, definition []uint8 }

// decode takes the levels of a version 2 page and the content of any, and returns
// the values that follow the levels.
func (l *levels) decode(n *node, p *page, stored, content []byte) (values []byte, err error) {
	if p.values > maxEntries {
		return nil, errTooManyEntries
	}
	l.repetition, l.definition = resizeLevels(l.repetition, p.values), resizeLevels(l.definition, p.values)
	if p.kind == format.DataPageV2 {
		if err := readRuns(l.repetition, stored[:p.repetitionSize], n.lists); err != nil {
			return nil, err
		}
		return content, readRuns(l.definition, stored[p.repetitionSize:], n.defined)
	}
	if content, err = cutLevels(l.repetition, content, p.repetitionEncoding, n.lists); err != nil {
		return nil, err
	}
	return cutLevels(l.definition, content, p.levelEncoding, n.defined)
}

// resizeLevels leaves room to write whole words.
func resizeLevels(s []uint8, n int) []uint8 { return mem.Resize(s, n+16)[:n] }

// cutLevels fills dst from the front of a version 1 page, and returns the rest.
func cutLevels(dst, content []byte, encoding format.Encoding, greatest uint8) (rest []byte, err error) {
	switch {
	case greatest == 0:
		clear(dst)
		return content, nil
	case encoding == format.RLE:
		if content, rest, err = cutSized(content); err != nil {
			return nil, err
		}
		return rest, readRuns(dst, content, greatest)
	case encoding != format.BitPacked:
		return nil, fmt.Errorf("encoding %d is not supported for levels", encoding)
	}
	width := bits.Len8(greatest)
	size := (len(dst)*width + 7) / 8
	if size > len(content) {
		return nil, errShort
	}
	for i := range dst { // long obsolete: the first level is in the top bits
		word := bits.ReverseBytes64(kernel.LoadWord(content, i*width/8))
		dst[i] = uint8(word << (i * width % 8) >> (64 - width))
	}
	return content[size:], checkLevels(dst, greatest)
}

// readRuns is hybrid.read for bytes. The runs of levels are short, so it writes
// words where that calls kernels.
func readRuns(dst, data []byte, greatest uint8) error {
	if greatest == 0 {
		clear(dst)
		return nil
	}
	width := uint(bits.Len8(greatest))
	runs, room := hybrid{data: data, width: int(width)}, dst[:cap(dst)]
	for at := 0; at < len(dst); {
		count, bit, err := runs.run(len(dst) - at)
		switch {
		case err != nil:
			return err
		case runs.repeated && count > 256:
			kernel.Fill(dst[at:at+count], uint8(runs.value))
		case runs.repeated:
			word := uint64(runs.value) * 0x0101010101010101
			for to := at; to < at+count; to += 16 {
				binary.LittleEndian.PutUint64(room[to:], word)
				binary.LittleEndian.PutUint64(room[to+8:], word)
			}
		case width == 1:
			for i, packed := range data[bit/8:][:(count+7)/8] {
				binary.LittleEndian.PutUint64(room[at+8*i:], spreadBytes[packed])
			}
		default:
			for from, to := bit/8, at; to < at+count; from, to = from+int(width), to+8 {
				binary.LittleEndian.PutUint64(room[to:], spreadBits(kernel.LoadWord(data, from), width))
			}
		}
		at += count
	}
	return checkLevels(dst, greatest)
}

// spreadBits gives each of eight packed values a byte, by halves.
func spreadBits(word uint64, width uint) uint64 {
	width &= 7
	four, two, one := uint64(1)<<(4*width)-1, (uint64(1)<<(2*width)-1)*0x100000001, (uint64(1)<<width-1)*0x1000100010001
	word = word&four | word>>(4*width)&four<<32
	word = word&two | word>>(2*width)&two<<16
	return word&one | word>>width&one<<8
}

// spreadBytes has spreadBits for values of one bit, as the repetition levels of a plain list are.
var spreadBytes = func() (words [256]uint64) {
	for packed := range words {
		words[packed] = spreadBits(uint64(packed), 1)
	}
	return words
}()

func checkLevels(all []uint8, limit uint8) error {
	if _, greatest := kernel.MinMax(all); greatest > limit {
		return fmt.Errorf("it has a level of %d, and its column allows %d", greatest, limit)
	}
	return nil
}

// between marks the levels from least to greatest, in the memory of dst.
func between(dst vector.Bitmap, all []uint8, least, greatest uint8) vector.Bitmap {
	dst = dst.Resize(len(all))
	kernel.InRange(dst, all, least, greatest)
	return dst
}

func atLeast(dst vector.Bitmap, all []uint8, least uint8) vector.Bitmap {
	return between(dst, all, least, math.MaxUint8)
}

// appendPicked appends the picked ones of some levels.
func appendPicked(dst, src []uint8, picked *vector.Selection) []uint8 {
	if picked == nil {
		return append(dst, src...)
	}
	dst = mem.Extend(dst, picked.Count)
	batches.Pick(dst[len(dst)-picked.Count:], src, picked)
	return dst
}
