package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A page is what one packet has of a leaf. Its worker has sealed it, unless it has distinct.
type page struct {
	entries, nulls int
	levels         []byte
	bounds         bounds

	distinct   *vector.Vector // the values, each once
	copied     vector.Builder // which has those
	codes      []uint32       // into distinct, for each entry that is not NULL
	plainBytes int            // the most that the values take without a dictionary
	varied     *atomic.Bool   // once it is set, the workers no longer number this leaf's values

	encoding meta.Encoding
	sealed   []byte // the header, and the body compressed
	size     int    // of those before compression
}

// mostBytes bounds what the page adds to a chunk.
func (p *page) mostBytes(to *chunk) int {
	described := indexEntryBytes + 2*(min(len(p.bounds.least), maxBound)+min(len(p.bounds.greatest), maxBound))
	switch {
	case p.distinct == nil:
		return described + len(p.sealed)
	case to.takesCodes():
		return described + mostCompressed(len(p.levels)+3*len(p.codes)+32+plainBytes(p.distinct))
	default:
		return described + mostCompressed(len(p.levels)+p.plainBytes)
	}
}

func plainBytes(v *vector.Vector) int { return len(v.Data) + 4*len(v.Starts) }

// mostCompressed bounds the size of a sealed page.
func mostCompressed(body int) int { return body + body/64 + 96 }

// A pager seals pages, in memory that it reuses.
type pager struct {
	compress         codec.Compressor
	mayDelta         bool // only with zstd, whose readers are recent enough
	body, compressed []byte
	header           bytes.Buffer
	dictionary       []byte // a sealed page
	codes, added     []uint32
	lengths          []int64
	expanded         vector.Buffer
}

// sealPlain seals a page without a dictionary.
func (w *pager) sealPlain(p *page, v *vector.Vector, physical meta.Type) {
	w.body = append(w.body[:0], p.levels...)
	switch mayDelta := w.mayDelta && v.Len >= blockValues; {
	case mayDelta && physical == meta.Int64 && isDense(mem.Cast[int64](v.Data)):
		w.body = appendDeltas(w.body, mem.Cast[int64](v.Data))
		w.sealData(p, w.body, meta.DeltaBinaryPacked)
	case mayDelta && physical == meta.ByteArray: // text without lengths in it compresses a quarter faster
		w.appendLengthsFirst(v)
		w.sealData(p, w.body, meta.DeltaLengthByteArray)
	default:
		w.body = appendPlain(w.body, v, physical)
		w.sealData(p, w.body, meta.Plain)
	}
}

// appendLengthsFirst adds strings to the body in the encoding DELTA_LENGTH_BYTE_ARRAY.
func (w *pager) appendLengthsFirst(v *vector.Vector) {
	w.lengths = mem.Resize(w.lengths, v.Len)
	for row, start := range v.Starts {
		w.lengths[row] = int64(v.Ends[row] - start)
	}
	_, size := kernel.Sum(w.lengths)
	w.body = appendDeltas(w.body, w.lengths)
	if slices.Equal(v.Starts[1:], v.Ends[:v.Len-1]) {
		w.body = append(w.body, v.Data[v.Starts[0]:][:size]...)
		return
	}
	w.body = mem.Extend(w.body, int(size))
	kernel.Concatenate(w.body[len(w.body)-int(size):], v.Data, v.Starts, v.Ends)
}

func (w *pager) sealCoded(p *page, width int) {
	w.body = appendRun(append(append(w.body[:0], p.levels...), byte(width)), p.codes, width)
	w.sealData(p, w.body, meta.RLEDictionary)
}

func (w *pager) sealData(p *page, body []byte, encoding meta.Encoding) {
	header := meta.DataPageHeader{
		NumValues: int32(p.entries), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: int64(p.nulls)},
	}
	p.encoding = encoding
	p.sealed, p.size = w.seal(p.sealed[:0], body, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)})
}

// seal appends a page to dst, and also returns its size before compression.
func (w *pager) seal(dst, body []byte, header meta.PageHeader) (_ []byte, size int) {
	w.compressed = w.compress(w.compressed[:0], body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(w.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(w.compressed))
	w.header.Reset()
	_ = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&w.header)).Encode(&header) // a buffer never fails
	return append(append(dst, w.header.Bytes()...), w.compressed...), w.header.Len() + len(body)
}

// appendRun appends values as one run of the hybrid encoding, repeated or packed.
func appendRun(dst []byte, values []uint32, width int) []byte {
	if least, greatest := kernel.MinMax(values); least == greatest {
		dst = binary.AppendUvarint(dst, uint64(len(values))<<1)
		return binary.LittleEndian.AppendUint32(dst, least)[:len(dst)+(width+7)/8]
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	start := len(dst)
	dst = mem.ExtendTo(dst, start+groups*width+bitpack.PaddingInt32)
	bitpack.Pack(dst[start:], values, uint(width))
	return dst[:start+groups*width]
}
