package sluice_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// shiftingSnappy gives its first page a byte too many, which spoils all values and shows only at the end.
type shiftingSnappy struct {
	compress.Codec
	hasShifted bool
}

func (s *shiftingSnappy) Encode(dst, src []byte) ([]byte, error) {
	dst = binary.AppendUvarint(dst[:0], uint64(len(src)))
	if !s.hasShifted {
		dst, s.hasShifted = append(dst, 0, 9), true
	}
	for block := range slices.Chunk(src, 64<<10) {
		encoded := s2.EncodeSnappy(nil, block)
		_, header := binary.Uvarint(encoded)
		dst = append(dst, encoded[header:]...)
	}
	return dst, nil
}

// dropFirstChecksum zeroes the fourth number of a file's first page header, in as many bytes as it has.
func dropFirstChecksum(file []byte) {
	var number []byte
	for range 4 {
		file = file[len(number)+1:]
		_, size := binary.Uvarint(file)
		number = file[:size]
	}
	for i := range number {
		number[i] &= 0x80
	}
}

func TestDamageIsFoundInAPageThatIsReadInPart(t *testing.T) {
	rows := make([]struct{ A, B int64 }, 200_000)
	for i := range rows {
		rows[i].A, rows[i].B = int64(i), int64(i)
	}
	var file bytes.Buffer
	must(0, parquet.Write(&file, rows, parquet.Compression(&shiftingSnappy{Codec: &parquet.Snappy}), parquet.DataPageVersion(1),
		parquet.DefaultEncoding(&parquet.Plain), parquet.PageBufferSize(1<<20)))
	dropFirstChecksum(file.Bytes()[len("PAR1"):])
	expectLines(t, map[string]string{
		"SELECT A FROM 't' WHERE B = 5":                                                          "error: the Snappy data is corrupt",
		"SELECT A FROM 't' WHERE B % 199990 = 5":                                                 "error: the Snappy data is corrupt",
		"SELECT A FROM 't' WHERE B IN (5, 199995)":                                               "error: the Snappy data is corrupt",
		"SELECT A FROM 't' LIMIT 3":                                                              "error: the Snappy data is corrupt",
		"SELECT sum(A) FROM 't' WHERE B = 5":                                                     "error: the Snappy data is corrupt",
		"SELECT sum(A) FROM 't' WHERE B IN (5, 199995)":                                          "error: the Snappy data is corrupt",
		"SELECT sum(A) FROM (FROM 't' LIMIT 3)":                                                  "error: the Snappy data is corrupt",
		"SELECT A FROM 't' WHERE B < 9 ORDER BY A LIMIT 1":                                       "error: the Snappy data is corrupt",
		"SELECT rank() OVER (ORDER BY A) FROM 't' LIMIT 1":                                       "error: the Snappy data is corrupt",
		"SELECT 1 WHERE EXISTS (FROM 't' WHERE A > 5)":                                           "error: the Snappy data is corrupt",
		"SELECT y.A FROM 't' x JOIN (FROM 't' WHERE B = 5) y ON true WHERE x.B = 199995 LIMIT 1": "error: the Snappy data is corrupt",
		"SELECT A FROM 't' WHERE B = 199995":                                                     "A / 199995",
	}, textFiles(map[string]string{"t": file.String()}))
}
