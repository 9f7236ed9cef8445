package bridge

import (
	"errors"
	"math"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// Layout describes packets of bytes in which each row is its cells, one after
// another: CSV, JSON and PostgreSQL's COPY are such. Its encoder converts a column
// at a time and each dictionary entry once, keeps to the packet's limit, and
// allocates nothing once it is warm.
type Layout struct {
	Header, Trailer string // around the rows of each packet
	Cells           []Cell // one for each column
}

// Cell describes how a column is written.
type Cell struct {
	Column         string // for errors
	Prefix, Suffix string // around each value or NULL
	Null           string
	// Raw lets strings pass that are not valid UTF-8.
	Raw bool
	// Append appends a row of a flat vector, never a NULL. Its error is the cause
	// for [NewRowError]. Several encoders may call it at once.
	Append func(dst []byte, v *vector.Vector, row int) ([]byte, error)
	// AppendAll, if not nil, is a faster way for a cell without affixes. It appends
	// every row, NULL or not, in one number of bytes; ok is false if it cannot.
	AppendAll func(dst []byte, v *vector.Vector) (_ []byte, ok bool)
}

// NewEncoder returns an encoder that fills the Data of packets.
func (l *Layout) NewEncoder() Encoder {
	return &layoutEncoder{Layout: l, columns: make([]cellColumn, len(l.Cells)), cells: make([]cells, len(l.Cells))}
}

// moveBytes is the size of the fixed move that copies a short cell. Buffers have
// that much to spare at their ends.
const moveBytes = 32

type span struct{ start, size uint32 }

// cells holds the encoded values of a column.
type cells struct {
	data  []byte
	spans []span
}

type layoutEncoder struct {
	*Layout
	columns []cellColumn
	cells   []cells // of the current batch
}

func (e *layoutEncoder) Encode(p *Packet, batch *vector.Batch) (err error) {
	size := 0
	for i, v := range batch.Columns {
		if e.cells[i], err = e.columns[i].encode(&e.Cells[i], v); err != nil {
			if bad, ok := errors.AsType[*RowError](err); ok {
				bad.Err = value.AndLater(bad.Err, batch, i, int(bad.Row-1), e.try)
			}
			return err
		}
		for _, s := range e.cells[i].spans {
			size += int(s.size)
		}
	}
	if p.Rows == 0 {
		p.Data = append(append(p.Data[:0], e.Header...), e.Trailer...)
	}
	rows := batch.Len
	for ; p.Limit > 0 && len(p.Data)+size > p.Limit && rows > 0 && p.Rows+rows > 1; rows-- {
		for _, column := range e.cells {
			size -= int(column.spans[rows-1].size)
		}
	}
	at := len(p.Data) - len(e.Trailer)
	if needed := len(p.Data) + size; p.shouldReserve(needed) {
		p.Data = mem.Extend(p.Data, max(p.Limit, needed)+moveBytes-len(p.Data))[:len(p.Data)]
	}
	p.Data = mem.Extend(p.Data, size+moveBytes)
	interleave(p.Data[at:], e.cells, rows)
	p.Data = append(p.Data[:at+size], e.Trailer...)
	p.Rows += rows
	return nil
}

func (l *Layout) try(column int, v *vector.Vector, row int) (name string, err error) {
	_, err = l.Cells[column].Append(nil, v, row)
	return l.Cells[column].Column, err
}

func interleave(dst []byte, columns []cells, rows int) {
	at := 0
	for row := range rows {
		for i := range columns {
			column := &columns[i]
			s := column.spans[row]
			from, size := int(s.start), int(s.size)
			if size <= moveBytes {
				source, target := (*[moveBytes]byte)(column.data[from:from+moveBytes]), dst[at:at+moveBytes]
				first, second := [16]byte(source[:16]), [16]byte(source[16:])
				*(*[16]byte)(target), *(*[16]byte)(target[16:]) = first, second
			} else {
				copy(dst[at:], column.data[from:from+size])
			}
			at += size
		}
	}
}

// A cellColumn is an encoder's memory for one column.
type cellColumn struct {
	text       value.TextChecker
	flattened  vector.Buffer
	rows       cells
	entries    cells
	dictionary uint64 // the ID of the one in entries
	usable     bool   // false if an entry failed, which no row may refer to
}

func (c *cellColumn) encode(cell *Cell, v *vector.Vector) (cells, error) {
	if !cell.Raw {
		if err := checkText(&c.text, cell.Column, v); err != nil {
			return cells{}, err
		}
	}
	if value.WorthEntries(v) {
		if c.dictionary != v.Dict.ID {
			c.dictionary, c.usable = v.Dict.ID, c.entries.fill(cell, &v.Dict.Values) == nil
		}
		if c.usable {
			return c.lookUp(cell, v), nil
		}
	}
	err := c.rows.fill(cell, c.flattened.Flatten(v))
	return c.rows, err
}

func (c *cellColumn) lookUp(cell *Cell, v *vector.Vector) cells {
	c.rows.spans = mem.Resize(c.rows.spans, v.Len)
	spans, entries, null := c.rows.spans, c.entries.spans, cell.nullSpan()
	for row, code := range v.Codes {
		spans[row] = entries[code]
		if v.IsNull(row) {
			spans[row] = null
		}
	}
	return cells{c.entries.data, spans}
}

// nullSpan tells where fill puts the cell that all NULLs share.
func (cell *Cell) nullSpan() span {
	return span{0, uint32(len(cell.Prefix) + len(cell.Null) + len(cell.Suffix))}
}

func (c *cells) fill(cell *Cell, v *vector.Vector) (err error) {
	c.spans = mem.Resize(c.spans, v.Len)
	data := append(append(append(c.data[:0], cell.Prefix...), cell.Null...), cell.Suffix...)
	spans, null := c.spans, cell.nullSpan()
	if cell.AppendAll != nil && cell.Prefix == "" && cell.Suffix == "" && c.fillEvenly(cell, v, data) {
		return nil
	}
	for row := range spans {
		if v.IsNull(row) {
			spans[row] = null
			continue
		}
		start := len(data)
		if data, err = cell.Append(appendShort(data, cell.Prefix), v, row); err != nil {
			return NewRowError(cell.Column, v, row, err)
		}
		data = appendShort(data, cell.Suffix)
		if len(data) > math.MaxInt32 {
			return vector.ErrTooLarge
		}
		spans[row] = span{uint32(start), uint32(len(data) - start)}
	}
	c.data = mem.Extend(data, moveBytes)
	return nil
}

func (c *cells) fillEvenly(cell *Cell, v *vector.Vector, data []byte) bool {
	spans, null := c.spans, cell.nullSpan()
	data, ok := cell.AppendAll(data, v)
	if !ok || v.Len == 0 || len(data) > math.MaxInt32 {
		return false
	}
	next := span{null.size, (uint32(len(data)) - null.size) / uint32(v.Len)}
	for row := range spans {
		spans[row] = next
		next.start += next.size
	}
	for row := 0; v.Valid != nil && row < len(spans); row++ {
		if !v.Valid.Get(row) {
			spans[row] = null
		}
	}
	c.data = mem.Extend(data, moveBytes)
	return true
}

// appendShort spares the usual affixes, of one byte or none, a call.
func appendShort(dst []byte, s string) []byte {
	switch len(s) {
	case 0:
		return dst
	case 1:
		return append(dst, s[0])
	default:
		return append(dst, s...)
	}
}
