package random

import (
	"slices"
	"strconv"
	"strings"
)

func call(function string, args ...string) string {
	return function + "(" + strings.Join(args, ", ") + ")"
}

// choice returns a value of c's family that comes from one of several operands.
func (w *writer) choice(c *column, operand func() string) string {
	other := func() string {
		if w.oneIn(3) {
			return w.constant(c)
		}
		return operand()
	}
	x := operand()
	switch w.IntN(8) {
	case 0, 1:
		return call("coalesce", x, other())
	case 2:
		return call("nullif", c.name, w.literal(c))
	case 3:
		w.MaySkipErrors, w.AnyZero = true, true
		return call(pick(w.source, "greatest", "least"), x, other(), other())
	}
	subject, when := "", func() string { return w.test(w.anyColumn()) }
	if w.oneIn(3) {
		tested := w.anyColumn()
		subject, when = " "+tested.name, func() string { return w.literal(tested) }
	}
	text := "CASE" + subject + " WHEN " + when() + " THEN " + x
	for range pick(w.source, 0, 0, 1, 4) {
		text += " WHEN " + when() + " THEN " + other()
	}
	if !w.oneIn(3) {
		text += " ELSE " + other()
	}
	return text + " END"
}

// anyChoice mixes the types of a family.
func (w *writer) anyChoice() string {
	c := w.anyColumn()
	other := w.relative(c)
	return w.choice(c, func() string { return pick(w.source, c, other).name })
}

// cast is seldom strict unless it is safe.
func (w *writer) cast(x, to string, safe bool) string {
	if !safe && !w.oneIn(10) || w.oneIn(4) {
		return "TRY_CAST(" + x + " AS " + to + ")"
	}
	return pick(w.source, "CAST("+x+" AS "+to+")", "("+x+")::"+to)
}

func (w *writer) toExact() string {
	to := pick(w.source, "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "UINTEGER", "UBIGINT",
		"DECIMAL(4,1)", "DECIMAL(9,2)", "DECIMAL(18,3)", "DECIMAL(20,0)", "DECIMAL(38,6)")
	if !w.oneIn(3) {
		return w.cast(w.of(pick(w.source, numbers, numbers, numbers, booleans)).name, to, false)
	}
	text := pick(w.source, w.numerals().name, w.cast(w.of(numbers).name, "VARCHAR", true))
	if to[0] == 'U' && w.likeDuckDB { // which takes '-0' but not '-0.0'
		text = call("ltrim", text, "'-'")
	}
	return w.cast(text, to, false)
}

// conversion returns a cast that no other expression has.
func (w *writer) conversion() string {
	switch w.IntN(6) {
	case 0:
		return w.cast(w.of(numbers).name, pick(w.source, "BOOLEAN", "FLOAT", "DOUBLE"), false)
	case 1:
		return w.cast(w.numerals().name, pick(w.source, "BOOLEAN", "FLOAT", "DOUBLE", "DATE"), false)
	case 2:
		return w.cast(w.column(func(c *column) bool { return c.ordinary && !c.date && !c.zoned }).name, "TIME", true)
	case 3:
		return w.cast(w.of(instants).name, pick(w.source, "DATE", "TIMESTAMP", "TIMESTAMPTZ"), false)
	case 4:
		return w.cast(w.cast(w.of(blobs).name, "VARCHAR", true), "BLOB", true)
	}
	return w.cast(w.anyColumn().name, "VARCHAR", true)
}

func (w *writer) numerals() *column { return w.column(func(c *column) bool { return c.numerals }) }

// numberCall returns a number that names a column, and is exact if that is asked.
func (w *writer) numberCall(depth int, exact bool) string {
	x := w.operand(depth-1, exact)
	switch w.IntN(12) {
	case 0:
		return call("abs", x)
	case 1, 2:
		places := pick(w.source, "0", "1", "2", "5", "-1", "-2")
		if w.likeDuckDB && slices.ContainsFunc(w.columns, func(c *column) bool { return c.fractional && strings.Contains(x, c.name) }) {
			places = strings.TrimPrefix(places, "-") // DuckDB rounds NULL to 0 where no digit is left
		}
		return call("round", x, places)
	case 3:
		if exact {
			return call("round", x)
		}
		return call(pick(w.source, "round", "floor", "ceil"), x)
	case 4:
		return call("length", w.text(depth-1))
	case 5:
		return call(pick(w.source, "year", "month", "day", "hour", "minute", "second", "epoch_ms"), w.instant(depth-1))
	case 6:
		part := pick(w.source, "year", "quarter", "month", "week", "day", "dow", "doy", "hour", "second", "millisecond")
		return "extract(" + part + " FROM " + w.instant(depth-1) + ")"
	case 7, 8:
		return w.toExact()
	}
	return w.choice(w.factor(exact), func() string { return w.operand(depth-1, exact) })
}

// count returns a small integer.
func (w *writer) count() string {
	if w.oneIn(4) {
		return "(TRY_CAST(" + w.column(func(c *column) bool { return c.integer }).name + " AS INTEGER) % 7)"
	}
	return strconv.Itoa(pick(w.source, 0, 1, 1, 2, 2, 3, 5, 13, 40, -1, -2, -9))
}

// piece returns a string to look for in others.
func (w *writer) piece() string {
	if w.oneIn(8) {
		return w.of(texts).name
	}
	return w.textConstant(pick(w.source, "", "a", "a", "b", "ab", "aa", "p", "pa", " ", "é", "'", "1", "-", "."))
}

// text returns a string that names a column.
func (w *writer) text(depth int) string {
	if depth <= 0 || w.oneIn(6) {
		return w.of(texts).name
	}
	x := w.text(depth - 1)
	switch w.IntN(14) {
	case 0, 1:
		return call(pick(w.source, "lower", "upper", "md5", "trim", "ltrim", "rtrim"), x)
	case 2:
		return call(pick(w.source, "trim", "ltrim", "rtrim"), x, w.piece())
	case 3:
		return call("substr", x, w.count())
	case 4:
		return call("substr", x, w.count(), w.count())
	case 5:
		return call("replace", x, w.piece(), w.piece())
	case 6:
		return call("split_part", x, w.piece(), w.count())
	case 7:
		return "(" + x + " || " + pick(w.source, w.piece(), w.text(depth-1), w.of(numbers).name) + ")"
	case 8:
		return call("concat", x, w.piece(), w.anyColumn().name)
	case 9:
		return call("regexp_extract", x, w.regexp(), strconv.Itoa(w.IntN(3)))
	case 10:
		return call("regexp_replace", x, w.regexp(), quote(pick(w.source, "", "$", `<\0>`, `\1\1`)),
			quote(pick(w.source, "", "g", "g", "i", "gi")))
	case 11:
		return call("strftime", w.ordinaryInstant(depth-1), w.format())
	}
	return w.choice(w.of(texts), func() string { return w.text(depth - 1) })
}

// regexp returns a pattern that has a group.
func (w *writer) regexp() string {
	atoms := func(least int) (text string) {
		for range least + w.IntN(2) {
			text += pick(w.source, "a", "b", "p", "z", "é", ".", "[ab]", "[^a]", `\d`, `\w`, `\s`, "(?:ab|a)") +
				pick(w.source, "", "", "", "*", "+", "?", "+?", "{2}")
		}
		return text
	}
	return w.textConstant(pick(w.source, "", "", "^") + atoms(0) + "(" + atoms(1) + ")" + atoms(0) +
		pick(w.source, "", "", "$"))
}

// match returns a condition on a string.
func (w *writer) match(x string) string {
	switch w.IntN(5) {
	case 0:
		return call("starts_with", x, w.piece())
	case 1:
		return call("regexp_matches", x, w.regexp(), quote(pick(w.source, "", "i")))
	}
	pattern, escape := pick(w.source, "", "%"), ""
	for range w.IntN(4) {
		pattern += pick(w.source, "a", "a", "b", "A", "ppp", "é", "1", "_", "%", "!%", "!_")
	}
	if strings.Contains(pattern, "!") {
		escape = " ESCAPE '!'"
	}
	pattern = w.textConstant(pattern + pick(w.source, "", "%", "%"))
	if escape == "" && w.oneIn(8) {
		pattern = "(" + call("substr", w.of(texts).name, "1", "2") + " || " + pattern + ")"
	}
	return "(" + x + pick(w.source, "", "", " NOT") + pick(w.source, " LIKE ", " LIKE ", " ILIKE ") + pattern + escape + ")"
}

func (w *writer) format() string {
	return quote(pick(w.source, "%Y-%m-%d", "%-d/%-m/%Y %H:%M", "%a %b %d %Y, %I:%M:%S %p", "%A, %-d %B %Y",
		"%Y%m%dT%H%M%S.%f", "%Y %j %H:%M:%S.%g"))
}

// instant returns a date or a timestamp that names a column.
func (w *writer) instant(depth int) string {
	if w.oneIn(2) {
		return w.ordinaryInstant(depth)
	}
	x := w.column(func(c *column) bool { return c.historic }).name
	if depth <= 0 {
		return x
	}
	return w.moved(x)
}

// ordinaryInstant returns one that is finite, and within a few centuries of today.
func (w *writer) ordinaryInstant(depth int) string {
	c := w.column(func(c *column) bool { return c.ordinary })
	if depth <= 0 {
		return c.name
	}
	x := w.ordinaryInstant(depth - 1)
	switch w.IntN(8) {
	case 0:
		format := w.format()
		return call("strptime", call("strftime", x, format), format)
	case 1:
		return w.cast(w.cast(x, "VARCHAR", true), pick(w.source, "DATE", "TIMESTAMP", "TIMESTAMPTZ"), true)
	case 2:
		zone := pick(w.source, "UTC", "Europe/Paris", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe")
		if w.likeDuckDB { // which gives nanoseconds for a date, and then can do little with them
			x = w.moved(x)
		}
		return "(" + x + " AT TIME ZONE " + quote(zone) + ")"
	case 3:
		return call("epoch_ms", call("epoch_ms", x))
	}
	return w.moved(x)
}

func (w *writer) moved(x string) string {
	unit := pick(w.source, "year", "quarter", "month", "month", "week", "day", "hour", "minute", "second", "millisecond")
	if w.oneIn(2) {
		return call("date_trunc", quote(unit), x)
	}
	return "(" + x + pick(w.source, " + ", " - ") + "INTERVAL (" + w.count() + ") " + unit + ")"
}
