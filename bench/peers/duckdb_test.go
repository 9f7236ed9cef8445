package peers

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/decimal128"
	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/rowwise"
)

// A duck is a DuckDB in memory, for one test.
type duck struct {
	*sql.DB
	t testing.TB
}

// openDuck turns the optimizer off: its rewrites and its pruning change some answers,
// above all where NaN is involved.
func openDuck(t *testing.T) duck {
	d := openFastDuck(t)
	d.exec("SET threads = 1; PRAGMA disable_optimizer")
	return d
}

// openFastDuck leaves DuckDB its defaults, and gives it as many threads as sluice has.
func openFastDuck(t testing.TB) duck {
	db, err := sql.Open("duckdb", fmt.Sprint("?autoinstall_known_extensions=false&threads=", runtime.GOMAXPROCS(0)))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	d := duck{db, t}
	d.exec("SET TimeZone = 'UTC'")
	return d
}

func (d duck) exec(statement string, params ...any) {
	_, err := d.ExecContext(d.t.Context(), statement, params...)
	must(d.t, err)
}

// rows returns the result of a query that must not fail.
func (d duck) rows(query string) (all [][]any) {
	rows, err := d.QueryContext(d.t.Context(), query)
	must(d.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	must(d.t, err)
	for rows.Next() {
		row, places := make([]any, len(names)), make([]any, len(names))
		for i := range row {
			places[i] = &row[i]
		}
		must(d.t, rows.Scan(places...))
		all = append(all, row)
	}
	must(d.t, rows.Err())
	return all
}

// keep runs a query into the table result, and returns its columns' names and types.
func (d duck) keep(query string, params ...any) (names, types []string, err error) {
	if _, err := d.ExecContext(d.t.Context(), "CREATE OR REPLACE TABLE result AS "+query, params...); err != nil {
		return nil, nil, err
	}
	for _, column := range d.rows("DESCRIBE result") {
		names, types = append(names, column[0].(string)), append(types, column[1].(string))
	}
	return names, types, nil
}

// answer runs a query. Where docs/sql.md gives a column another type than DuckDB does,
// and ours has that type, the column is converted to it.
func (d duck) answer(ours *arrow.Schema, query string, params ...any) (*answer.Answer, error) {
	names, duckTypes, err := d.keep(query, params...)
	if err != nil {
		return nil, err
	}
	a, types, items := &answer.Answer{Names: names}, make([]arrow.DataType, len(names)), make([]string, len(names))
	for i, name := range duckTypes {
		types[i] = arrowType(name)
		if i < ours.NumFields() && standsFor(ours.Field(i).Type, name) {
			types[i] = ours.Field(i).Type
		}
		a.Types = append(a.Types, rowwise.TypeOf(types[i]))
		items[i] = fmt.Sprintf("#%d%s", i+1, readable[name])
	}
	for _, row := range d.rows("SELECT " + strings.Join(items, ", ") + " FROM result") {
		values := make([]rowwise.Value, len(row))
		for i, v := range row {
			values[i] = rowwise.ValueOf(scalar(v, duckTypes[i], types[i]))
		}
		a.Rows = append(a.Rows, values)
	}
	return a, nil
}

// readable casts the types that the driver cannot return.
var readable = map[string]string{"TIME": "::VARCHAR", "TIME_NS": "::VARCHAR", "TIMESTAMPTZ_NS": "::TIMESTAMP_NS"}

var arrowTypes = map[string]arrow.DataType{
	"BOOLEAN": arrow.FixedWidthTypes.Boolean, "VARCHAR": arrow.BinaryTypes.String, "BLOB": arrow.BinaryTypes.Binary,
	"TINYINT": arrow.PrimitiveTypes.Int8, "UTINYINT": arrow.PrimitiveTypes.Uint8,
	"SMALLINT": arrow.PrimitiveTypes.Int16, "USMALLINT": arrow.PrimitiveTypes.Uint16,
	"INTEGER": arrow.PrimitiveTypes.Int32, "UINTEGER": arrow.PrimitiveTypes.Uint32,
	"BIGINT": arrow.PrimitiveTypes.Int64, "UBIGINT": arrow.PrimitiveTypes.Uint64,
	"FLOAT": arrow.PrimitiveTypes.Float32, "DOUBLE": arrow.PrimitiveTypes.Float64,
	"HUGEINT": &arrow.Decimal128Type{Precision: 38}, "DATE": arrow.FixedWidthTypes.Date32,
	"TIME": arrow.FixedWidthTypes.Time64us, "TIME_NS": arrow.FixedWidthTypes.Time64ns,
	"TIMESTAMP":                &arrow.TimestampType{Unit: arrow.Microsecond},
	"TIMESTAMP_NS":             &arrow.TimestampType{Unit: arrow.Nanosecond},
	"TIMESTAMP WITH TIME ZONE": arrow.FixedWidthTypes.Timestamp_us, "TIMESTAMPTZ_NS": arrow.FixedWidthTypes.Timestamp_ns,
}

func arrowType(name string) arrow.DataType {
	var d arrow.Decimal128Type
	if _, err := fmt.Sscanf(name, "DECIMAL(%d,%d)", &d.Precision, &d.Scale); err == nil {
		return &d
	}
	return arrowTypes[name]
}

// standsFor reports whether a type of ours may take the place of another of DuckDB's.
func standsFor(ours arrow.DataType, theirs string) bool {
	switch ours := ours.(type) {
	case *arrow.Int64Type: // a sum of integers
		return theirs == "HUGEINT"
	case *arrow.Time32Type: // DuckDB reads milliseconds as microseconds
		return theirs == "TIME"
	case *arrow.TimestampType:
		return ours.Unit == arrow.Millisecond &&
			arrow.TypeEqual(arrowType(theirs), &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: ours.TimeZone})
	}
	return false
}

// scalar converts a value of the driver's to one that vector.Vector.Scalar gives.
func scalar(value any, from string, to arrow.DataType) any {
	switch v := value.(type) {
	case nil, bool, float64, uint64, []byte:
		return v
	case float32:
		return float64(v)
	case *big.Int:
		return decimal128.FromBigInt(v)
	case duckdb.Decimal:
		return decimal128.FromBigInt(v.Value)
	case string:
		if !strings.HasPrefix(from, "TIME") {
			return []byte(v)
		}
		sinceMidnight, _ := time.ParseDuration(strings.Replace(strings.Replace(v, ":", "h", 1), ":", "m", 1) + "s")
		return ticks(time.Unix(0, 0).Add(sinceMidnight), to)
	case time.Time:
		return ticks(v, to)
	}
	n, _ := new(big.Int).SetString(fmt.Sprint(value), 10)
	return n.Int64()
}

// ticks returns a float, which equals no instant, if the unit would lose digits.
func ticks(at time.Time, t arrow.DataType) any {
	timed, ok := t.(arrow.TemporalWithUnit)
	if !ok {
		return at.Unix() / 86400
	}
	unit := int64(timed.TimeUnit().Multiplier())
	if int64(at.Nanosecond())%unit != 0 {
		return math.NaN()
	}
	return at.Unix()*(1e9/unit) + int64(at.Nanosecond())/unit
}

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
