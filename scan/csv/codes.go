package csv

import (
	"fmt"

	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/internal/parse"
	"github.com/sluice/sluice/vector"
)

// checkSpellings refuses a column in which this or any other chunk has both 4.1 and 4.10.
func (c *chunk) checkSpellings(column *column, texts *vector.Vector) error {
	c.left, c.numerals = mem.Resize(c.left, texts.Len), mem.Resize(c.numerals, texts.Len)
	kernel.Numerals(c.numerals, c.left, texts.Data, texts.Starts, texts.Ends)
	for row, scale := range c.left {
		if scale == kernel.NoNumeral {
			plain, _ := plainNumber(&c.scratch, parse.Trim(texts.Bytes(row)), column.mark)
			c.numerals[row], c.left[row] = kernel.Numeral(plain)
		}
	}
	spellings := c.sequence.book.Of(column.name)
	if spellings.Add(c.numerals, c.left); spellings.Clash() != "" {
		return fmt.Errorf("%s could be two codes or one number; pass %s or %s",
			spellings.Clash(), declaration(column.name, "text"), declaration(column.name, "double"))
	}
	return nil
}
