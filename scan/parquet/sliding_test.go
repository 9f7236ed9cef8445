package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/scan/internal/budget"
)

// inBlocks is a Snappy that, like Google's, starts anew after some bytes.
type inBlocks struct {
	compress.Codec
	size int
}

func (c inBlocks) Encode(dst, src []byte) ([]byte, error) {
	dst = binary.AppendUvarint(dst[:0], uint64(len(src)))
	for block := range slices.Chunk(src, c.size) {
		encoded := s2.EncodeSnappy(nil, block)
		_, header := binary.Uvarint(encoded)
		dst = append(dst, encoded[header:]...)
	}
	return dst, nil
}

// onePage opens a column of one large page, and drops the checksum that the writer has given it.
func onePage(t *testing.T, data []byte, index int) *column {
	c := check(check(openBytes(data)).OpenColumn(0, index, nil)).(*column)
	c.SetMeter(lateMeter(0))
	check(c.seek(0))
	c.page.checksum = 0
	if kernel.Path() == "portable" {
		t.Skip("without assembly, pages are decompressed whole")
	}
	return c
}

func lateMeter(limit int64) *budget.Meter {
	reader := budget.Private(limit)
	reader.MayCheckLate = true
	return reader.NewMeter()
}

func writeOnePage[T any](t *testing.T, rows []T) []byte {
	return write(t, rows, pq.Compression(inBlocks{&pq.Snappy, snappyReach}), pq.DataPageVersion(1), pq.PageBufferSize(1<<26))
}

func TestSlidingPagesReadAsWrittenInLittleMemory(t *testing.T) {
	type plain struct {
		Number *int64  `parquet:"number,plain"`
		Text   *string `parquet:"text,plain"`
	}
	rows, r := samples(200_000), rand.New(rand.NewPCG(5, 6))
	written := make([]plain, len(rows))
	for i, row := range rows {
		written[i] = plain{row.Plain64, row.PlainText}
	}
	data := writeOnePage(t, written)
	for index, inSample := range []int{2, 7} {
		c := onePage(t, data, index)
		if err := readRandomly(r, c, rows, inSample); err != nil {
			t.Error(err)
		}
		if held := cap(c.rows.sliding.content); held > 2*slideBytes {
			t.Errorf("column %d: %d bytes are held of a page of %d", index, held, c.page.size)
		}
	}
}

func TestSlidingPageKeepsUnevenStringsWithinATightBatch(t *testing.T) {
	type row struct {
		Text string `parquet:"text,plain"`
	}
	rows := make([]row, 20_000)
	for i := range rows {
		rows[i].Text = fmt.Sprint(i)
		if i/40 == 300 {
			rows[i].Text += strings.Repeat("x", 50_000)
		}
	}
	c, meter := onePage(t, writeOnePage(t, rows), 0), lateMeter(1<<20)
	c.SetMeter(meter)
	for at := 0; at < len(rows); {
		v := check(c.Read(int64(at), min(check(c.Span(int64(at))), len(rows)-at), nil))
		if size := int(v.Ends[v.Len-1]); size > meter.BatchBytes() {
			t.Fatalf("the batch at row %d has %d bytes", at, size)
		}
		for i := range v.Len {
			if got := string(v.Bytes(i)); got != rows[at+i].Text {
				t.Fatalf("row %d is %.20q", at+i, got)
			}
		}
		at += v.Len
	}
}

// Whatever the elements, a sliding page gives what the whole one does, or its error.
func TestSlidingAgreesWithDecompressingWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	noise := make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var text []byte
	for len(text) < 400_000 {
		text = fmt.Appendf(text, "row %d,", r.IntN(1000))
	}
	want := slices.Concat(text, noise, noise, text)
	usual, unusual := check(inBlocks{size: snappyReach}.Encode(nil, want)), s2.EncodeSnappyBetter(nil, want)
	damaged := slices.Clone(usual)
	copy(damaged[len(damaged)-5000:], bytes.Repeat([]byte{0xff}, 100))
	for name, stored := range map[string][]byte{
		"usual": usual, "far copies and long literals": unusual,
		"cut": usual[:len(usual)-9], "too long": append(slices.Clone(usual), 0, 0), "damaged": damaged,
	} {
		pages := &pageReader{file: bytes.NewReader(stored), end: int64(len(stored)), decompress: codec.Snappy, maxRatio: 22}
		p := &page{stored: len(stored), size: len(want), compressed: true}
		_, _, wantErr := pages.body(p, new([]byte))
		var s slidingPage
		var got, some []byte
		err := s.open(pages, p)
		for err == nil && s.left() > 0 {
			n := min(1+r.IntN(100_000), s.left())
			if some, err = s.peek(n); err == nil {
				got, s.at = append(got, some[:n]...), s.at+n
			}
		}
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !bytes.Equal(got, want) {
			t.Errorf("%s: got %d bytes and %v, want %d and %v", name, len(got), err, len(want), wantErr)
		}
	}
}

func TestAVerifiedPageReadsOn(t *testing.T) {
	rows := make([]struct {
		N int64 `parquet:"n,plain"`
	}, 200_000)
	for i := range rows {
		rows[i].N = int64(i)
	}
	c := onePage(t, writeOnePage(t, rows), 0)
	for row := int64(0); row < 200_000; row += 50_000 {
		if got := check(c.Read(row, 1, nil)).Scalar(0); got != row {
			t.Errorf("row %d is %v", row, got)
		} else if err := c.Verify(); err != nil {
			t.Error(err)
		}
	}
}
