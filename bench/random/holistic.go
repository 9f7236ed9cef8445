package random

// holistic returns an aggregate that looks at a group's values in order. Only DuckDB has these too.
func (w *writer) holistic() string {
	tame := w.column(func(c *column) bool { return c.family == numbers && c.tame }).name
	fraction := pick(w.source, "0", "0.1", "0.25", "0.5", "0.7", "0.99", "1", "-0.25")
	order := " ORDER BY " + w.anyColumn().name + w.direction() + ", " + rowID + w.direction()
	key := "(" + rowID + " * 7919 % 100003)" // which no two rows share
	switch w.IntN(16) {
	case 13:
		return call(pick(w.source, "arg_max_null", "arg_min_null"), w.anyColumn().name+", "+key) + w.filter()
	case 14:
		best := pick(w.source, "max("+key+", 3)", "min("+key+", 1)", "arg_max("+rowID+", "+key+", 4)", "list("+rowID+order+")")
		return call("array_to_string", best, "' '")
	case 15:
		return call(pick(w.source, "first", "last"), rowID+" ORDER BY "+w.list(0)+w.direction()+", "+rowID)
	case 11, 12:
		return w.intervalAggregate()
	case 0:
		return w.fold("count_if", w.condition(1))
	case 1:
		return w.fold("median", tame)
	case 2:
		return w.fold("quantile_cont", tame+", "+fraction)
	case 3:
		return w.fold("quantile_disc", w.anyColumn().name+", "+fraction)
	case 4:
		return call("string_agg", rowID+pick(w.source, "", ", '; '")+order) + w.filter()
	case 5:
		return call("string_agg", "DISTINCT "+rowID+" % 7 ORDER BY "+rowID+" % 7"+w.direction()) + w.filter()
	case 6: // of which one value is the most frequent
		return call("mode", "least("+rowID+", 1)") + " FILTER (WHERE " + rowID + " > 0)"
	case 7: // whose estimates differ between the engines
		return "(approx_quantile(" + rowID + ", 0.5) BETWEEN min(" + rowID + ") AND max(" + rowID + "))"
	case 8:
		return "(" + w.fold("approx_count_distinct", w.anyColumn().name) + " > 0)"
	}
	return call(pick(w.source, "first", "last", "any_value"), w.anyColumn().name+order) + w.filter()
}

func (w *writer) direction() string {
	return pick(w.source, "", " ASC", " DESC", " DESC") + pick(w.source, "", "", " NULLS FIRST", " NULLS LAST")
}
