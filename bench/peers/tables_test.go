package peers

import (
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/bench/dataset"
)

var (
	sweepRows  = flag.Int("rows", 1_000_000, "the number of rows in the sweep's tables")
	dataFolder = dataset.FolderFlag()
)

// A table is a file, or a folder of Parquet files, that is written when first needed.
type table struct {
	name  string
	write func(d duck, path string, rows int)
}

// A store holds tables of one size, and a DuckDB to write and read them.
type store struct {
	db     *sql.DB
	folder string
	rows   int
}

func benchmarkStore(b *testing.B, rows int) store {
	folder := cmp.Or(*dataFolder, b.TempDir())
	return store{openFastDuck(b).DB, folder, rows}
}

// path returns the name by which both engines read a table.
func (s store) path(tb testing.TB, t table) string {
	path, err := dataset.Keep(s.folder, t.name, s.rows, func(path string) error {
		t.write(duck{s.db, tb}, path, s.rows)
		return nil
	})
	must(tb, err)
	if filepath.Ext(t.name) == "" {
		return filepath.Join(path, "*", "*.parquet")
	}
	return path
}

// generated is a table from package dataset, which parquet-go writes.
func generated(name string, write dataset.Writer) table {
	return table{name + ".parquet", func(d duck, path string, rows int) { must(d.t, write(path, rows, 1)) }}
}

// copied is a table that DuckDB writes. Its columns are expressions of the row's number i
// and the count n.
func copied(name, columns, options string) table {
	return table{name, func(d duck, path string, rows int) { d.generate(path, rows, columns, options) }}
}

func (d duck) generate(path string, rows int, columns, options string) {
	d.exec(`
		CREATE OR REPLACE MACRO draw(i, salt, below) AS (hash(hash(i) // 2 + salt) % below::UBIGINT)::BIGINT;
		CREATE OR REPLACE MACRO fraction(i, salt) AS draw(i, salt, 1e15) / 1e15;
		CREATE OR REPLACE MACRO scatter(k) AS (hash(k) >> 1)::BIGINT;
		CREATE OR REPLACE MACRO word(k) AS translate(left(hash(k)::VARCHAR, 3 + k % 8), '0123456789', 'etaoinshrd')`)
	d.copyTo(path, fmt.Sprintf("SELECT %s FROM (SELECT i, %d AS n FROM range(%[2]d) AS numbers(i))", columns, rows), options)
}

func (d duck) copyTo(path, query, options string) {
	d.exec(fmt.Sprintf("COPY (%s) TO '%s' (%s)", query, strings.ReplaceAll(path, "'", "''"), options))
}

const (
	asParquet = "FORMAT parquet"
	asCSV     = "FORMAT csv"

	// Id is in order, and token is distinct and in no order.
	eventColumns = `i AS id, scatter(i) AS token, draw(i, 1, 1e6)::INT AS qty, 1000 * fraction(i, 2) AS score,
		(draw(i, 3, 1e7) / 100)::DECIMAL(12, 2) AS price, DATE '2015-01-01' + draw(i, 4, 3650)::INT AS day,
		make_timestamp(1500000000000000 + draw(i, 5, 2e14)) AS seen, word(draw(i, 6, 100)) AS kind,
		word(draw(i, 7, 1e6)) || ' ' || upper(word(draw(i, 8, 1e6))) AS name,
		'https://' || word(draw(i, 9, 500)) || '.example.com/' || word(draw(i, 10, 1e4)) || '/item?id=' || draw(i, 11, 1e9) AS url`
)

var (
	encodings = generated("encodings", dataset.Encodings)
	events    = copied("events.parquet", eventColumns, asParquet)
	eventsCSV = copied("events.csv", eventColumns, asCSV)

	eventsJSON = copied("events.jsonl", eventColumns, "FORMAT json")

	// lookup has a row for each tenth event, with its token and its name.
	lookup = table{"lookup.parquet", func(d duck, path string, rows int) {
		d.generate(path, rows/10, `i * 10 AS number, scatter(i * 10) AS token, word(draw(i, 1, 8)) AS plan, draw(i, 2, 1e6) AS weight,
			word(draw(i * 10, 7, 1e6)) || ' ' || upper(word(draw(i * 10, 8, 1e6))) AS name, word(i) || '@example.com' AS email`, asParquet)
	}}

	documents = copied("documents.parquet", `to_json({'kind': word(draw(i, 1, 20)), 'user': {'id': draw(i, 2, 1e6), 'name': word(draw(i, 3, 1e6))},
		'tags': range(draw(i, 4, 4)), 'score': fraction(i, 5)})::VARCHAR AS body`, asParquet)

	// texts has values that a function must parse, and letters outside ASCII.
	texts = copied("texts.parquet", `draw(i, 1, 1e9)::VARCHAR AS digits, round(1000 * fraction(i, 2), 4)::VARCHAR AS number,
		make_timestamp(1000000 * (1500000000 + draw(i, 3, 2e8)))::VARCHAR AS moment,
		'  ' || word(draw(i, 4, 1e6)) || ' ' AS padded,
		translate(word(draw(i, 5, 1e6)) || ' ' || word(draw(i, 6, 1e6)), 'eaos', 'éÄøш') AS accented`, asParquet)

	typed = copied("types.parquet", `draw(i, 1, 2) = 0 AS t_bool, draw(i, 2, 100)::TINYINT AS t_int8,
		draw(i, 3, 30000)::SMALLINT AS t_int16, draw(i, 4, 2e9)::INT AS t_int32, scatter(i) AS t_int64, hash(i) AS t_uint64,
		fraction(i, 5)::FLOAT AS t_float, fraction(i, 6) AS t_double, (draw(i, 7, 1e9) / 100)::DECIMAL(9, 2) AS t_decimal9,
		draw(i, 8, 1e14)::DECIMAL(18, 4) AS t_decimal18, draw(i, 9, 1e18)::DECIMAL(38, 10) AS t_decimal38,
		DATE '1950-01-01' + draw(i, 10, 30000)::INT AS t_date, make_timestamp(draw(i, 11, 2e15))::TIME AS t_time,
		make_timestamp(draw(i, 12, 2e15)) AS t_timestamp, word(draw(i, 13, 1e9)) AS t_string,
		unhex(md5(i::VARCHAR)) AS t_binary, md5(i::VARCHAR)::UUID AS t_uuid,
		range(draw(i, 14, 6)) AS t_list, {'a': draw(i, 15, 1e6), 'b': word(draw(i, 16, 100))} AS t_struct,
		MAP {'x': draw(i, 17, 100), 'y': i} AS t_map`, asParquet)

	keys = copied("keys.parquet", `draw(i, 1, 100)::INT AS amount, 7 AS uniform_1, scatter(draw(i, 2, 100)) AS uniform_100,
		scatter(draw(i, 3, 1e4)) AS uniform_10000, scatter(draw(i, 4, n // 10)) AS uniform_tenth, scatter(i) AS uniform_all,
		draw(i, 4, n // 10)::INT AS dense_tenth, scatter(pow(n, fraction(i, 5))::BIGINT) AS skewed,
		if(draw(i, 6, 10) > 0, 0, scatter(i)) AS one_heavy, i // 1000 AS sorted_runs, i // 4 AS sorted_quarter,
		draw(i, 7, n // 10) / 7 AS float_tenth, draw(i, 8, n // 10)::DECIMAL(38, 10) AS decimal38_tenth,
		word(draw(i, 9, 100)) AS string_100, 'k' || draw(i, 10, n // 10) AS string_tenth,
		repeat(md5(draw(i, 11, n // 10)::VARCHAR), 3) AS long_tenth, md5(i::VARCHAR) AS long_all,
		draw(i, 12, n // 10) << 32 AS low_bits_zero, draw(i, 13, 65536) << 47 AS top_bits_only,
		draw(i, 14, n // 10) * 1000003 AS multiples, 1099511627776 + draw(i, 15, 400) * 65537 AS twin_a,
		1099511627776 + draw(i, 16, 400) * 65537 AS twin_b,
		repeat('a', 40) || draw(i, 17, n // 10) || repeat('z', 40) AS same_ends`, asParquet)

	// wide has 1,000 columns, and a hundredth of the rows.
	wide = table{"wide.parquet", func(d duck, path string, rows int) {
		columns := make([]string, 1000)
		for c := range columns {
			format := []string{"draw(i, %d, 1e9)", "fraction(i, %d)", "draw(i, %d, 50)::INT", "'v' || draw(i, %d, 50)"}[c%4]
			columns[c] = fmt.Sprintf(format+" AS c%[1]d", c)
		}
		d.generate(path, rows/100, strings.Join(columns, ", "), asParquet)
	}}

	// files is 10,000 files in 100 partitions, or fewer if they would have under 100 rows.
	files = table{"files", func(d duck, path string, rows int) {
		count := min(rows/100, 10_000)
		for file := range count {
			folder := filepath.Join(path, fmt.Sprint("part=", file%100))
			must(d.t, os.MkdirAll(folder, 0o777))
			must(d.t, dataset.Sales(filepath.Join(folder, fmt.Sprint(file, ".parquet")), rows/count, uint64(file)))
		}
	}}
)

func compressed(codec string) table {
	return copied(codec+".parquet", "draw(i, 1, 1e6) AS qty, word(draw(i, 2, 1e6)) || ' ' || word(draw(i, 3, 100)) AS name",
		asParquet+", COMPRESSION "+codec)
}

func withNulls(percent int) table {
	var columns []string
	for c, column := range [][2]string{
		{"qty", "draw(i, 1, 1e9)"}, {"score", "fraction(i, 2)"}, {"kind", "word(draw(i, 3, 100))"}, {"name", "word(draw(i, 4, 1e9))"},
	} {
		columns = append(columns, fmt.Sprintf("if(draw(i, %d, 100) < %d, NULL, %s) AS %s", 100+c, percent, column[1], column[0]))
	}
	return copied(fmt.Sprint("nulls-", percent, ".parquet"), strings.Join(columns, ", "), asParquet)
}
