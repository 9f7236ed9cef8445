package csv

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// checkCodes notes how a column's fractions are written, and refuses it once it has had both 4.1 and 4.10.
func (c *chunk) checkCodes(column *column, texts *vector.Vector) error {
	spellings := c.sequence.book.Of(column.name)
	if spellings == nil {
		return nil
	}
	c.numerals = mem.Resize(c.numerals, texts.Len)
	kernel.Numerals(c.numerals, c.left, texts.Data, texts.Starts, texts.Ends)
	for row, scale := range c.left {
		if scale == kernel.NoNumeral {
			c.numerals[row], c.left[row] = column.numeral(&c.scratch, texts.Bytes(row))
		}
	}
	if clash := spellings.Add(c.numerals, c.left); clash != nil {
		return fmt.Errorf("%s could be two codes or one number; pass %s or %s",
			*clash, textfile.Declaration(column.name, "text"), textfile.Declaration(column.name, "double"))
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
	spellings := new(guess.Spellings)
	for i := 0; i < len(s.rows) && c.mayBeCodes && !t.Alone; i++ {
		if value, scale := c.numeral(new([]byte), s.trimmed(s.rows[i], t.field)); spellings.Add([]int64{value}, []uint8{scale}) != nil {
			*c = column{name: c.name, dataType: arrow.BinaryTypes.String}
		}
	}
}
