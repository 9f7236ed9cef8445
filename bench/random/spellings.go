package random

import "strconv"

// Only DuckDB can judge what this file writes.

// interval returns one that names a column, and is shorter than some centuries.
func (w *writer) interval(depth int) string {
	if depth <= 0 {
		return pick(w.source, w.elapsed, w.elapsed, w.counted)()
	}
	x := w.interval(depth - 1)
	switch w.IntN(8) {
	case 0:
		return "(-" + x + ")"
	case 1, 2:
		return "(" + x + pick(w.source, " + ", " - ") + pick(w.source, w.interval(0), w.intervalLiteral()) + ")"
	case 3:
		return "(" + x + pick(w.source, " * 3", " * -1", " * 0.25", " * 1.1e0", " / 2", " / 7", " / -0.3") + ")"
	case 4:
		return call("date_trunc", quote(pick(w.source, "year", "quarter", "month", "week", "day", "hour", "second")), x)
	case 5:
		return "((" + x + ")::VARCHAR::INTERVAL)"
	}
	return call("coalesce", x, w.intervalLiteral())
}

// timestamp returns an ordinary one in microseconds.
func (w *writer) timestamp() string { return "(" + w.ordinaryInstant(0) + "::TIMESTAMP)" }

func (w *writer) elapsed() string { return "(" + w.timestamp() + " - " + w.timestamp() + ")" }

func (w *writer) counted() string {
	return call(pick(w.source, "to_months", "to_days", "to_hours", "to_seconds"), "("+rowID+" % 50 - 9)::INTEGER")
}

func (w *writer) intervalLiteral() string {
	return "INTERVAL " + quote(pick(w.source, "1 day", "24 hours", "1 month", "30 days", "0 s", "-1 year 2 days", "1.5 weeks", "1 day -00:00:00.5"))
}

// ofInterval returns a plain value that comes from intervals.
func (w *writer) ofInterval() string {
	x := w.interval(w.IntN(3))
	switch w.IntN(6) {
	case 0:
		return call(pick(w.source, "year", "quarter", "month", "day", "hour", "minute", "second", "microsecond", "epoch_us", "epoch_ms"), x)
	case 1, 2:
		return w.compared(x, pick(w.source, w.interval(1), w.intervalLiteral()))
	case 3:
		return "(" + w.timestamp() + pick(w.source, " + ", " - ") + x + ")"
	}
	return "(" + x + ")::VARCHAR"
}

// intervalAggregate gives a length, since equal intervals may be spelled differently.
func (w *writer) intervalAggregate() string {
	if w.oneIn(4) {
		return call("count", "DISTINCT "+w.interval(1))
	}
	return call("epoch_us", call(pick(w.source, "min", "max"), w.interval(1)))
}

// spelling returns one of the everyday functions and operators.
func (w *writer) spelling() string {
	s := w.of(texts).name
	n := "TRY_CAST(" + w.column(func(c *column) bool { return c.integer }).name + " AS INTEGER)"
	small := "(" + rowID + " % " + strconv.Itoa(2+w.IntN(22)) + ")::INTEGER"
	forms := []func() string{
		func() string { return call(pick(w.source, "reverse", "ascii", "unicode", "hex", "typeof"), s) },
		func() string { return call("translate", s, w.piece(), w.piece()) },
		func() string { return call("from_base64", call("base64", call("encode", s))) },
		func() string { return call("unhex", call("hex", s)) },
		func() string { return call("hex", n+"::BIGINT") },
		func() string {
			return "(" + s + pick(w.source, " ~ ", " !~ ", " SIMILAR TO ", " NOT SIMILAR TO ") + w.regexp() + ")"
		},
		func() string { return "(" + s + pick(w.source, " ~~ 'a%'", " !~~* '%A_'", " ^@ 'a'") + ")" },
		func() string { return "(" + n + pick(w.source, " & ", " | ", " >> ") + small + ")" },
		func() string { return call("xor", "~"+n, "("+small+" << 3)") },
		func() string {
			return call("printf", quote(pick(w.source, "%d:%s", "%05d %-4s|", "%+d%%%s", "%,d %s")), n, call("md5", s))
		},
		func() string {
			return call("format", quote(pick(w.source, "{} {}", "{1}{0:>6}", "{:x} {:*^40}")), n, call("md5", s))
		},
		func() string { return call("make_time", small, small, "1.5") },
		func() string { return call("make_date", small+" * 400") },
		func() string {
			return call("time_bucket", pick(w.source, "INTERVAL 5 HOURS", "INTERVAL 2 MONTHS"), w.timestamp(), "TIMESTAMP '2001-02-01'")
		},
		func() string { return call("md5", s) + "::UUID::VARCHAR" },
		func() string { return "((" + small + ", " + rowID + " % 2) IN ((1, 1), (2, 0), (0, 1)))" },
		func() string { return "(" + s + pick(w.source, " || $$it's$$", ` || E'\t\\'`) + ")" },
	}
	return pick(w.source, forms...)()
}

// unnesting returns what follows a table in FROM to give it a column of texts, and that column.
func (w *writer) unnesting() (clause string, item *column) {
	item = new(*w.of(texts))
	item.name = "item"
	list := call("unnest", w.list(w.IntN(2)))
	return pick(w.source, ", "+list+" u(item)", " CROSS JOIN "+list+" u(item)", " LEFT JOIN "+list+" u(item) ON true"), item
}

// unnested returns a query over the items of a list, which have no order that both engines keep.
func (w *writer) unnested() (from, rest string) {
	w.AnyOrder, w.MaySkipErrors = true, true
	if w.oneIn(3) {
		w.add(rowID)
		for range 1 + w.IntN(2) {
			w.add(call("unnest", w.list(w.IntN(2))))
		}
		return "", ""
	}
	from, item := w.unnesting()
	if w.oneIn(2) {
		from += " WHERE " + w.test(item)
	}
	w.add(pick(w.source, item.name, call("upper", item.name)))
	if w.oneIn(2) {
		w.add(w.anyColumn().name)
		return from, ""
	}
	w.Groups, w.Keys = true, 1
	w.add("count(*)")
	w.add(call("max", rowID))
	return from, " GROUP BY 1"
}
