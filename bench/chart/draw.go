package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

// The layout, in pixels, and the colours.
const (
	width, margin       = 920, 16
	plotLeft, plotRight = 230, 680
	plotTop, rowHeight  = 100, 20

	winColour, lossColour, textColour, gridColour = "#1f6fb5", "#c8401a", "#24292f", "#d8dde3"
)

// A row is one line of the chart, with a dot for each case, the worst first.
type row struct {
	label string
	cases []comparison
}

// rowsOf gives a row to each group and engine, and then one to each loss.
func rowsOf(all []comparison) (groups, losses []row) {
	for _, c := range all {
		label := c.group + ", beside " + c.engine
		i := slices.IndexFunc(groups, func(r row) bool { return r.label == label })
		if i < 0 {
			i, groups = len(groups), append(groups, row{label: label})
		}
		groups[i].cases = worstFirst(append(groups[i].cases, c))
	}
	for _, c := range worstFirst(all) {
		if c.speedUp() < 1 {
			losses = append(losses, row{c.group + ", beside " + c.engine, []comparison{c}})
		}
	}
	return groups, losses
}

func summary(all []comparison) string {
	_, losses := rowsOf(all)
	median := worstFirst(all)[(len(all)-1)/2]
	return fmt.Sprintf("sluice is slower in %d of %d comparisons. The median speed-up is %s.", len(losses), len(all), factor(median.speedUp()))
}

// factor rounds down, lest a loss read as 1×.
func factor(speedUp float64) string {
	if speedUp >= 10 {
		return fmt.Sprintf("%.0f×", math.Floor(speedUp))
	}
	return fmt.Sprintf("%.2f×", math.Floor(100*speedUp)/100)
}

// A canvas has a logarithmic axis, from one power of two to another.
type canvas struct {
	bytes.Buffer
	least, most float64 // the exponents
}

func draw(all []comparison) []byte {
	groups, losses := rowsOf(all)
	ordered := worstFirst(all)
	c := canvas{
		least: min(math.Floor(math.Log2(ordered[0].speedUp())), -1),
		most:  max(math.Ceil(math.Log2(ordered[len(all)-1].speedUp())), 1),
	}
	height := plotTop + len(groups)*rowHeight + margin
	if len(losses) > 0 {
		height += (2 + len(losses)) * rowHeight
	}
	fmt.Fprintf(&c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	fmt.Fprintf(&c, `<rect width="%d" height="%d" fill="#fff"/>`+"\n", width, height)
	c.heading(margin, 26, "The other engine's time over that of sluice, with a dot for each case")
	c.text(margin, 46, "start", textColour, summary(all))
	c.text(c.x(1)-8, plotTop-28, "end", lossColour, "sluice is slower")
	c.text(c.x(1)+8, plotTop-28, "start", winColour, "sluice is faster")
	c.heading(plotRight+2*margin, plotTop-8, "The worst case")
	for power := c.least; power <= c.most; power++ {
		c.text(c.x(math.Exp2(power)), plotTop-8, "middle", textColour, tick(power))
	}
	c.plot(plotTop, groups)
	if top := plotTop + (len(groups)+2)*rowHeight; len(losses) > 0 {
		c.heading(margin, top-8, "Every loss")
		c.plot(top, losses)
	}
	c.WriteString("</svg>\n")
	return c.Bytes()
}

func tick(power float64) string {
	if power < 0 {
		return fmt.Sprint("1/", math.Exp2(-power))
	}
	return fmt.Sprint(math.Exp2(power), "×")
}

func (c *canvas) x(speedUp float64) int {
	return plotLeft + int(math.Round((math.Log2(speedUp)-c.least)/(c.most-c.least)*(plotRight-plotLeft)))
}

func (c *canvas) plot(top int, rows []row) {
	bottom := top + len(rows)*rowHeight
	fmt.Fprintf(c, `<rect x="%d" y="%d" width="%d" height="%d" fill="#fbeee9"/>`+"\n", plotLeft, top, c.x(1)-plotLeft, bottom-top)
	for power := c.least; power <= c.most; power++ {
		c.line(c.x(math.Exp2(power)), top, c.x(math.Exp2(power)), bottom, gridColour)
	}
	c.line(c.x(1), top, c.x(1), bottom, textColour)
	for i, r := range rows {
		y, worst := top+i*rowHeight+rowHeight/2, r.cases[0]
		c.text(plotLeft-margin, y+4, "end", textColour, r.label)
		c.line(plotLeft, y, plotRight, y, gridColour)
		for _, one := range r.cases {
			fmt.Fprintf(c, `<circle cx="%d" cy="%d" r="4" fill="%s" fill-opacity="0.6"/>`+"\n", c.x(one.speedUp()), y, colour(one))
		}
		c.text(plotRight+2*margin, y+4, "start", colour(worst), factor(worst.speedUp())+" "+worst.name)
	}
}

func colour(c comparison) string {
	if c.speedUp() < 1 {
		return lossColour
	}
	return winColour
}

func (c *canvas) line(x1, y1, x2, y2 int, colour string) {
	fmt.Fprintf(c, `<line x1="%d" y1="%d" x2="%d" y2="%d" stroke="%s"/>`+"\n", x1, y1, x2, y2, colour)
}

func (c *canvas) text(x, y int, anchor, colour, text string) {
	fmt.Fprintf(c, `<text x="%d" y="%d" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y, anchor, colour, html.EscapeString(text))
}

func (c *canvas) heading(x, y int, text string) {
	fmt.Fprintf(c, `<text x="%d" y="%d" font-size="14" font-weight="bold" fill="%s">%s</text>`+"\n", x, y, textColour, html.EscapeString(text))
}
