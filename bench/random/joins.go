package random

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// mostPairs bounds the rows of a join, as far as they can be foreseen.
const mostPairs = 30_000

// Joins makes queries over several tables, whose results do not depend on any order. Each
// table and each query has the same four columns, so any can stand in for another: a number
// k, a string s, a double x and a whole number n.
type Joins struct {
	r       *rand.Rand
	tables  []relation
	aliases int
}

type relation struct {
	text string
	rows int // about
}

// NewJoins also returns, for each table's name, a query of DuckDB's that makes its rows.
func NewJoins(seed uint64) (_ *Joins, tables map[string]string) {
	j, tables := &Joins{r: rand.New(rand.NewPCG(seed, 0))}, make(map[string]string)
	step := []int{1, 1, 1_000_003}[j.r.IntN(3)] // whether keys are dense
	for i, rows := range []int{j.r.IntN(4), 10 + j.r.IntN(30), 50 + j.r.IntN(100), 100 + j.r.IntN(300), 400, 2000 + j.r.IntN(8000)} {
		dice := func(sides int) string { return fmt.Sprintf("(hash(i, %d) %% %d)::int", j.r.IntN(1e6), sides) }
		orNull := func(value string) string {
			return fmt.Sprintf("CASE WHEN %s >= %d THEN %s END", dice(20), j.r.IntN(3), value)
		}
		key := j.any("i", dice(400), dice(400), dice(40))
		name := fmt.Sprint("t", i)
		tables[name] = fmt.Sprintf("SELECT (%s * %d)::%s AS k, %s AS s, %s AS x, (%s)::bigint AS n FROM range(%d) r(i)",
			orNull(key+"::bigint % 400 - 20"), step, j.any("int", "bigint", "bigint", "decimal(12,1)"),
			orNull(fmt.Sprintf("repeat('ab', %s %% 4 * 4) || %s", dice(9), dice(8))),
			orNull(fmt.Sprintf("CASE %s WHEN 0 THEN 'nan'::double WHEN 1 THEN -(0.0::double) ELSE %s / 2 - 3 END", dice(30), dice(40))),
			orNull(dice(100)+" - 10"), rows)
		j.tables = append(j.tables, relation{name, rows})
	}
	return j, tables
}

// Query returns the text of a new one.
func (j *Joins) Query() string {
	if j.r.IntN(5) > 0 {
		return j.query(3).text
	}
	shared := j.query(1)
	j.tables = append(j.tables, relation{"w", shared.rows}, relation{"w", shared.rows})
	defer func() { j.tables = j.tables[:len(j.tables)-2] }()
	return fmt.Sprintf("WITH w AS (%s) %s", shared.text, j.query(2).text)
}

func (j *Joins) any(choices ...string) string { return choices[j.r.IntN(len(choices))] }

// from returns a table for FROM, and its alias.
func (j *Joins) from(depth int) (_ relation, alias string) {
	r := j.tables[j.r.IntN(len(j.tables))]
	if depth > 0 && j.r.IntN(5) < 2 {
		r = j.query(depth)
		r.text = "(" + r.text + ")"
	}
	j.aliases++
	alias = fmt.Sprint("a", j.aliases)
	return relation{r.text + " " + alias, r.rows}, alias
}

// fill puts aliases in place of $a and $b.
func fill(text, a, b string) string { return strings.NewReplacer("$a", a, "$b", b).Replace(text) }

func (j *Joins) filter(alias string) string {
	return fill(j.any("$a.n > 30", "$a.n % 3 = 0", "$a.k < 50", "$a.k IS NULL", "$a.s IS NOT NULL", "$a.s < 'ab'", "$a.x <= 2",
		"coalesce($a.n, 0) < 9", "($a.k = 5 OR $a.n < 50)", "$a.n IN (1, 2, 3, 50)", "true", "true"), alias, "")
}

// condition also returns of how many pairs about one matches.
func (j *Joins) condition(a, b string) (string, int) {
	kinds := []relation{
		{"$a.k = $b.k", 40}, {"$b.k = $a.k", 40}, {"$a.k = $b.n", 40}, {"$a.k + 1 = $b.k", 40}, {"$a.n = $b.n", 60},
		{"$a.s = $b.s", 20}, {"$a.x = $b.x", 30}, {"$a.x = $b.n", 60}, {"$a.n = $b.n AND $a.s = $b.s", 1000},
		{"$a.k IS NOT DISTINCT FROM $b.k", 30}, {"$a.s = $b.s AND $a.n < $b.n", 40}, {"$a.n = $b.n AND $a.x <> $b.x", 60},
		{"$a.n BETWEEN $b.n AND $b.n + 2", 20}, {"$a.x < $b.x", 2}, {"($a.n = $b.n OR $a.s = $b.s)", 10},
	}
	c := kinds[j.r.IntN(len(kinds))]
	if j.r.IntN(4) == 0 {
		c.text += " AND " + j.filter(j.any(a, b))
	}
	return fill(c.text, a, b), c.rows
}

func (j *Joins) query(depth int) relation {
	makers := []func(int) relation{j.join, j.join, j.join, j.commas, j.asOf, j.subquery, j.subquery, j.combine, j.group, j.groupJoined, j.window}
	for {
		if r := makers[j.r.IntN(len(makers))](depth - 1); r.rows <= mostPairs {
			return r
		}
	}
}

// items selects each column from one of some tables.
func (j *Joins) items(aliases ...string) string {
	return fmt.Sprintf("%s.k, %s.s, %s.x, %s.n", j.any(aliases...), j.any(aliases...), j.any(aliases...), j.any(aliases...))
}

func (j *Joins) join(depth int) relation {
	r, first := j.from(depth)
	aliases, most := []string{first}, r.rows
	for range 1 + j.r.IntN(3) {
		right, alias := j.from(depth)
		on, odds := j.condition(j.any(aliases...), alias)
		kind := j.any("", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
		r.text += fmt.Sprintf(" %s JOIN %s ON %s", kind, right.text, on)
		pairs := min(r.rows*right.rows/odds, mostPairs+1)
		most = max(most, pairs)
		if kind != "SEMI" && kind != "ANTI" {
			aliases = append(aliases, alias)
			r.rows = max(r.rows, right.rows, pairs)
		}
	}
	return relation{fmt.Sprintf("SELECT %s FROM %s WHERE %s", j.items(aliases...), r.text, j.filter(j.any(aliases...))), most}
}

func (j *Joins) commas(depth int) relation {
	first, a := j.from(depth)
	second, b := j.from(depth)
	third, c := j.from(0)
	left, _ := j.condition(a, c)
	right, _ := j.condition(j.any(a, c), b)
	text := fmt.Sprintf("SELECT %s FROM %s, %s, %s WHERE %s AND %s", j.items(a, b, c), first.text, second.text, third.text, left, right)
	return relation{text, (first.rows + 1) * (second.rows + 1) * (third.rows + 1) / 40}
}

// asOf selects only those of the right columns in which equally near rows agree.
func (j *Joins) asOf(depth int) relation {
	left, a := j.from(depth)
	right, b := j.from(depth)
	on := j.any("", "$a.s = $b.s AND ", "$a.k = $b.k AND ") + "$a.n " + j.any(">=", ">", "<=", "<") + " $b.n"
	text := fmt.Sprintf("SELECT $a.k, $a.s, $a.x, $b.n FROM %s ASOF %s JOIN %s ON %s", left.text, j.any("", "LEFT"), right.text, on)
	return relation{fill(text, a, b), left.rows}
}

func (j *Joins) subquery(depth int) relation {
	outer, a := j.from(depth)
	inner, b := j.from(depth)
	where, odds := j.filter(b), mostPairs
	if j.r.IntN(3) > 0 {
		where, odds = j.condition(a, b)
	}
	rest := fmt.Sprintf(" FROM %s WHERE %s)", inner.text, where)
	column, not := j.any("k", "s", "x", "n"), j.any("", "NOT ")
	value := "(SELECT " + j.any("count(*)", "max($b.n)", "sum($b.n)::bigint", "count($b.s) + 1") + rest
	test := j.any(not+"EXISTS (SELECT *"+rest, "$a."+column+" "+not+"IN (SELECT $b."+column+rest, "$a.n "+j.any("<", "=")+" "+value)
	text := j.any(
		"SELECT * FROM @ WHERE "+test, "SELECT * FROM @ WHERE "+j.filter(a)+j.any(" AND ", " OR ")+test,
		"SELECT k, s, x, ("+test+")::bigint AS n FROM @", "SELECT k, s, x, "+value+" AS n FROM @")
	return relation{strings.Replace(fill(text, a, b), "@", outer.text, 1), max(outer.rows, outer.rows*inner.rows/odds/10)}
}

func (j *Joins) combine(depth int) relation {
	left, a := j.from(depth)
	right, b := j.from(depth)
	items := j.any("*", "k, s, 0::double AS x, 0::bigint AS n", "1 AS k, s, x, n % 2 AS n")
	operator := j.any("UNION ALL", "UNION ALL", "UNION", "UNION ALL BY NAME", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL")
	text := fmt.Sprintf("SELECT %[1]s FROM %s WHERE %s %s SELECT %[1]s FROM %[5]s WHERE %s", items, left.text, j.filter(a), operator, right.text, j.filter(b))
	return relation{text, left.rows + right.rows}
}

func (j *Joins) group(depth int) relation {
	from, a := j.from(depth)
	text := j.any(
		"SELECT k, min(s) AS s, max(x) AS x, count(*) AS n FROM @ GROUP BY k",
		"SELECT min(k) AS k, s, x, sum(n)::bigint AS n FROM @ GROUP BY s, x HAVING count(*) > 1",
		"SELECT max(k) AS k, max(s) AS s, min(x) AS x, count(DISTINCT n) AS n FROM @",
		"SELECT k, s, max(x) AS x, count(n) + 1000 * grouping(k, s) AS n FROM @ GROUP BY "+j.any("ROLLUP (k, s)", "CUBE (k, s)", "GROUPING SETS (k, s)"),
		"SELECT DISTINCT ON (s) * FROM @ ORDER BY s, n DESC, k, x",
		"SELECT * FROM @ ORDER BY n, s DESC, k, x LIMIT 20")
	return relation{strings.Replace(text, "@", from.text+" WHERE "+j.filter(a), 1), from.rows}
}

// groupJoined groups by a join's key, so that a side may be aggregated before it is joined.
func (j *Joins) groupJoined(depth int) relation {
	lookup, a := j.from(depth)
	facts, b := j.from(depth)
	key := j.any("k", "n", "n")
	text := fmt.Sprintf("SELECT $a.%s AS k, %s AS s, %s AS x, (%s)::bigint AS n FROM %s %s JOIN %s ON $a.%[1]s = $b.%[1]s %[8]s GROUP BY $a.%[1]s, $a.s",
		key, j.any("$a.s", "max($b.s)"), j.any("min($b.x)", "avg($b.n)", "max(coalesce($b.x, 1))"), j.any("count(*)", "count($b.s)", "sum($b.n)"),
		lookup.text, j.any("", "", "LEFT", "RIGHT", "FULL"), facts.text, j.any("", "", "AND "+j.filter(a), "WHERE "+j.filter(a), "WHERE "+j.filter(b)))
	return relation{fill(text, a, b), max(lookup.rows, facts.rows, lookup.rows*facts.rows/100)}
}

// window orders by all columns wherever the order of peers would show.
func (j *Joins) window(depth int) relation {
	from, a := j.from(depth)
	partition := j.any("", "PARTITION BY k", "PARTITION BY s", "PARTITION BY s, x")
	peers := "ORDER BY " + j.any("n", "n DESC", "n NULLS FIRST")
	total := peers + ", k, s DESC, x"
	frame := fmt.Sprintf("BETWEEN %s AND %s", j.any("UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW"), j.any("CURRENT ROW", "3 FOLLOWING", "UNBOUNDED FOLLOWING"))
	aggregate := j.any("sum(n)", "count(*)", "count(s)", "min(n)", "max(n)")
	call := j.any(
		j.any("rank()", "dense_rank()", "count(DISTINCT s)", aggregate)+" OVER (@ "+peers+")", aggregate+" OVER (@)", aggregate+" OVER (@ "+peers+" RANGE "+frame+")",
		j.any("row_number()", "ntile(4)", "lag(n)", "lead(n, 2, -1)")+" OVER (@ "+total+")",
		j.any(aggregate, "first_value(n)", "last_value(n IGNORE NULLS)")+" OVER (@ "+total+" ROWS "+frame+")")
	call = strings.Replace(call, "@", partition, 1)
	if j.r.IntN(3) == 0 {
		return relation{fmt.Sprintf("SELECT * FROM %s WHERE %s QUALIFY %s %s", from.text, j.filter(a), call, j.any("= 1", "<= 3")), from.rows}
	}
	return relation{fmt.Sprintf("SELECT k, s, x, (%s)::bigint AS n FROM %s WHERE %s", call, from.text, j.filter(a)), from.rows}
}
