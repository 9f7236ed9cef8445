package openmldb

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

var (
	errNull   = errors.New("cannot be in a column that is NOT NULL")
	errNoTime = errors.New("cannot be the time of an index")
)

// A binding says where one of the table's columns comes from.
type binding struct {
	Column
	source  int // a column of the batches, or -1
	name    string
	convert conversion
	isTime  bool               // of some index
	filler  *vector.Dictionary // the default in its stored form, for a column without a source
}

func bind(column Column, isTime bool, schema *arrow.Schema, source int) (b binding, err error) {
	b = binding{Column: column, source: source, isTime: isTime}
	switch {
	case source >= 0:
		field := schema.Field(source)
		b.name, b.convert = field.Name, conversionFor(format.TypeOf(field), column.Type)
		if b.convert == nil {
			err = value.Inconvertible(field, column.Type.String())
		}
	case column.Default != nil:
		if b.filler, err = parseDefault(*column.Default, column.Type, isTime); err != nil {
			err = fmt.Errorf("the rows must have column %q, whose default %q cannot be used", column.Name, *column.Default)
		}
	case isTime:
		err = fmt.Errorf("the rows must have column %q, which is the time of an index", column.Name)
	case column.NotNull:
		err = fmt.Errorf("the rows must have column %q, which is NOT NULL and has no default", column.Name)
	}
	return b, err
}

// parseDefault reads a default_value, which for a bool, date or timestamp is the
// integer that rows hold.
func parseDefault(text string, t Type, isTime bool) (_ *vector.Dictionary, err error) {
	var buffer vector.Buffer
	var v *vector.Vector
	switch stored := types[t].stored; {
	case t.isString():
		v = buffer.Spans(stored, 1, []byte(text))
		v.Starts[0], v.Ends[0] = 0, uint32(len(text))
	case t == Float || t == Double:
		var f float64
		v = buffer.Flat(stored, 1)
		f, err = strconv.ParseFloat(text, 8*v.Kind.Width())
		storeFloat(v, 0, f)
	default:
		var i int64
		v = buffer.Flat(stored, 1)
		if i, err = strconv.ParseInt(text, 10, 8*v.Kind.Width()); i < 0 && (isTime || t == Timestamp) {
			err = errNoTime
		}
		storeIntegers(v, []int64{i})
	}
	filler := new(vector.Dictionary)
	filler.Reset(v, math.MaxInt32)
	return filler, err
}

// A column turns one column of each batch into the values that rows hold.
type column struct {
	*binding
	// stored keeps a dictionary that is worth it. flat has the same values without.
	stored, flat *vector.Vector

	rows, entries converter
	dictionary    vector.Dictionary
	dictionaryOf  uint64 // the ID of the source's dictionary that was last converted
	converted     bool   // whether all of its entries were
	view          vector.Vector
	buffer        vector.Buffer
	flattened     vector.Buffer
}

func (c *column) load(batch *vector.Batch) error {
	switch {
	case c.source >= 0:
		if err := c.read(batch.Columns[c.source]); err != nil {
			return err
		}
	case c.filler != nil:
		c.stored = c.buffer.Constant(c.filler, batch.Len)
	default:
		c.stored = c.buffer.Nulls(types[c.Type].stored, batch.Len)
	}
	c.flat = c.flattened.Flatten(c.stored)
	if c.source < 0 {
		return nil
	}
	row, cause := c.firstRefused()
	if cause != nil {
		return bridge.NewRowError(c.name, batch.Columns[c.source], row, cause)
	}
	return nil
}

func (c *column) read(v *vector.Vector) error {
	if value.WorthEntries(v) && c.convertEntries(v.Dict) {
		c.view = vector.Vector{
			Type: c.dictionary.Values.Type, Kind: c.dictionary.Values.Kind, Len: v.Len, Valid: v.Valid,
			Dict: &c.dictionary, Codes: v.Codes,
		}
		c.stored = &c.view
		return nil
	}
	stored, bad := c.convert(&c.rows, c.buffer.Flatten(v))
	if bad >= 0 {
		return bridge.NewRowError(c.name, v, bad, misfit(c.Type))
	}
	c.view, c.stored = *stored, &c.view
	c.view.Valid = v.Valid
	return nil
}

// convertEntries fails if some entry does not fit, which no row need refer to.
func (c *column) convertEntries(d *vector.Dictionary) bool {
	if c.dictionaryOf != d.ID {
		stored, bad := c.convert(&c.entries, &d.Values)
		if bad < 0 { // the source may reuse its memory for a copy that has the same ID
			stored, _ = stored.Clone()
		}
		c.dictionaryOf, c.converted = d.ID, bad < 0 && stored != nil
		if c.converted {
			c.dictionary.Reset(stored, d.Rows)
		}
	}
	return c.converted
}

// firstRefused finds a NULL or a negative time where the table allows none.
func (c *column) firstRefused() (row int, cause error) {
	if (c.NotNull || c.isTime) && c.flat.Nulls() > 0 {
		for !c.flat.IsNull(row) {
			row++
		}
		if c.isTime {
			return row, errNoTime
		}
		return row, errNull
	}
	if c.isTime {
		times := vector.Values[int64](c.flat)
		if least, _ := kernel.MinMax(times); least < 0 {
			for times[row] >= 0 {
				row++
			}
			return row, errNoTime
		}
	}
	return 0, nil
}

func misfit(t Type) error {
	switch t {
	case Date:
		return errors.New("does not fit date, which has the years from 1900 to 9999")
	case Timestamp:
		return errors.New("does not fit timestamp, which has whole milliseconds from 1970 on")
	default:
		return fmt.Errorf("does not fit %s", t)
	}
}
