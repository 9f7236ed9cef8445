package orc

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/internal/batches"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/wording"
	"github.com/sluice/sluice/vector"
)

// maxDecimalSize is the bytes of a varint of 128 bits.
const maxDecimalSize = 19

// undeclaredScale is that of a column of Hive 0.11 or 0.12, whose values each have their own.
const undeclaredScale = 18

// takeDeclaredScales gives the columns that have no scale a user's.
func (f *file) takeDeclaredScales(declared *arrow.Schema) {
	if declared == nil {
		return
	}
	fields := f.schema.Fields()
	for place, given := range declared.Fields() {
		t, ok := given.Type.(*arrow.Decimal128Type)
		if !ok {
			continue
		}
		for i, field := range fields {
			if n := f.columns[i]; n.anyScale && (strings.EqualFold(field.Name, given.Name) || field.Name == "_col"+strconv.Itoa(place)) {
				n.dataType = &arrow.Decimal128Type{Precision: vector.MaxDecimal, Scale: t.Scale}
				fields[i].Type = n.dataType
			}
		}
	}
	f.schema = arrow.NewSchema(fields, nil)
}

var errLongDecimal = errors.New("a decimal has more than 128 bits")

// decimals are a stream of zigzag varints and one of their scales. The varints
// are located by their last bytes, and only the picked ones are decoded.
type decimals struct {
	in       stream
	skipped  int // varints to drop before the next one that is read
	scales   integerRuns[int32]
	dataType *arrow.Decimal128Type
	remedy   string // for a value that does not fit

	starts, pickedStarts    vector.Bitmap // a bit for each byte
	offsets                 []uint32
	short                   []int64
	ownScales, pickedScales []int32
	out                     vector.Buffer
}

func (c *column) openDecimals(n *node) decoder {
	t := n.dataType.(*arrow.Decimal128Type)
	if c.file.decimalRuns && t.Precision <= vector.MaxShortDecimal {
		d := openIntegers[int64](c, n)
		d.runs.second = true // whatever the stripe says
		d.finish = func(v *vector.Vector) (*vector.Vector, error) { return v, checkShort(vector.Values[int64](v), t) }
		return d
	}
	d := reuse[decimals](c)
	d.dataType, d.remedy, d.skipped = t, "", 0
	if n.anyScale {
		d.remedy = wording.Of("; the file declares no scale, so give one that suits with --columns, such as decimal(38,6) or decimal(38,30)")
	}
	d.in.reset(c.source(n, dataStream))
	openRuns(c, &d.scales, n, secondaryStream, true)
	c.follow(n, d, &d.scales)
	return d
}

func (d *decimals) positionSize() int { return d.in.positionSize() }

func (d *decimals) seek(position []uint64) error {
	d.skipped = 0
	return d.in.seek(position)
}

func (d *decimals) skip(n int) error {
	d.skipped += n
	d.scales.skip(n)
	return nil
}

// locate consumes n varints. It returns their bytes, and marks where each starts.
func (d *decimals) locate(n int) ([]byte, error) {
	for {
		data := d.in.data[:min(len(d.in.data), n*maxDecimalSize)]
		d.starts = d.starts.Resize(len(data))
		found, size := kernel.FindVarints(d.starts, data, n)
		switch {
		case found == n:
			d.starts = d.starts.Resize(size)
			return d.in.take(size), nil
		case len(data) == n*maxDecimalSize:
			return nil, errLongDecimal
		}
		if err := d.in.need(len(data) + n - found); err != nil {
			return nil, err
		}
	}
}

func (d *decimals) read(n int, picked *vector.Selection) (*vector.Vector, error) {
	for ; d.skipped > 0; d.skipped -= min(d.skipped, vector.BatchRows) {
		if _, err := d.locate(min(d.skipped, vector.BatchRows)); err != nil {
			return nil, err
		}
	}
	data, err := d.locate(n)
	if err != nil {
		return nil, err
	}
	scales, err := d.readScales(n, picked)
	if err != nil {
		return nil, err
	}
	starts := d.starts
	if picked != nil {
		d.pickedStarts = d.pickedStarts.Resize(len(data))
		kernel.ExpandBits(d.pickedStarts, picked.Bits, d.starts)
		starts, n = d.pickedStarts, picked.Count
	}
	d.offsets = mem.Resize(d.offsets, n)
	kernel.Rows(d.offsets, starts)
	v := d.out.Flat(d.dataType, n)
	if v.Kind == vector.Int64 {
		return v, d.decodeShort(vector.Values[int64](v), data, scales)
	}
	return v, d.decodeLong(vector.Values[decimal128.Num](v), data, scales)
}

// readScales returns the scales of the picked values, or nil if all are the
// column's, as they usually are.
func (d *decimals) readScales(n int, picked *vector.Selection) ([]int32, error) {
	usual, err := d.scales.skipRepeats(d.dataType.Scale, n)
	if err != nil || usual == n {
		return nil, err
	}
	d.ownScales = mem.Resize(d.ownScales, n)
	kernel.Fill(d.ownScales[:usual], d.dataType.Scale)
	if err := d.scales.read(d.ownScales[usual:]); err != nil || picked == nil {
		return d.ownScales, err
	}
	d.pickedScales = mem.Resize(d.pickedScales, picked.Count)
	batches.Pick(d.pickedScales, d.ownScales, picked)
	return d.pickedScales, nil
}

func (d *decimals) decodeShort(dst []int64, data []byte, scales []int32) error {
	done := kernel.GatherVarints(dst, data, d.offsets)
	if scales != nil {
		done = scaleUp(dst[:done], scales, d.dataType.Scale)
	}
	for i := done; i < len(dst); i++ {
		value, err := d.decodeOne(data, scales, i)
		if err != nil {
			return err
		}
		dst[i] = int64(value.LowBits())
	}
	return checkShort(dst, d.dataType)
}

func (d *decimals) decodeLong(dst []decimal128.Num, data []byte, scales []int32) (err error) {
	d.short = mem.Resize(d.short, len(dst))
	done := kernel.GatherVarints(d.short, data, d.offsets)
	if scales != nil {
		done = scaleUp(d.short[:done], scales, d.dataType.Scale)
	}
	for i, value := range d.short[:done] {
		dst[i] = decimal128.New(value>>63, uint64(value))
	}
	for i := done; i < len(dst) && err == nil; i++ {
		dst[i], err = d.decodeOne(data, scales, i)
	}
	return err
}

var powersOfTen = [vector.MaxShortDecimal + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// scaleUp brings values to a scale by adding the zeros that Hive strips. It stops
// before the first that needs more than that or an int64, and returns the count.
func scaleUp(values []int64, scales []int32, scale int32) int {
	for i, value := range values {
		zeros := int64(scale) - int64(scales[i])
		if uint64(zeros) > vector.MaxShortDecimal || max(value, -value) >= powersOfTen[vector.MaxShortDecimal-zeros] {
			return i
		}
		values[i] = value * powersOfTen[zeros]
	}
	return len(values)
}

func checkShort(values []int64, t *arrow.Decimal128Type) error {
	limit := powersOfTen[t.Precision]
	if least, greatest := kernel.MinMax(values); least <= -limit || greatest >= limit {
		return fmt.Errorf("a value has too many digits for %s", t)
	}
	return nil
}

// decodeOne returns the i-th picked value, whatever its size and scale.
func (d *decimals) decodeOne(data []byte, scales []int32, i int) (decimal128.Num, error) {
	value, ok := longVarint(data[d.offsets[i]:])
	if !ok {
		return value, errLongDecimal
	}
	zeros := int64(0)
	if scales != nil && value.Sign() != 0 {
		zeros = int64(d.dataType.Scale) - int64(scales[i])
	}
	if zeros < 0 {
		var rest decimal128.Num
		if zeros < -vector.MaxDecimal {
			value, rest = rest, value
		} else {
			value, rest = value.Div(decimal128.GetScaleMultiplier(int(-zeros)))
		}
		zeros = 0
		if rest.Sign() != 0 {
			return value, fmt.Errorf("a value has %d decimal places, too many for %s%s", scales[i], d.dataType, d.remedy)
		}
	}
	digits := int64(d.dataType.Precision) - zeros
	if digits < 1 || value.HighBits() == math.MinInt64 || !value.FitsInPrecision(int32(digits)) {
		return value, fmt.Errorf("a value has too many digits for %s%s", d.dataType, d.remedy)
	}
	if zeros > 0 {
		value = value.Mul(decimal128.GetScaleMultiplier(int(zeros)))
	}
	return value, nil
}

// longVarint decodes a zigzag varint, and reports whether it fits in 128 bits.
func longVarint(data []byte) (decimal128.Num, bool) {
	var middle, top uint64
	low, more := kernel.VarintWord(kernel.LoadWord(data, 0))
	if more {
		middle, more = kernel.VarintWord(kernel.LoadWord(data, 8))
	}
	if more {
		top, more = kernel.VarintWord(kernel.LoadWord(data, 16))
	}
	low, high := low|middle<<56, middle>>8|top<<48
	sign := -(low & 1)
	return decimal128.New(int64(high>>1^sign), (low>>1|high<<63)^sign), !more && top>>16 == 0
}
