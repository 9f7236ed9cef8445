package random

// rounding bounds the relative error of an average or a variance of tame numbers.
const rounding = 1e-12

// aggregate returns an expression over groups that has one right answer.
func (w *writer) aggregate() string {
	if w.likeDuckDB && w.oneIn(4) {
		return w.holistic()
	}
	switch w.IntN(12) {
	case 0:
		return "count(*)" + w.filter()
	case 1, 2:
		return w.fold("count", w.value())
	case 3, 4:
		return w.fold(pick(w.source, "min", "max"), w.value())
	case 5:
		return "(" + w.fold("sum", w.addend()) + pick(w.source, " / count(*))", " * 2)", " - count(*))")
	case 6:
		return w.fold(pick(w.source, "bool_and", "bool_or"), w.condition(1))
	case 7:
		return w.fold(pick(w.source, "arg_min", "arg_max"), w.value()+", "+w.unique())
	case 8:
		return w.tied()
	}
	return w.fold("sum", w.addend())
}

// tied returns an aggregate that may pick any of several rows, in a way that hides which.
func (w *writer) tied() string {
	x := w.anyColumn().name
	switch w.IntN(4) {
	case 0:
		return w.fold(pick(w.source, "arg_min", "arg_max"), x+", "+x)
	case 1:
		return "(" + w.fold("any_value", x) + " BETWEEN min(" + x + ") AND max(" + x + "))"
	case 2:
		w.MaySkipErrors = true
		return "any_value(" + w.value() + ") FILTER (WHERE " + rowID + " = " + w.someRows() + ")"
	}
	return "(any_value(" + x + ") IS NULL)"
}

// unique returns a value that no two rows share, unless it is NULL.
func (w *writer) unique() string {
	return pick(w.source, rowID, "-"+rowID, rowID+" / 4", rowID+" * 0.5", "md5("+rowID+"::VARCHAR)",
		"epoch_ms("+rowID+")", "CASE WHEN "+w.test(w.anyColumn())+" THEN "+rowID+" END")
}

// statistic returns an aggregate whose last digits depend on the order of rows.
func (w *writer) statistic() string {
	w.Tolerance = max(w.Tolerance, rounding)
	if w.oneIn(2) {
		return w.fold("avg", w.addend())
	}
	if w.likeDuckDB { // whose variance of close values loses digits
		w.Tolerance = 1000 * rounding
	}
	x := w.column(func(c *column) bool { return c.family == numbers && c.tame })
	if w.likeDuckDB && w.oneIn(3) { // moved away from 0, where only an absolute error would be fair
		return "(2 + " + w.fold("corr", x.name+", "+rowID) + ")"
	} else if w.likeDuckDB && w.oneIn(3) {
		return w.fold(pick(w.source, "covar_pop", "covar_samp"), x.name+", "+x.name)
	}
	return w.fold(pick(w.source, "variance", "stddev", "var_pop", "stddev_pop"), x.name)
}

func (w *writer) fold(function, args string) string {
	return call(function, pick(w.source, "", "", "", "DISTINCT ")+args) + w.filter()
}

func (w *writer) filter() string {
	if !w.oneIn(4) {
		return ""
	}
	return " FILTER (WHERE " + w.condition(1) + ")"
}

// addend returns a number whose sum does not depend on the order of rows.
func (w *writer) addend() string {
	if w.oneIn(3) {
		return w.arithmetic(2, true)
	}
	return w.column(func(c *column) bool { return c.family == numbers && (c.tame || !c.float) }).name
}
