package sluice

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"iter"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/records"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/vector"
)

// Store has a store serve the paths of a scheme, such as "s3" for s3://bucket/key.
// Packages scan/s3 and scan/hdfs make stores.
func Store(scheme string, store scan.Store) Option {
	return func(s *settings) { s.SetStore(scheme, store) }
}

// FS looks up paths that have no scheme in fsys, and not on the machine's disk.
func FS(fsys fs.FS) Option { return Store("", scan.FS(fsys)) }

// ReaderAt has a query read the first size bytes of r as its one file. The path
// after FROM, which must have no scheme, then only names the file in messages.
func ReaderAt(r io.ReaderAt, size int64) Option { return Store("", scan.ReaderAt(r, size)) }

// Source lets a query say FROM name for a path, which may be a file, a folder or a glob.
func Source(name, path string) Option {
	return func(s *settings) { s.SetSource(name, query.Named{Path: path}) }
}

// SourceRecords lets a query say FROM name for some Arrow records. The first query that
// reads them copies them all into memory, beside its budget. The caller releases the reader.
func SourceRecords(name string, reader array.RecordReader) Option {
	return sourceInMemory(name, func() (array.RecordReader, error) { return reader, nil })
}

// SourceRows is [SourceRecords] for structs. Each exported field is a column, named by its
// tag, as in `sluice:"id"`, or else in snake case: UserID makes user_id. docs/tables.md lists the types.
func SourceRows[T any](name string, rows []T) Option {
	return sourceInMemory(name, func() (array.RecordReader, error) { return records.Of(rows) })
}

// SourceSeq is [SourceRows] for an iterator, such as one over a database's rows or an API's
// pages. The rows stream through the query, so they need not fit in memory. An error that
// the iterator yields fails the query.
//
// The iterator runs once for each [Query], on a goroutine of its own, so the result can be run
// once. If the query ends early, the iterator is stopped soon after.
func SourceSeq[T any](name string, rows iter.Seq2[T, error]) Option {
	return func(s *settings) {
		s.SetSource(name, query.Named{Store: sync.OnceValues(func() (scan.Store, error) { return records.Pipe(rows) })})
	}
}

// sourceInMemory makes an Arrow file of records, which is then read like any other.
func sourceInMemory(name string, open func() (array.RecordReader, error)) Option {
	store := sync.OnceValues(func() (scan.Store, error) {
		reader, err := open()
		if err != nil {
			return nil, err
		}
		var file bytes.Buffer
		_, err = bridge.Write(context.Background(), &file, bridge.ArrowFile, vector.FromReader(reader), bridge.Limits{Workers: 1})
		return scan.ReaderAt(bytes.NewReader(file.Bytes()), int64(file.Len())), err
	})
	return func(s *settings) { s.SetSource(name, query.Named{Store: store}) }
}

// Stdin sets what FROM '-' reads, in place of os.Stdin. It is read once, so the
// result can be run once.
func Stdin(r io.Reader) Option { return func(s *settings) { s.Table.Stdin = r } }

// Columns declares columns, such as [expr.ParseColumns] reads. They are those of a
// CSV file. They also name by position the columns that old Hive versions called
// _col0, _col1 and so on, and give partition keys their types.
func Columns(schema *arrow.Schema) Option { return func(s *settings) { s.File.Columns = schema } }
