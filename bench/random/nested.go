package random

import "strconv"

// Only DuckDB can judge what this file writes: the row engine has no nested values. Each
// expression ends in a plain value, and none can fail.

// list returns a list of strings that names a column.
func (w *writer) list(depth int) string {
	x := w.of(texts).name
	if depth <= 0 {
		return pick(w.source,
			call("string_split", x, w.piece()),
			"["+x+", "+w.of(texts).name+", "+pick(w.source, "NULL", "'a'")+"]",
			call("regexp_extract_all", x, pick(w.source, "'[a-z]+'", `'\d'`, "'(a)|p', 1")),
			call(pick(w.source, "map_keys", "map_values"), "MAP {'a': "+x+", 'b': "+w.of(texts).name+"}"))
	}
	l := w.list(depth - 1)
	switch w.IntN(7) {
	case 0:
		return l + "[" + w.count() + ":" + w.count() + "]"
	case 1:
		return call("list_sort", l, pick(w.source, "'ASC'", "'DESC'"), pick(w.source, "'NULLS FIRST'", "'NULLS LAST'"))
	case 2:
		return call("list_sort", call("list_distinct", l))
	case 3:
		return call("list_concat", l, w.list(0))
	case 4:
		return call("coalesce", l, w.list(0))
	case 5:
		return "(" + call("to_json", l) + "::VARCHAR[])"
	}
	return l
}

// document returns JSON text that names a column.
func (w *writer) document() string {
	whole := "TRY_CAST(" + w.column(func(c *column) bool { return c.integer }).name + " AS BIGINT)"
	return "(to_json({'s': " + w.of(texts).name + ", 'l': " + w.list(0) + ", 'o': {'n': " + whole + "}})::VARCHAR)"
}

// nested returns a plain value that comes from a list, a struct, a map or JSON.
func (w *writer) nested() string {
	l, x := w.list(w.IntN(3)), w.of(texts).name
	path := quote(pick(w.source, "s", "l", "$", "$.o.n", "$.l[#-1]", "/o/n", "$.z", "$.l["+strconv.Itoa(w.IntN(3))+"]"))
	operator := pick(w.source, " = ", " <> ", " < ", " >= ", " IS DISTINCT FROM ")
	forms := []func() string{
		func() string { return l + "[" + w.count() + "]" },
		func() string { return call("len", l) },
		func() string { return call("list_contains", l, w.piece()) },
		func() string { return call("array_to_string", l, "'-'") },
		func() string { return "(" + l + operator + w.list(1) + ")" },
		func() string {
			return "({'a': " + x + ", 'b': " + l + "}" + operator + "{'a': " + w.of(texts).name + ", 'b': " + w.list(0) + "})"
		},
		func() string { return "(MAP {'a': 1, 'ab': 2})[" + x + "]" },
		func() string { return call("map_contains", "MAP {'a': 1, 'ab': 2}", x) },
		func() string { return "(" + call("map_entries", "MAP {'a': "+x+"}") + "[1]).value" },
		func() string { return "(" + call("struct_pack", "a := "+x+", b := "+l) + ").b[1]" },
		func() string { return x + "[" + w.count() + ":" + w.count() + "]" },
		func() string { return "(" + w.document() + " ->> " + path + ")" },
		func() string { return call("json_extract_string", call("json_extract", w.document(), path), "'$'") },
		func() string { return call("json_array_length", w.document(), path) },
		func() string { return call("json_valid", pick(w.source, x, w.numerals().name)) },
	}
	return pick(w.source, forms...)()
}
