package peers

import (
	"errors"
	"io"
	"os"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/parquet-go/parquet-go"
)

const readerBatch = 4096

// A column gives the next values of a chunk without NULLs, or none at its end. They are
// valid until the next call.
type column[T any] func() ([]T, error)

type text = arrowparquet.ByteArray

// A reader is a Parquet library's quickest documented way to the values of a column.
type reader interface {
	rowGroups() int
	int32s(group int, name string) column[int32]
	int64s(group int, name string) column[int64]
	texts(group int, name string) column[text]
	io.Closer
}

type arrowReader struct{ *file.Reader }

func openArrowGo(tb testing.TB, path string) reader {
	r, err := file.OpenParquetFile(path, false)
	must(tb, err)
	return arrowReader{r}
}

func (r arrowReader) rowGroups() int { return r.NumRowGroups() }

func (r arrowReader) int32s(group int, name string) column[int32] {
	return arrowColumn[int32](r, group, name)
}
func (r arrowReader) int64s(group int, name string) column[int64] {
	return arrowColumn[int64](r, group, name)
}
func (r arrowReader) texts(group int, name string) column[text] {
	return arrowColumn[text](r, group, name)
}

// arrowColumn reads within pages, which copies no string.
func arrowColumn[T any](r arrowReader, group int, name string) column[T] {
	type pageReader interface {
		ReadBatchInPage(size int64, values []T, definitions, repetitions []int16) (int64, int, error)
	}
	chunk, err := r.RowGroup(group).Column(r.MetaData().Schema.ColumnIndexByName(name))
	values := make([]T, readerBatch)
	return func() ([]T, error) {
		if err != nil {
			return nil, err
		} else if !chunk.HasNext() {
			return nil, errors.Join(chunk.Err(), chunk.Close())
		}
		_, n, err := chunk.(pageReader).ReadBatchInPage(readerBatch, values, nil, nil)
		return values[:n], err
	}
}

type parquetReader struct {
	*parquet.File
	io.Closer
}

func openParquetGo(tb testing.TB, path string) reader {
	source, err := os.Open(path)
	must(tb, err)
	info, err := source.Stat()
	must(tb, err)
	f, err := parquet.OpenFile(source, info.Size(),
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
	must(tb, err)
	return parquetReader{f, source}
}

func (r parquetReader) rowGroups() int { return len(r.RowGroups()) }

func (r parquetReader) int32s(group int, name string) column[int32] {
	return parquetColumn(r, group, name, func(page parquet.Page, dst []int32) []int32 {
		data := page.Data()
		return append(dst, data.Int32()...)
	})
}

func (r parquetReader) int64s(group int, name string) column[int64] {
	return parquetColumn(r, group, name, func(page parquet.Page, dst []int64) []int64 {
		data := page.Data()
		return append(dst, data.Int64()...)
	})
}

func (r parquetReader) texts(group int, name string) column[text] {
	return parquetColumn(r, group, name, func(page parquet.Page, dst []text) []text {
		data := page.Data()
		bytes, offsets := data.ByteArray()
		for i, end := range offsets[1:] {
			dst = append(dst, bytes[offsets[i]:end])
		}
		return dst
	})
}

// parquetColumn reads a page at a time. appendPlain takes one that has no dictionary, or is one.
func parquetColumn[T any](r parquetReader, group int, name string, appendPlain func(parquet.Page, []T) []T) column[T] {
	pages := r.RowGroups()[group].ColumnChunks()[r.Root().Column(name).Index()].Pages()
	var page parquet.Page
	var values, entries []T
	return func() (_ []T, err error) {
		parquet.Release(page)
		if page, err = pages.ReadPage(); errors.Is(err, io.EOF) {
			return nil, pages.Close()
		} else if err != nil {
			return nil, err
		}
		values = values[:0]
		if page.Dictionary() == nil {
			values = appendPlain(page, values)
			return values, nil
		}
		if entries == nil {
			entries = appendPlain(page.Dictionary().Page(), nil)
		}
		codes := page.Data()
		for _, code := range codes.Int32() {
			values = append(values, entries[code])
		}
		return values, nil
	}
}
