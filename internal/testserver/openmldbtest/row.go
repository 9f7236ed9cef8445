package openmldbtest

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// cells takes a row apart, into dst. A NULL is nil.
func (t *table) cells(dst [][]byte, row []byte) [][]byte {
	at := 6 + (len(t.widths)+7)/8
	need(len(row) >= at, "a row is shorter than its header")
	need(row[0] == 1 && row[1] == 1, "a row is not of the first version, by which SQL decodes all")
	need(littleEndian(row[2:6]) == uint64(len(row)), "a row misstates its size")
	width, addresses, strings := 1, at, 0
	for len(row)>>(8*width) > 0 {
		width++
	}
	for _, w := range t.widths {
		addresses += w
		if w == 0 {
			strings++
		}
	}
	end := addresses + strings*width // of the strings so far
	need(len(row) >= end, "a row is shorter than its fields")
	address := func(nth int) int {
		if nth == strings {
			return len(row)
		}
		b := row[addresses+nth*width:][:width]
		if width == 3 {
			return int(b[0])<<16 + int(b[1])<<8 + int(b[2])
		}
		return int(littleEndian(b))
	}
	dst, nth := dst[:0], 0
	for i, w := range t.widths {
		cell, isNull := row[at:at+w], row[6+i/8]>>(i%8)&1 == 1
		at += w
		if w == 0 {
			need(address(nth) == end || isNull && nth == 0 && address(nth) == 0, "a string is not where the one before ends")
			nth++
			need(end <= address(nth) && address(nth) <= len(row), "a string lies outside its row")
			cell, end = row[end:address(nth)], address(nth)
		}
		if isNull {
			need(!t.Columns[i].NotNull, "a NULL is in a column that is NOT NULL")
			need(littleEndian(cell) == 0 && len(cell) == w, "a NULL has content")
			cell = nil
		} else if w > 0 {
			checkValue(t.Columns[i].Type, cell)
		}
		dst = append(dst, cell)
	}
	need(end == len(row), "a row has bytes to spare")
	return dst
}

func checkValue(of string, cell []byte) {
	switch of {
	case "bool":
		need(cell[0] <= 1, "a bool is neither 0 nor 1")
	case "timestamp":
		need(cell[7] < 0x80, "a timestamp is negative")
	case "date":
		day := date(cell)
		need(day.Year() <= 9999 && int(day.Month()) == int(cell[1])+1 && day.Day() == int(cell[0]), "there is no such date")
	}
}

func signed(cell []byte) int64 {
	spare := 64 - 8*len(cell)
	return int64(littleEndian(cell)) << spare >> spare
}

func date(cell []byte) time.Time {
	return time.Date(1900+int(littleEndian(cell[2:])), time.Month(cell[1])+1, int(cell[0]), 0, 0, 0, 0, time.UTC)
}

// key appends a row's key in an index.
func (t *table) key(dst []byte, cells [][]byte, index int) []byte {
	for i, column := range t.keys[index] {
		if i > 0 {
			dst = append(dst, '|')
		}
		switch cell := cells[column]; {
		case cell == nil:
			dst = append(dst, "!N@U#L$L%"...)
		case len(cell) == 0:
			dst = append(dst, "!@#$%"...)
		case t.widths[column] == 0:
			dst = append(dst, cell...)
		case t.widths[column] == 1:
			dst = strconv.AppendBool(dst, cell[0] == 1)
		default:
			dst = strconv.AppendInt(dst, signed(cell), 10)
		}
	}
	return dst
}

// Values decodes a row as texts: NULL, dates as YYYY-MM-DD, timestamps as milliseconds,
// and the rest as Go prints them.
func (t Table) Values(row []byte) (values []string, err error) {
	return newTable(t).values(row)
}

func (t *table) values(row []byte) (values []string, err error) {
	err = catch(func() {
		for i, cell := range t.cells(nil, row) {
			var value any
			switch of := t.Columns[i].Type; {
			case cell == nil:
				value = "NULL"
			case t.widths[i] == 0:
				value = string(cell)
			case of == "bool":
				value = cell[0] == 1
			case of == "float":
				value = math.Float32frombits(uint32(littleEndian(cell)))
			case of == "double":
				value = math.Float64frombits(littleEndian(cell))
			case of == "date":
				value = date(cell).Format(time.DateOnly)
			default:
				value = signed(cell)
			}
			values = append(values, fmt.Sprint(value))
		}
	})
	return values, err
}
