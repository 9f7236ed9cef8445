package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/vector"
)

// lineItems is a batch in the manner of TPC-H.
func lineItems() *table {
	in, random := new(table), rand.New(rand.NewPCG(1, 2))
	add := func(name, typeName, format string, n int) {
		values := make([]string, vector.BatchRows)
		for i := range values {
			values[i] = fmt.Sprintf(format, 1+random.IntN(n))
		}
		in.add(name, columnOf(typeName, values...))
	}
	add("price", "decimal(15,2)", "%d.50", 100_000)
	add("discount", "decimal(15,2)", "0.%02d", 10)
	add("tax", "decimal(15,2)", "0.%02d", 8)
	add("long", "decimal(30,2)", "%d.50", 100_000)
	add("day", "date", "199%d-06-01", 8)
	add("qty", "int32", "%d", 50)
	add("id", "int64", "%d", 1_000_000)
	add("x", "float64", "%d.25", 1000)
	add("mode", "string", "AIR%d", 7)
	add("url", "string", "https://example.com/%d", 100)
	codes := make([]uint32, vector.BatchRows)
	for i := range codes {
		codes[i] = random.Uint32N(7)
	}
	modes := columnOf("string", "AIR", "FOB", "MAIL", "RAIL", "REG", "SHIP", "TRUCK")
	return in.add("coded", coded(modes, codes, manyRows))
}

func BenchmarkEval(b *testing.B) {
	in := lineItems()
	for _, text := range []string{
		"1 - discount", "price * discount", "price * (1 - discount) * (1 + tax)", "price + 0.001", "price / 2",
		"qty + 1", "qty * qty", "id % 7", "x * x", "long + long", "long * price", "long > 5",
		"day >= '1994-01-01' AND day < '1995-01-01' AND discount BETWEEN 0.05 AND 0.07 AND qty < 24",
		"coded IN ('AIR', 'RAIL')", "mode IN ('AIR1', 'AIR5')", "mode < 'AIR4'", "url = 'https://example.com/7'",
		"CASE WHEN qty < 9 THEN x ELSE -x END", "CASE WHEN qty < 9 THEN md5(url) ELSE mode END", "id::varchar", "x::int",
		"pow(x, 2.3)", "pow(x, 3)", "ln(x)", "exp(x / 100)",
		"url LIKE '%.com/1%'", "url ILIKE '%.COM/_1'", `regexp_extract(url, '//([^/]+)', 1)`, "upper(url)", "length(url)",
		"substr(url, 9, 7)", "split_part(url, '/', 3)", "mode || url", "round(x, 1)", "round(price)", "year(day)",
		"day + INTERVAL 1 MONTH", "strftime(day, '%d.%m.%Y')", "day AT TIME ZONE 'Europe/Paris'",
		"id IN (" + joined(100_000, ",", func(i int) string { return strconv.Itoa(7 * i) }) + ")",
	} {
		b.Run(fmt.Sprintf("%.36s", text), func(b *testing.B) {
			e := expr.NewEvaluator(in.bind(text))
			for b.Loop() {
				must(e.Eval(&in.Batch))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*in.Len), "ns/row")
		})
	}
}

func BenchmarkParseAndBind(b *testing.B) {
	in := lineItems()
	for name, text := range map[string]string{
		"in=100000": "id IN (" + joined(100_000, ",", func(i int) string { return strconv.Itoa(7 * i) }) + ")",
		"or=10000":  joined(10_000, " OR ", func(i int) string { return "id = " + strconv.Itoa(7*i) }),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				in.predicate(text).NewTester()
			}
		})
	}
}
