package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/vector"
)

// halved counts the values that the function half has been given.
var halved int

// half is NULL for 0, and fails for an odd number.
func init() {
	bigint, text := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	ofNumber := func(s *expr.Step, args []*vector.Vector) *vector.Vector {
		out := s.Result()
		halved += out.Len
		for row, n := range vector.Values[int64](args[0]) {
			vector.Values[int64](out)[row] = n / 2
			if n == 0 {
				s.SetNull(row)
			} else if n%2 != 0 {
				s.Fail(row)
			}
		}
		return out
	}
	ofText := func(s *expr.Step, args []*vector.Vector) *vector.Vector {
		return s.Text(func(dst []byte, row int) []byte {
			return append(dst, args[0].Bytes(row)[:len(args[0].Bytes(row))/2]...)
		})
	}
	expr.Register("Half",
		expr.Scalar{Args: []arrow.DataType{bigint}, Result: bigint, Compute: ofNumber, Fault: "is not whole"},
		expr.Scalar{Args: []arrow.DataType{text}, Result: text, Compute: ofText})
}

func TestRegisteredFunctions(t *testing.T) {
	in := new(table).add("n", columnOf("int8", "4", "0", "NULL", "7"))
	checkForms(t, expr.NewEvaluator(in.bind("try(HALF(n))")), &in.Batch, []string{"2", "NULL", "NULL", "NULL"})
	checkForms(t, expr.NewEvaluator(in.bind("half(n || 'abc')")), &in.Batch, []string{"4a", "0a", "NULL", "7a"})
	checkError(t, in, "half(n)", "half(n) is not whole, given 7")
	checkError(t, in, "half(n / 2)", "cannot apply half to float64")
	checkError(t, in, "halv(n)", `did you mean "half"`)
	defer func() {
		if recover() == nil {
			t.Error("a name was registered twice")
		}
	}()
	unfilled := func(s *expr.Step, _ []*vector.Vector) *vector.Vector { return s.Result() }
	expr.Register("half", expr.Scalar{Result: arrow.PrimitiveTypes.Int8, Compute: unfilled})
}

func TestCostlyWorkIsDoneOnlyWhereNeeded(t *testing.T) {
	numbers := columnOf("int64", "2", "4", "6", "8", "10", "12", "14", "16", "18", "20")
	rows := cycle(1000, 10)
	in := new(table).add("n", new(vector.Buffer).Take(numbers, rows)).add("code", coded(numbers, rows, manyRows))
	for text, want := range map[string]int{
		"half(n) + half(n) > 0":                1000,
		"half(8) = n":                          1,
		"half(code) > n":                       10,
		"CASE WHEN n < 5 THEN half(n) END > 0": 200,
		"CASE WHEN n < 5 THEN 0 WHEN half(n) > 5 THEN 1 END":                     800,
		"CASE WHEN n > 99 THEN half(n) ELSE 1 END":                               0,
		"CASE WHEN half(n) < 5 THEN half(n) END":                                 1000,
		"coalesce(nullif(n, 2), half(n))":                                        100,
		"n > 4 OR half(n) = 1":                                                   200,
		"n = 2 AND half(n) = 1":                                                  100,
		strings.Repeat("nullif(", 200) + "half(n)" + strings.Repeat(", 1)", 200): 1000,
	} {
		halved = 0
		must(in.predicate(text).NewTester().Test(&in.Batch))
		if halved != want {
			t.Errorf("%.60s computes %d values, want %d", text, halved, want)
		}
	}
}

func TestResultsStayCodedOrInPlace(t *testing.T) {
	words := columnOf("string", " Alpha/1 ", "Beta/2")
	in := new(table).add("code", coded(words, cycle(8, 2), manyRows)).add("s", new(vector.Buffer).Take(words, cycle(8, 2)))
	eval := func(text string) *vector.Vector {
		return must(expr.NewEvaluator(in.bind(text)).Eval(&in.Batch)).Columns[0]
	}
	for _, text := range []string{
		"lower(code)", "CASE code WHEN 'a' THEN upper(code) ELSE code END", "CASE WHEN s > code THEN 'x' ELSE 'y' END",
		"dayname(DATE '2020-01-01' + length(s))",
	} {
		if eval(text).Dict == nil {
			t.Errorf("%s is not coded", text)
		}
	}
	for _, text := range []string{
		"trim(s)", "substr(s, 2)", "split_part(s, '/', 2)", `regexp_extract(s, '\d')`, "nullif(s, '')",
	} {
		if &eval(text).Data[0] != &words.Data[0] {
			t.Errorf("%s copies its strings", text)
		}
	}
}

func TestStringsThatGrowWithoutBoundFail(t *testing.T) {
	in := new(table).add("s", columnOf("string", strings.Repeat("a", 1<<16)))
	for text, rows := range map[string]int{`"replace"(s, 'a', s)`: 1, "repeat(s, 1000)": 5} {
		_, err := expr.NewEvaluator(in.bind(text)).Eval(take(&in.Batch, make([]uint32, rows)))
		if !errors.As(err, new(*expr.DataError)) || !strings.Contains(err.Error(), text+" makes more than 256 MiB") {
			t.Errorf("%s: got the error %v, want a DataError that names the limit", text, err)
		}
	}
}

func TestFieldsAndUUIDs(t *testing.T) {
	schema := must(expr.ParseColumns(`who struct(name text, home struct(zip int, "a b" bool), id uuid)`))
	rows := `[{"who": {"name": "x", "home": {"zip": 1}, "id": "AAECAwQFBgcICQoLDA0ODw=="}}, {"who": {"name": "y"}}, {}]`
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	in := new(table).add("who", must(vector.FromRecord(must(record, err))).Columns[0])
	for text, want := range map[string]string{
		"upper(who.NAME)":  "X Y NULL",
		"who.home.zip + 1": "2 NULL NULL",
		`(who).home."a b"`: "NULL NULL NULL",
		"who.home IS NULL": "false true true",
		"if(who.name = 'x', who.home.zip::text, '-')":     "1 - -",
		"[who][1]['id']::text":                            "00010203-0405-0607-0809-0a0b0c0d0e0f NULL NULL",
		"who.id::text":                                    "00010203-0405-0607-0809-0a0b0c0d0e0f NULL NULL",
		"who.id = '00010203-0405-0607-0809-0A0B0C0D0E0F'": "true NULL NULL",
	} {
		checkForms(t, expr.NewEvaluator(in.bind(text)), &in.Batch, strings.Fields(want))
	}
	checkError(t, in, "who.home.zap", `unknown field "zap"; did you mean "zip"? (line 1, column 10)`)
	checkError(t, in, "who.name.first", `name has no field "first": its type is string`)
	checkError(t, in, "who.id = 'x'", "'x' is not a valid uuid")
	checkError(t, in, "coalesce(who, 1)", "cannot mix struct<")
}

func TestColumnsAreReadAsTheyArePrinted(t *testing.T) {
	printed := func(schema *arrow.Schema) string {
		return joined(schema.NumFields(), ", ", func(i int) string {
			return schema.Field(i).Name + " " + format.TypeName(format.TypeOf(schema.Field(i)))
		})
	}
	const want = "id int64, from string, p decimal(12,2), f float32, at timestamptz, b binary(4), u uuid, l list<int32>, " +
		"m map<string, struct<a bool, b date>>"
	for _, text := range []string{want, `id BIGINT, "from" varchar(9), p numeric(12, 2), f real, at timestamp with time zone,
		b binary(4), u UUID, l int[], m MAP(text, STRUCT(a boolean, b date)),`} {
		if got := printed(must(expr.ParseColumns(text))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for text, want := range map[string]string{
		"": "expected a name", "a": "expected a type", "a int b": "expected a comma", "a int, a text": `"a" is given twice`,
		"a strng": `did you mean "string"`, "a " + strings.Repeat("list<", 1e5): "nests more than",
	} {
		if _, err := expr.ParseColumns(text); !errors.As(err, new(*expr.Error)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", text, err, want)
		}
	}
}

func TestParameters(t *testing.T) {
	in := new(table).add("n", columnOf("int32", "7"))
	for _, c := range []struct {
		text   string
		values []any
		want   string
	}{
		{"n * ? - -?", []any{"1.5", 2}, "((n * $1) - (-($2))) is 12.5"},
		{"concat($2, '?', ?, $1)", []any{"' OR 1 --", nil, true}, "concat($2, '?', $3, $1) is ?true' OR 1 --"},
		{"? + INTERVAL ?", []any{time.Unix(0, 0), "1 day"}, "($1 + CAST($2 AS INTERVAL)) is 1970-01-02 00:00:00+00"},
		{"? + ?", []any{1}, "parameter 2 has no value: 1 value is given"},
		{"$0", nil, "parameter 0 has no value"},
		{"$2", []any{1, 2}, "the query has no parameter 1, but 2 values are given"},
	} {
		e, err := expr.Parse(c.text, c.values...)
		got := fmt.Sprint(err)
		if err == nil {
			out := must(expr.NewEvaluator(must(expr.Bind(e, in.schema()))).Eval(&in.Batch))
			got = fmt.Sprint(e, " is ", texts(out.Columns[0])[0])
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestTheHostsZoneDoesNotMatter(t *testing.T) {
	defer func(local *time.Location) { time.Local = local }(time.Local)
	time.Local = time.FixedZone("", -5*3600)
	in := new(table).add("t", columnOf("timestamptz[us]", "2020-01-02 00:00:00"))
	e := expr.NewEvaluator(in.bind("concat_ws(' ', t = '2020-01-02', t::date, hour(t), strftime(t, '%H'))"))
	requireRows(t, e, &in.Batch, "flat", "true 2020-01-02 0 00")
}

func TestFunctionsAreJudgedOnlyOnProof(t *testing.T) {
	in := new(table).add("s", columnOf("string"))
	words := expr.Bounds{Min: []byte("ba"), Max: []byte("bc"), NoNulls: true}
	for want, conditions := range map[expr.Verdict][]string{
		expr.KeepsNone: {"s LIKE 'c%'", "s LIKE 'a_%z'", "starts_with(s, 'bd')", "s IS NOT DISTINCT FROM 'a'"},
		expr.KeepsSome: {"s LIKE 'bcd%'", "s LIKE 'b%z'", "s NOT LIKE 'b_'", "s ILIKE 'B%'", "upper(s) < 'a'", "s LIKE '%a'"},
		expr.KeepsAll:  {"s LIKE 'b%'", "s NOT LIKE 'a%z'"},
	} {
		if i := slices.IndexFunc(conditions, func(text string) bool {
			return in.predicate(text).Judge(func(int) expr.Bounds { return words }) != want
		}); i >= 0 {
			t.Errorf("%s lacks the verdict %d", conditions[i], want)
		}
	}
	for _, text := range []string{"coalesce(s, 'a') = 'a'", "concat(s, 'a') = 'a'", "s IS DISTINCT FROM 'a'"} {
		if in.predicate(text).Judge(func(int) expr.Bounds { return expr.Bounds{AllNulls: true} }) == expr.KeepsNone {
			t.Errorf("%s drops NULLs", text)
		}
	}
}
