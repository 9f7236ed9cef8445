package sluice

import (
	"io"
	"io/fs"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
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

// Stdin sets what FROM '-' reads, in place of os.Stdin. It is read once, so the
// result can be run once.
func Stdin(r io.Reader) Option { return func(s *settings) { s.Table.Stdin = r } }

// Columns declares columns, such as [expr.ParseColumns] reads. They are those of a
// CSV file. They also name by position the columns that old Hive versions called
// _col0, _col1 and so on, and give partition keys their types.
func Columns(schema *arrow.Schema) Option { return func(s *settings) { s.File.Columns = schema } }
