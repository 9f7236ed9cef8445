package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/decimal"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

func (c *chunk) Read(index int, picked *vector.Selection) (*vector.Vector, error) {
	firsts, buffer := c.batch, &c.buffers[index]
	var column *column
	var twin *twinColumn
	if index < len(c.columns) {
		column = &c.columns[index]
	} else {
		twin = c.twins[index-len(c.columns)]
		column, index = &twin.column, twin.field
	}
	if picked != nil {
		c.picked = mem.Resize(c.picked, picked.Count)
		batches.Pick(c.picked, firsts, picked)
		firsts = c.picked
	}
	var v *vector.Vector
	var done int // the rows before the first that is wrong
	switch column.dataType.ID() {
	case arrow.STRING:
		v = c.strings(buffer, column.dataType, firsts, index)
		done = c.checkUTF8(v)
		if twin != nil {
			done = min(done, c.respell(twin, buffer, v))
		}
	case arrow.BINARY:
		v = c.strings(buffer, column.dataType, firsts, index)
		if twin != nil {
			done = c.respell(twin, buffer, v)
		} else if done = v.Len; !c.dialect.isDump { // where MySQL writes bytes as they are
			done = c.decodeBinary(v)
		}
	default:
		texts := c.fields(&c.texts, arrow.BinaryTypes.String, firsts, index)
		if c.hasQuotes || len(c.nulls) > 0 {
			for row, start := range texts.Starts {
				if first := c.data[start]; first == c.dialect.Quote || first == ' ' || len(c.nulls) > 0 {
					texts.Starts[row], texts.Ends[row], _ = c.value(c.data, start, texts.Ends[row])
				}
			}
		}
		v = buffer.Flat(column.dataType, texts.Len)
		done = c.convert(column, texts, buffer, v)
		if column.mayBeCodes {
			if err := c.checkCodes(column, texts); err != nil {
				return nil, err
			}
		}
	}
	if done < len(firsts) {
		field := int(firsts[done]) + index
		start, end, _ := c.value(c.Rows, uint32(c.grid.start(field)), c.grid.ends[field+1])
		misfit := column.misfit
		if twin != nil {
			misfit = twin.misfit
		}
		return nil, c.markBad(firsts[done], c.faultAt(int(start), index, misfit(c.Rows[start:end])))
	}
	if column.isUnseen {
		return v, c.checkUnseen(v, index)
	}
	return v, nil
}

// fields returns a column of some rows as it is written.
func (c *chunk) fields(buffer *vector.Buffer, t arrow.DataType, firsts []uint32, index int) *vector.Vector {
	v := buffer.Spans(t, len(firsts), c.data)
	starts, ends, bounds := v.Starts[:len(firsts)], v.Ends[:len(firsts)], c.grid.ends[index:]
	for row, first := range firsts {
		ends[row], starts[row] = bounds[first+1], bounds[first]+1
	}
	if index == 0 {
		for row, start := range starts {
			if start < ends[row] && c.data[start] == '\n' { // of a CRLF
				starts[row]++
			}
		}
	} else if tail := uint32(len(c.dialect.tail)); tail > 0 {
		for row := range starts {
			starts[row] += tail
		}
	}
	return v
}

func (c *chunk) strings(buffer *vector.Buffer, t arrow.DataType, firsts []uint32, index int) *vector.Vector {
	v := c.fields(buffer, t, firsts, index)
	plain := !c.hasQuotes && !c.padded && len(c.nulls) == 0
	for row, start := range v.Starts {
		end, isQuoted := v.Ends[row], false
		if !plain {
			start, end, isQuoted = c.value(c.data, start, end)
			if isQuoted && c.dialect.isEscaped(c.data[start:end]) {
				inside := c.data[start:end]
				start, c.data = uint32(len(c.data)), c.dialect.unescape(c.data, inside)
				end = uint32(len(c.data))
			}
			v.Starts[row], v.Ends[row] = start, end
		}
		if start == end && !isQuoted {
			textfile.SetNull(buffer, v, row)
		}
	}
	v.Data = c.data
	return v
}

func (c *chunk) checkUTF8(v *vector.Vector) (done int) {
	if !c.isChecked {
		c.isChecked, c.isUTF8 = true, utf8.Valid(c.Rows)
	}
	if c.isUTF8 {
		return v.Len
	}
	for done < v.Len && utf8.Valid(v.Bytes(done)) {
		done++
	}
	return done
}

func (c *chunk) decodeBinary(v *vector.Vector) (done int) {
	for row := range v.Len {
		start := len(c.data)
		var ok bool
		if c.data, ok = parse.Binary(c.data, v.Bytes(row)); !ok {
			return row
		}
		v.Starts[row], v.Ends[row] = uint32(start), uint32(len(c.data))
	}
	v.Data = c.data
	return v.Len
}

// convert fills v with the values of texts.
func (c *chunk) convert(column *column, texts *vector.Vector, buffer *vector.Buffer, v *vector.Vector) (done int) {
	if v.Kind == vector.Bool {
		clear(v.Data)
	}
	c.left = mem.Resize(c.left, v.Len)
	if column.readUsual != nil {
		column.readUsual(v, texts, c.left)
	}
	if column.readUsual != nil && bytes.Count(c.left, []byte{0}) == v.Len {
		return v.Len
	}
	for row, isLeft := range c.left {
		if isLeft == 0 && column.readUsual != nil {
			continue
		}
		var value decimal.Int
		var ok bool
		if text := parse.Trim(texts.Bytes(row)); len(text) == 0 {
			textfile.SetNull(buffer, v, row)
		} else if value, ok = column.read(&c.scratch, text); !ok {
			return row
		}
		textfile.Store(v, row, value)
	}
	return v.Len
}
