package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A chunk is one leaf's pages in the open row group.
type chunk struct {
	place
	physical meta.Type

	pages          []byte
	entries, nulls int64
	size           int64 // of the pages before compression
	bounds         bounds
	dictionary     dictionary
	coded, plain   bool // whether there are such pages; the coded ones come first
}

func newChunk(at place, physical meta.Type) *chunk { return &chunk{place: at, physical: physical} }

func (c *chunk) reset() {
	c.dictionary.reset()
	*c = chunk{place: c.place, physical: c.physical, pages: c.pages[:0], dictionary: c.dictionary}
}

// A pager encodes pages, in memory that it reuses.
type pager struct {
	shredder         shredder
	coding           coding
	rows, levels     []uint32
	dense, converted vector.Buffer
	body, compressed []byte
	header           bytes.Buffer
}

// write adds a page to each leaf of a column.
func (p *pager) write(leaves []*chunk, column *vector.Vector) error {
	p.shredder.leaf = func(v *vector.Vector, entries []entry) error {
		c := leaves[0]
		leaves = leaves[1:]
		return p.writePage(c, v, entries)
	}
	return p.shredder.shred(column)
}

func (p *pager) writePage(c *chunk, v *vector.Vector, entries []entry) error {
	p.body = p.body[:0]
	if c.repetition > 0 {
		p.levels = mem.Resize(p.levels, len(entries))
		for i, e := range entries {
			p.levels[i] = uint32(e.repetition)
		}
		p.appendLevels(c.repetition)
	}
	p.rows, p.levels = mem.Resize(p.rows, len(entries)), mem.Resize(p.levels, len(entries))
	rows, levels, n := p.rows, p.levels[:len(entries)], 0
	for i, e := range entries {
		levels[i], rows[n] = uint32(e.definition), uint32(e.row)
		n += int(kernel.Bit(e.row != absent))
	}
	p.appendLevels(c.definition)
	if n < v.Len {
		v = p.dense.Take(v, rows[:n])
	}
	header := meta.DataPageHeader{
		NumValues: int32(len(entries)), DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
		Statistics: meta.Statistics{NullCount: int64(len(entries) - n)},
	}
	if n > 0 {
		header.Encoding = p.appendValues(c, asStored(&p.converted, v, c.physical))
	}
	c.entries, c.nulls = c.entries+int64(len(entries)), c.nulls+header.Statistics.NullCount
	var err error
	c.pages, err = p.seal(c, c.pages, p.body, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)})
	return err
}

func (p *pager) appendLevels(greatest int) {
	start := len(p.body)
	p.body = appendRun(append(p.body, 0, 0, 0, 0), p.levels, bits.Len(uint(greatest)))
	binary.LittleEndian.PutUint32(p.body[start:], uint32(len(p.body)-start-4))
}

func (p *pager) appendValues(c *chunk, v *vector.Vector) meta.Encoding {
	if !c.plain && c.dictionary.encode(&p.coding, v, c.physical, &c.bounds) {
		width := max(bits.Len(uint(len(c.dictionary.keys)-1)), 1)
		c.coded, p.body = true, appendRun(append(p.body, byte(width)), p.coding.codes, width)
		return meta.RLEDictionary
	}
	c.bounds.add(v)
	c.plain, p.body = true, appendPlain(p.body, v, c.physical)
	return meta.Plain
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

// seal appends a page to dst: its header, and its body compressed.
func (p *pager) seal(c *chunk, dst, body []byte, header meta.PageHeader) ([]byte, error) {
	p.compressed = s2.EncodeSnappy(mem.Resize(p.compressed, s2.MaxEncodedLen(len(body))), body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(p.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(p.compressed))
	p.header.Reset()
	err := thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&p.header)).Encode(&header)
	c.size += int64(p.header.Len() + len(body))
	return append(append(dst, p.header.Bytes()...), p.compressed...), err
}

// finish returns the page that goes before a chunk's others, if any, and the
// description of the chunk at that offset in the file.
func (p *pager) finish(c *chunk, offset int64) (dictionary []byte, m meta.ColumnMetaData, err error) {
	m = meta.ColumnMetaData{
		Type: c.physical, PathInSchema: c.path, Codec: meta.Snappy, NumValues: c.entries,
		Encoding: []meta.Encoding{meta.Plain, meta.RLE}, Statistics: meta.Statistics{NullCount: c.nulls},
	}
	m.Statistics.MinValue, m.Statistics.MaxValue = c.bounds.encoded()
	if m.Statistics.MaxValue != nil && c.physical != meta.Float && c.physical != meta.Double { // whose zeros get a sign
		m.Statistics.IsMinValueExact, m.Statistics.IsMaxValueExact = thrift.New(true), thrift.New(true)
	}
	if c.coded {
		header := meta.DictionaryPageHeader{NumValues: int32(len(c.dictionary.keys))}
		dictionary, err = p.seal(c, nil, c.dictionary.page,
			meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
		m.DictionaryPageOffset, m.Encoding = offset, append(m.Encoding, meta.RLEDictionary)
	}
	m.DataPageOffset = offset + int64(len(dictionary))
	m.TotalUncompressedSize, m.TotalCompressedSize = c.size, int64(len(dictionary)+len(c.pages))
	return dictionary, m, err
}
