// Package parquet decodes Parquet files for package scan.
//
// A file is row groups, a group has a chunk for each leaf of the schema, and a
// chunk is pages. A page is read and decompressed only once a row of it is asked
// for. Dictionary pages become a [vector.Dictionary] that the rows' codes refer
// to, and plain values are viewed where they lie in the page.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/memory"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/columnar"
)

// Format reads Parquet.
var Format = scan.Format{Name: "Parquet", GroupName: "row group", Recognize: recognize, Open: open}

// Limits on what a file may claim, far above what writers produce.
const (
	maxFooterSize = 256 << 20
	maxHeaderSize = 16 << 20
	maxPageSize   = 1 << 30 // compressed, decompressed or decoded
	maxDepth      = 100     // of nested columns
	maxFileRows   = 1 << 40
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8 // the footer's length and the magic

	// usualPageRows is where most writers end a page. Decoding can begin at any
	// page, so it serves as the stride of a group.
	usualPageRows = 20_000
)

var errEncrypted = errors.New("encrypted Parquet is not supported")

func recognize(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(encryptedMagic))
}

type file struct {
	reader  io.ReaderAt
	dataEnd int64 // where the footer starts
	footer  footer
	columns []*node // the top-level ones, then the members of structs
	schema  *arrow.Schema
	groups  []scan.Group

	locations sync.Map   // the pageLocations of each *columnChunk whose index has been read
	counting  sync.Mutex // guards each chunk's counted pages
}

func open(r io.ReaderAt, size int64, options scan.FileOptions) (scan.File, error) {
	f := &file{reader: r}
	if err := f.readFooter(size, options.Memory); err != nil {
		return nil, err
	}
	tree := schemaReader{elements: f.footer.Schema, times: timeRulesOf(&f.footer, options.Timestamps)}
	tree.foreign = foreignRulesOf(&f.footer, options)
	root, err := tree.read(new(node), 0)
	if err != nil {
		return nil, fmt.Errorf("the schema is damaged: %w", err)
	}
	f.addRangeIndex(root)
	f.columns, f.schema = columnsOf(root), arrow.NewSchema(root.fields(), nil)
	if err := f.listGroups(tree.leaves); err != nil {
		return nil, err
	}
	return f, nil
}

// listGroups checks the counts of rows, since count(*) reads nothing else.
func (f *file) listGroups(leaves int) error {
	var total int64
	for i, group := range f.footer.RowGroups {
		if group.Rows < 0 || len(group.Chunks) != leaves {
			return fmt.Errorf("the footer is damaged: row group %d has %d rows and %d of %d columns",
				i, group.Rows, len(group.Chunks), leaves)
		}
		if group.Rows > maxFileRows-total {
			return fmt.Errorf("the footer claims more than the limit of %d rows", int64(maxFileRows))
		}
		if leaves > 0 && !slices.ContainsFunc(f.columns, group.agreesWith) {
			return fmt.Errorf("the footer is damaged: no column of row group %d has its %d rows", i, group.Rows)
		}
		total += group.Rows
		f.groups = append(f.groups, scan.Group{Rows: group.Rows, Stride: usualPageRows})
	}
	return nil
}

// agreesWith reports whether a column has values to match the group's rows.
func (g *rowGroup) agreesWith(n *node) bool {
	if n.leaf == nil {
		return slices.ContainsFunc(n.children, g.agreesWith)
	}
	values := g.Chunks[n.leaf.index].Meta.Values
	return values == g.Rows || values > g.Rows && n.lists > 0
}

func (f *file) readFooter(size int64, limit int64) error {
	var trailer [trailerSize]byte
	if size < int64(len(magic)+trailerSize) {
		return scan.ErrTruncated
	}
	if err := scan.ReadAt(f.reader, trailer[:], size-trailerSize); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	f.dataEnd = size - trailerSize - length
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return errEncrypted
	case string(trailer[4:]) != magic:
		return fmt.Errorf("%w: it starts as Parquet but has no footer", scan.ErrTruncated)
	case f.dataEnd < int64(len(magic)):
		return fmt.Errorf("the footer is damaged: it claims %d of the file's %d bytes", length, size)
	case length > maxFooterSize:
		return fmt.Errorf("the footer has %d bytes, and the limit is %d", length, maxFooterSize)
	}
	const parsedSize = 3 // for each byte
	if err := memory.Check(limit, "the footer", parsedSize*length); err != nil {
		return err
	}
	data := make([]byte, length)
	if err := scan.ReadAt(f.reader, data, f.dataEnd); err != nil {
		return err
	}
	r := newThriftReader(data)
	f.footer.read(&r)
	if r.err != nil {
		return fmt.Errorf("the footer is damaged: %w", r.err)
	}
	return nil
}

func (f *file) Schema() *arrow.Schema { return f.schema }

func (f *file) Groups() []scan.Group { return f.groups }

func (f *file) Member(column, field int) int { return f.columns[column].children[field].number }

func (f *file) Narrowed(column, field int) int { return f.columns[column].narrowed[field].number }

func (f *file) OpenColumn(group, index int, used scan.Column) (scan.Column, error) {
	node := f.columns[index]
	if err := columnar.CheckReadable(node.field.Type); err != nil {
		return nil, err
	}
	if index := node.index; index != nil {
		return &rangeColumn{first: index.Start + f.rowsBefore(group)*index.Step, step: index.Step}, nil
	}
	if node.leaf == nil {
		return f.openNested(group, node, used)
	}
	chunk := &f.footer.RowGroups[group].Chunks[node.leaf.index]
	if rows := f.groups[group].Rows; chunk.Meta.Values != rows && !chunk.Encrypted {
		return nil, fmt.Errorf("the footer is damaged: it counts %d values for %d rows", chunk.Meta.Values, rows)
	}
	c, ok := used.(*column)
	if !ok {
		c = new(column)
	}
	return c, c.reset(f, node, chunk)
}
