package agg_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/decimal128"

	"github.com/sluice/sluice/agg"
	"github.com/sluice/sluice/internal/hashtable"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

func show(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		return fmt.Sprintf("%q", v)
	case float64:
		return fmt.Sprintf("%.9g", v+0)
	case decimal128.Num:
		return v.BigInt().String()
	case []any:
		return "[" + showAll(v) + "]"
	default:
		return fmt.Sprint(v)
	}
}

func showAll(values []any) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, show(value))
	}
	return strings.Join(texts, " ")
}

func order(a, b any) int {
	switch x := a.(type) {
	case []byte:
		return bytes.Compare(x, b.([]byte))
	case float64:
		return -cmp.Compare(-x, -b.(float64)) // which puts NaN last
	default:
		return exact(a).Cmp(exact(b))
	}
}

func exact(value any) *big.Int {
	switch v := value.(type) {
	case bool:
		return big.NewInt(int64(kernel.Bit(v)))
	case int64:
		return big.NewInt(v)
	default:
		n, _ := new(big.Int).SetString(show(value), 10)
		return n
	}
}

// naively computes one aggregate of the values that are not NULL.
func naively(function string, t arrow.DataType, values []any) string {
	if function == "count" {
		return fmt.Sprint(len(values))
	} else if len(values) == 0 {
		return "NULL"
	}
	switch function {
	case "min":
		return show(slices.MinFunc(values, order))
	case "max":
		return show(slices.MaxFunc(values, order))
	case "var_pop":
		return show(variance(t, values))
	}
	whole, float := new(big.Int), 0.0
	for _, value := range values {
		if x, ok := value.(float64); ok {
			float += x
		} else {
			float, _ = whole.Add(whole, exact(value)).Float64()
		}
	}
	if d, ok := t.(*arrow.Decimal128Type); ok {
		float /= math.Pow10(int(d.Scale))
	}
	if function == "avg" {
		return show(float / float64(len(values)))
	} else if arrow.IsFloating(t.ID()) {
		return show(float)
	}
	return whole.String()
}

func variance(t arrow.DataType, values []any) (squares float64) {
	floats, mean, n := make([]float64, len(values)), 0.0, float64(len(values))
	for i, value := range values {
		var ok bool
		if floats[i], ok = value.(float64); !ok {
			floats[i], _ = exact(value).Float64()
		}
		mean += floats[i]
	}
	for _, x := range floats[:len(floats)*min(len(floats)-1, 1)] {
		squares += (x - mean/n) * (x - mean/n) / n
	}
	if t == money {
		return squares / 1e4
	}
	return squares
}

// aggregate computes one call on the rows of a group.
func aggregate(call agg.Call, vectors []*vector.Vector, rows []int) string {
	v, by := vectors[call.Args[0]], vectors[call.Args[len(call.Args)-1]]
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) bool {
		return v.IsNull(row) || by.IsNull(row) || call.Filter != nil && vectors[*call.Filter].Scalar(row) != true
	})
	if call.Function == "arg_max" && len(rows) > 0 {
		return show(v.Scalar(slices.MaxFunc(rows, func(a, b int) int { return order(by.Scalar(a), by.Scalar(b)) })))
	}
	var values []any
	seen := map[string]bool{}
	for _, row := range rows {
		if value := v.Scalar(row); !call.Distinct || !seen[show(value)] {
			values, seen[show(value)] = append(values, value), true
		}
	}
	return naively(call.Function, v.Type, values)
}

func oracle(t *testing.T, columns []arrow.Array, spec agg.Spec) []string {
	var vectors []*vector.Vector
	for _, c := range columns {
		v, err := vector.FromArrow(c)
		if err != nil {
			t.Fatal(err)
		}
		vectors = append(vectors, v)
	}
	groups := map[string][]int{}
	for row := range columns[0].Len() {
		key := ""
		for _, column := range spec.Keys {
			key += show(vectors[column].Scalar(row)) + " "
		}
		groups[key] = append(groups[key], row)
	}
	var out []string
	for line, rows := range groups {
		for _, call := range spec.Calls {
			line += aggregate(call, vectors, rows) + " "
		}
		out = append(out, strings.TrimSuffix(line, " "))
	}
	slices.Sort(out)
	return out
}

var allTypes = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32,
	int64s, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, uint64s,
	arrow.PrimitiveTypes.Float32, doubles, money, huge, texts, texts, texts,
}

// randomColumn draws from a pool of values, and lets later rows draw from more of
// it, so that NULLs, long strings and wide ranges turn up while a table is in use.
func randomColumn(r *rand.Rand, rows int, types []arrow.DataType) arrow.Array {
	t := types[r.IntN(len(types))]
	pool := make([]string, 1+r.IntN(1<<r.IntN(11)))
	least := []int{36, 0, 0, 14}[len(pool)%4] // so that keys take each width
	for i := range pool {
		n := r.IntN(1 + i*i%120)
		switch id := t.ID(); {
		case i > 0 && r.IntN(20) == 0:
			pool[i] = "null"
		case id == arrow.BOOL:
			pool[i] = fmt.Sprint(n%2 == 0)
		case id == arrow.STRING:
			pool[i] = strings.Repeat("x\x00", 40)[:least+r.IntN(1+i%40)] + strings.Repeat(fmt.Sprint(n), min(i, 1))
		case arrow.IsFloating(id):
			pool[i] = []string{"NaN", "-0", "+Inf", fmt.Sprint(float64(n) / 4)}[min(r.IntN(200), 3)]
		case arrow.IsUnsignedInteger(id) || r.IntN(2) == 0:
			pool[i] = fmt.Sprint(n << r.IntN(min(t.(arrow.FixedWidthDataType).BitWidth()-7, 30)))
		default:
			pool[i] = fmt.Sprint(-n)
		}
	}
	entries, codes := column(t, strings.Join(pool, ",")), make([]string, rows)
	values := make([]string, rows)
	for row := range rows {
		code := r.IntN(1 + len(pool)*row/rows)
		codes[row], values[row] = fmt.Sprint(code), pool[code]
	}
	if r.IntN(2) == 0 {
		return column(t, strings.Join(values, ","))
	}
	coded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}
	return array.NewDictionaryArray(coded, column(coded.IndexType, strings.Join(codes, ",")), entries)
}

func randomAggregation(r *rand.Rand, rows int) (columns []arrow.Array, spec agg.Spec) {
	const condition, unique = 0, 1
	numbers := strings.Trim(strings.ReplaceAll(fmt.Sprint(r.Perm(rows)), " ", ","), "[]")
	columns = []arrow.Array{
		randomColumn(r, rows, allTypes[:1]), column([]arrow.DataType{int64s, doubles, huge, texts}[r.IntN(4)], numbers),
	}
	for range r.IntN(4) {
		spec.Keys, columns = append(spec.Keys, len(columns)), append(columns, randomColumn(r, rows, allTypes))
	}
	for range 2 {
		arg, c := len(columns), randomColumn(r, rows, allTypes)
		columns, spec.Calls = append(columns, c), append(spec.Calls, calls(arg, "count", "min", "max")...)
		spec.Calls = append(spec.Calls,
			agg.Call{Function: "arg_max", Args: []int{arg, unique}}, agg.Call{Function: "arg_max", Args: []int{arg, arg}})
		if _, err := agg.Lookup("var_pop")([]arrow.DataType{vector.ValueType(c.DataType())}); err == nil {
			spec.Calls = append(spec.Calls, calls(arg, "sum", "avg", "var_pop")...)
		}
	}
	spec.Calls = slices.DeleteFunc(spec.Calls, func(agg.Call) bool { return r.IntN(3) == 0 })
	for i := range spec.Calls {
		spec.Calls[i].Distinct = r.IntN(5) == 0
		if r.IntN(5) == 0 {
			spec.Calls[i].Filter = new(condition)
		}
	}
	return columns, spec
}

// alike allows fractions to differ in their last digit.
func alike(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return a == b || errA == nil && errB == nil && strings.Contains(a+b, ".") && math.Abs(x-y) < 2e-8*math.Abs(x)
}

func TestEveryWayAgreesWithTheOracle(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := 1 + r.IntN(1<<r.IntN(14))
		columns, spec := randomAggregation(r, rows)
		want := oracle(t, columns, spec)
		for w := range hashtable.HashedKey + 1 {
			spec.Workers, spec.Memory = 1+r.IntN(4), int64(r.IntN(2)<<r.IntN(20))
			got, err := grouped(streamOf(1+rows/20+r.IntN(rows), columns...), inMode(spec, w))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			compare(t, seed, got, want)
		}
	}
}

func compare(t *testing.T, seed uint64, got, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("seed %d: got %d rows, want %d", seed, len(got), len(want))
	}
	for i := range got {
		if !slices.EqualFunc(strings.Fields(got[i]), strings.Fields(want[i]), alike) {
			t.Fatalf("seed %d:\ngot  %s\nwant %s", seed, got[i], want[i])
		}
	}
}
