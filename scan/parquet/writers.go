package parquet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/parquet-go/parquet-go/format"
)

// These are the known faults in writers' statistics.

// overstatesExactness reports whether bounds that are marked exact may not occur. DuckDB 1
// takes those of an enum, which it stores like any text, from all the values of the type.
func (f *file) overstatesExactness(l *leaf) bool {
	return l.physical == format.ByteArray && strings.HasPrefix(f.footer.CreatedBy, "DuckDB version v1.")
}

func (f *file) isByPolars() bool { return strings.HasPrefix(f.footer.CreatedBy, "Polars") }

// mergesPagesWrongly reports whether only the bounds of single pages are right. For
// a chunk's, Polars leaves out pages that have a NaN, and orders decimals as bytes.
func (f *file) mergesPagesWrongly(l *leaf) bool {
	isByteDecimal := l.logical.ID() == arrow.DECIMAL128 && !l.hasSignedOrder()
	return f.isByPolars() && (arrow.IsFloating(l.logical.ID()) || isByteDecimal)
}

// misordersValues reports whether no bounds of a column hold. With AVX-512, parquet-go compares
// values of 16 bytes without their tenth.
func (f *file) misordersValues(l *leaf) bool {
	return l.width == 16 && strings.Contains(f.footer.CreatedBy, "/parquet-go")
}

// isByArrowBefore reports whether the writer is Arrow's in C++, which is also pyarrow's, and
// older than a version of 4 or more.
func (f *file) isByArrowBefore(major int) bool {
	version, ok := strings.CutPrefix(f.footer.CreatedBy, "parquet-cpp-arrow version ")
	if !ok {
		return strings.HasPrefix(f.footer.CreatedBy, "parquet-cpp version") // its name before 4
	}
	version, _, _ = strings.Cut(version, ".")
	own, err := strconv.Atoi(version)
	return err == nil && own < major
}

// overlooksRows reports whether no statistics of a column hold. Given a chunk's text as
// dictionary arrays, Arrow before 11 looked only at the first, and before 6 counted no NULLs.
func (f *file) overlooksRows(l *leaf) bool {
	return l.physical == format.ByteArray && f.isByArrowBefore(11)
}

// misplacesRows reports whether the statistics of a chunk's pages may be of other rows. Arrow
// before 12, and Arrow for Go, count all of a dictionary array towards the page where it starts.
func (f *file) misplacesRows(l *leaf, chunk *chunkMeta) bool {
	return l.physical == format.ByteArray && f.isByArrowBefore(12) ||
		chunk.DictionaryOffset > 0 && strings.HasPrefix(f.footer.CreatedBy, "parquet-go version")
}

// hasTestedHeaders reports whether the writer's statistics in page headers have been checked
// against its values. Few readers use those, so a writer's faults there go unreported.
func (f *file) hasTestedHeaders() bool {
	return slices.ContainsFunc([]string{"parquet-cpp", "Polars", "parquet-go version", "github.com/parquet-go/"},
		func(name string) bool { return strings.HasPrefix(f.footer.CreatedBy, name) })
}
