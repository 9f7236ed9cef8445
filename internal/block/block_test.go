package block_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var types = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int16, arrow.BinaryTypes.String, arrow.ListOf(arrow.PrimitiveTypes.Int8),
}

func sample() *vector.Batch {
	batch := &vector.Batch{Len: 3}
	for i, values := range []string{`[true, null, false]`, `[0, 0, 0]`, `["", null, "nine bytes"]`, `[[1], [], [2, 3]]`} {
		a, _, err := array.FromJSON(memory.DefaultAllocator, types[i], strings.NewReader(values))
		batch.Columns = append(batch.Columns, must(vector.FromArrow(must(a, err))))
	}
	return batch
}

func show(batch *vector.Batch) (text string) {
	for _, v := range batch.Columns {
		for row := range min(batch.Len, 100) {
			text += fmt.Sprint(v.Scalar(row), " ")
		}
	}
	return text
}

func framed() []byte {
	return must(block.AppendFrame(nil, func(dst []byte) ([]byte, error) { return new(block.Encoder).Append(dst, sample()) }))
}

// Users store frames, so these bytes must open in every later release.
const version1 = "" +
	"02706089d7741c1e736c6301f800000003000000000000000300000000000000080000000000000005000000000000000800000000000000" +
	"0100000000000000000000000000000003000000000000000000000000000000faffffffffffffff00000000000000000300000000000000" +
	"080000000000000005000000000000000a000000000000006e696e6520627974657300000000000010000000000000000000000000000000" +
	"000000000a000000030000000000000000000000000000000000000000000000100000000000000000000000010000000100000003000000" +
	"03000000000000000000000000000000030000000000000001020300000000000000000000000000"

func TestVersion1Opens(t *testing.T) {
	r := bytes.NewReader(must(hex.DecodeString(version1 + version1)))
	var memory []byte
	for range 2 {
		if got := show(must(new(block.Decoder).Decode(must(block.ReadFrame(r, &memory)), types))); got != show(sample()) {
			t.Errorf("got %s, want %s", got, show(sample()))
		}
	}
	if _, err := block.ReadFrame(r, &memory); !errors.Is(err, io.EOF) {
		t.Errorf("got %v at the end, want EOF", err)
	}
}

func TestEveryChangeToAFrameIsNoticed(t *testing.T) {
	frame := framed()
	for i := range frame {
		changed, want := slices.Clone(frame), block.ErrDamaged
		changed[i] ^= 0x40
		if i == 11 {
			want = block.ErrLaterVersion
		}
		if _, err := block.ReadFrame(bytes.NewReader(changed), new([]byte)); !errors.Is(err, want) {
			t.Errorf("byte %d: got %v, want %v", i, err, want)
		}
		if _, err := block.ReadFrame(bytes.NewReader(frame[:i]), new([]byte)); i > 0 && !errors.Is(err, block.ErrDamaged) {
			t.Errorf("cut at %d: got %v, want ErrDamaged", i, err)
		}
	}
}

// FuzzDecode checks that whatever decodes can be read, and encodes to the same rows.
func FuzzDecode(f *testing.F) {
	f.Add(must(new(block.Encoder).Append(nil, sample())))
	f.Fuzz(func(t *testing.T, data []byte) {
		batch, err := new(block.Decoder).Decode(slices.Clone(data), types)
		if err != nil {
			return
		}
		if again := must(new(block.Decoder).Decode(must(new(block.Encoder).Append(nil, batch)), types)); show(again) != show(batch) {
			t.Errorf("got %s, want %s", show(again), show(batch))
		}
	})
}
