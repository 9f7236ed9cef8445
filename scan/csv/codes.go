package csv

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/internal/twin"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/textfile"
	"github.com/sluice/sluice/vector"
)

// spellings returns nil for a column that cannot hold codes.
func (c *chunk) spellings(column *column) *guess.Spellings {
	if !column.mayBeCodes {
		return nil
	}
	return c.sequence.book.Of(column.name)
}

// readSpellings does what readUsual does, if the column has that, and notes how its fractions are written.
func (c *chunk) readSpellings(column *column, v, texts *vector.Vector) {
	spellings, numerals := c.spellings(column), vector.Values[int64](v)
	textfile.UsualIntegers(v, texts, c.left)
	spellings.Add(numerals, c.left)
	if column.readUsual != nil {
		parse.Doubles(numerals, c.left, column.digits)
	}
	if bytes.IndexByte(c.left, kernel.NoNumeral) < 0 {
		return
	}
	for row, scale := range c.left {
		if scale == kernel.NoNumeral {
			value, scale := column.numeral(&c.scratch, texts.Bytes(row))
			spellings.Add([]int64{value}, []uint8{scale})
		}
	}
}

// checkSpellings refuses a column of which the chunks so far have had both 4.1 and 4.10.
func (c *chunk) checkSpellings(column *column) error {
	if spellings := c.spellings(column); spellings == nil {
		return nil
	} else if clash := spellings.Clash(); clash != "" {
		return fmt.Errorf("%s could be two codes or one number; pass %s or %s",
			clash, textfile.Declaration(column.name, "text"), textfile.Declaration(column.name, "double"))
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
