package parquet

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A page is what a page header of any version says.
type page struct {
	kind         format.PageType
	offset       int64 // of the body
	stored, size int   // bytes of the body in the file, and decompressed
	checksum     uint32
	values       int // NULLs included
	encoding     format.Encoding
	rows         int // version 2 only
	// Of the definition and the repetition levels, in version 1 only.
	levelEncoding, repetitionEncoding format.Encoding
	// In version 2, levels precede the values and are never compressed.
	repetitionSize, definitionSize int
	compressed                     bool

	header       int64 // its offset
	statisticsAt int   // within the header, or 0 if it has none

	isVerified bool // see [column.Verify]
}

// detailFields say which field of a header has the details of each kind of page.
var detailFields = map[format.PageType]int{format.DataPage: 5, format.DictionaryPage: 7, format.DataPageV2: 8}

func (p *page) read(r *thriftReader) {
	*p = page{compressed: true}
	r.fields(func(number int) {
		switch number {
		case 1:
			p.kind = format.PageType(r.int32())
		case 2:
			p.size = int(r.int32())
		case 3:
			p.stored = int(r.int32())
		case 4:
			p.checksum = uint32(r.int32())
		case detailFields[p.kind]:
			p.readDetails(r)
		}
	}, 1, 2, 3)
}

func (p *page) readDetails(r *thriftReader) {
	switch p.kind {
	case format.DictionaryPage:
		p.encoding = format.Plain
		r.fields(func(number int) {
			if number == 1 {
				p.values = int(r.int32())
			}
		}, 1)
	case format.DataPage:
		r.fields(func(number int) { p.readFirstVersion(r, number) }, 1, 2, 3, 4)
	case format.DataPageV2:
		r.fields(func(number int) { p.readSecondVersion(r, number) }, 1, 3, 4, 5, 6)
	}
}

func (p *page) readFirstVersion(r *thriftReader, number int) {
	switch number {
	case 1:
		p.values = int(r.int32())
	case 2:
		p.encoding = format.Encoding(r.int32())
	case 3:
		p.levelEncoding = format.Encoding(r.int32())
	case 4:
		p.repetitionEncoding = format.Encoding(r.int32())
	case 5:
		p.noteStatistics(r)
	}
}

func (p *page) readSecondVersion(r *thriftReader, number int) {
	switch number {
	case 1:
		p.values = int(r.int32())
	case 3:
		p.rows = int(r.int32())
	case 4:
		p.encoding = format.Encoding(r.int32())
	case 5:
		p.definitionSize = int(r.int32())
	case 6:
		p.repetitionSize = int(r.int32())
	case 7:
		p.compressed = r.kind != thrift.FALSE
	case 8:
		p.noteStatistics(r)
	}
}

func (p *page) noteStatistics(r *thriftReader) {
	if r.kind == thrift.STRUCT {
		p.statisticsAt = r.at
	}
}
