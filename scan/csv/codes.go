package csv

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/vector"
)

// checkSpellings refuses a column in which this or any other chunk has both 4.1 and 4.10.
func (c *chunk) checkSpellings(column *column, texts *vector.Vector) error {
	c.left, c.numerals = mem.Resize(c.left, texts.Len), mem.Resize(c.numerals, texts.Len)
	kernel.Numerals(c.numerals, c.left, texts.Data, texts.Starts, texts.Ends)
	for row, scale := range c.left {
		if scale == kernel.NoNumeral {
			c.numerals[row], c.left[row] = column.numeral(&c.scratch, texts.Bytes(row))
		}
	}
	spellings := c.sequence.book.Of(column.name)
	if spellings.Add(c.numerals, c.left); spellings.Clash() != "" {
		return fmt.Errorf("%s could be two codes or one number; pass %s or %s",
			spellings.Clash(), declaration(column.name, "text"), declaration(column.name, "double"))
	}
	return nil
}

func (c *column) numeral(scratch *[]byte, text []byte) (value int64, scale uint8) {
	plain, _ := plainNumber(scratch, parse.Trim(text), c.mark)
	return kernel.Numeral(plain)
}

// settleCodes lets a table decide whether the sample's 4.1 and 4.10 are two codes or one number.
func (s *sniffer) settleCodes(t *twinColumn) {
	c := &s.columns[t.field]
	c.mayBeCodes = c.mayBeCodes && (t.Kind == twin.Text || t.Kind == twin.Dated)
	if !c.mayBeCodes || t.Alone {
		return
	}
	var scratch []byte
	spellings := new(guess.Spellings)
	for _, r := range s.rows {
		value, scale := c.numeral(&scratch, s.trimmed(r, t.field))
		spellings.Add([]int64{value}, []uint8{scale})
	}
	if spellings.Clash() != "" {
		*c = column{name: c.name, dataType: arrow.BinaryTypes.String}
	}
}
