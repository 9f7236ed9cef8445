package sluice_test

import (
	"fmt"
	"hash/maphash"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	pq "github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/orc"
	"github.com/sluice/sluice/scan/parquet"
	"github.com/sluice/sluice/vector"
)

// A pruner tries random filters on a table, with pruning and without.
type pruner struct {
	*rand.Rand
	table   *scan.Table
	columns []int
	samples [][]any // of each column's values
	seed    maphash.Seed
}

// checkPruning returns how many pages and groups were pruned in all.
func checkPruning(t *testing.T, path string, filters int) (pages, groups int) {
	table := must(scan.Open(t.Context(), path, scan.Options{Formats: []scan.Format{parquet.Format, orc.Format}}))
	defer table.Close()
	p := &pruner{Rand: rand.New(rand.NewPCG(1, 2)), table: table, seed: maphash.MakeSeed()}
	for i, field := range table.Schema().Fields() {
		if kind := vector.KindOf(field.Type); kind != vector.Unsupported && !kind.Nested() && field.Type.ID() != arrow.NULL {
			p.columns = append(p.columns, i)
		}
	}
	p.Shuffle(len(p.columns), func(i, j int) { p.columns[i], p.columns[j] = p.columns[j], p.columns[i] })
	p.columns = p.columns[:min(len(p.columns), 12)]
	rows := p.sample(t)
	if rows == 0 || len(p.columns) == 0 {
		return 0, 0
	}
	for range min(filters, 2+2_000_000/rows) {
		e := p.condition(2)
		filter := must(expr.BindPredicate(e, table.Schema()))
		want, _ := p.digest(t, scan.Request{Filter: filter, NoPruning: true})
		got, stats := p.digest(t, scan.Request{Filter: filter, Workers: 3})
		if got != want || stats.Rows != stats.RowsPruned+stats.RowsRead {
			t.Fatalf("pruning changes the rows of the filter %s: %+v", describeFilter(sql.Tree(e)), stats)
		}
		pages, groups = pages+stats.PagesPruned, groups+stats.GroupsPruned
	}
	return pages, groups
}

func describeFilter(e *sql.Expr) string {
	switch e.Kind {
	case sql.KindLiteral:
		return fmt.Sprint(e.Value)
	case sql.KindColumn:
		return e.String()
	}
	var args []string
	for _, arg := range e.Args {
		args = append(args, describeFilter(arg))
	}
	return e.Name + "(" + strings.Join(args, ", ") + ")"
}

func (p *pruner) drain(t *testing.T, request scan.Request, visit func(*vector.Batch)) scan.Stats {
	request.Columns = p.columns
	s := must(p.table.Scan(request))
	if err := vector.Drain(t.Context(), s, func(b *vector.Batch) error { visit(b); return nil }); err != nil {
		t.Fatal(err)
	}
	return s.Stats()
}

func (p *pruner) sample(t *testing.T) (rows int) {
	p.samples = make([][]any, len(p.columns))
	return int(p.drain(t, scan.Request{BatchRows: 500}, func(b *vector.Batch) {
		for i, v := range b.Columns {
			for _, row := range []int{0, p.IntN(b.Len), p.IntN(b.Len), b.Len - 1} {
				value := v.Scalar(row)
				if text, ok := value.([]byte); ok {
					value = append([]byte{}, text...)
				}
				p.samples[i] = append(p.samples[i], value)
			}
		}
	}).Rows)
}

// digest hashes the rows of a scan in their order.
func (p *pruner) digest(t *testing.T, request scan.Request) (sum uint64, _ scan.Stats) {
	stats := p.drain(t, request, func(b *vector.Batch) {
		for row := range b.Len {
			for _, v := range b.Columns[:min(len(b.Columns), 3)] {
				switch value := v.Scalar(row).(type) {
				case []byte:
					sum = sum*31 + maphash.Bytes(p.seed, value)
				case float64:
					sum = sum*31 + math.Float64bits(value)
				default:
					sum = sum*31 + maphash.Comparable(p.seed, value)
				}
			}
		}
	})
	return sum, stats
}

func (p *pruner) condition(depth int) expr.Expr {
	i := p.IntN(len(p.columns))
	x := expr.ColAt(p.columns[i])
	switch choice := p.IntN(8 + 4*depth); {
	case choice < 3:
		return expr.Eq(x, p.literal(i))
	case choice < 5:
		return expr.Call([]string{"<", "<=", ">", ">=", "!="}[p.IntN(5)], x, p.literal(i))
	case choice == 5:
		return expr.In(x, p.literal(i), p.literal(i), p.literal(i))
	case choice == 6:
		return expr.Between(x, p.literal(i), p.literal(i))
	case choice == 7:
		return expr.IsNull(x)
	case choice%4 == 0:
		return expr.Not(p.condition(depth - 1))
	case choice%4 == 1:
		return expr.Or(p.condition(depth-1), p.condition(depth-1))
	default:
		return expr.And(p.condition(depth-1), p.condition(depth-1))
	}
}

// literal returns a value of a column, or one next to it.
func (p *pruner) literal(i int) expr.Expr {
	value, t := p.samples[i][p.IntN(len(p.samples[i]))], p.table.Schema().Field(p.columns[i]).Type
	if p.IntN(3) == 0 {
		switch v := value.(type) {
		case int64:
			value = v ^ 1
		case float64:
			value = -v
		case []byte:
			value = v[:len(v)*2/3]
		}
	}
	if value == nil {
		return expr.Lit(nil)
	}
	return sql.Constant(vector.ValueType(t), value)
}

func TestPruningChangesNoAnswerInTheCorpus(t *testing.T) {
	pruned := map[string]int{}
	eachCorpusFile(t, func(t *testing.T, path, shape string) {
		if shape != "refuse" {
			pages, _ := checkPruning(t, path, 30)
			pruned[filepath.Ext(path)] += pages
		}
	})
	if pruned[".orc"] == 0 || pruned[".parquet"] == 0 {
		t.Errorf("pruned these pages: %v", pruned)
	}
}

type indexedRow[I any] struct {
	ID     I        `parquet:"id"`
	Key    int64    `parquet:"key"`
	Large  uint64   `parquet:"large"`
	Text   *string  `parquet:"text"`
	Ratio  *float64 `parquet:"ratio"`
	Single float32  `parquet:"single"`
	Price  int64    `parquet:"price,decimal(2:12)"`
}

// writeIndexed writes 6000 rows in small pages, with Bloom filters, long strings, NaN and -0.
func writeIndexed[I int32 | int64](t *testing.T, path string) {
	random := rand.New(rand.NewPCG(3, 4))
	rows := make([]indexedRow[I], 6000)
	for i := range rows {
		zone := i / 200
		rows[i] = indexedRow[I]{ID: I(i), Key: 2 * random.Int64N(1e9), Large: uint64(i) * (math.MaxUint64 / 6000),
			Single: float32(zone) / 10, Price: int64(zone%7*100 - 300 + random.IntN(150))}
		if zone%5 != 0 {
			rows[i].Text = new(strings.Repeat("é", zone%12) + fmt.Sprint(random.IntN(300)))
			rows[i].Ratio = new([]float64{float64(zone), math.NaN(), math.Copysign(0, -1), math.Inf(1)}[random.IntN(zone%4+1)])
		}
	}
	var filters []pq.BloomFilterColumn
	for _, field := range pq.SchemaOf(rows[0]).Fields() {
		filters = append(filters, pq.SplitBlockFilter(16, field.Name()))
	}
	err := pq.WriteFile(path, rows, pq.MaxRowsPerRowGroup(2000), pq.PageBufferSize(1000), pq.BloomFilters(filters...))
	if err != nil {
		t.Fatal(err)
	}
}

func TestPruningChangesNoAnswerInIndexedFiles(t *testing.T) {
	folder := t.TempDir()
	writeIndexed[int32](t, filepath.Join(folder, "a"))
	writeIndexed[int64](t, filepath.Join(folder, "b"))
	if pages, groups := checkPruning(t, folder, 500); pages == 0 || groups == 0 {
		t.Errorf("pruned %d pages and %d groups", pages, groups)
	}
}

func TestExplainShowsWhatIndexesRuleOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	writeIndexed[int64](t, path)
	for where, want := range map[string]string{
		"id = 2500":       ": 1 of 3 row groups, 1 of 16 indexed pages, 128 of 6000 rows\n",
		"key = 999999999": ": 0 of 3 row groups, 0 of 6000 rows\n",
		"id % 2 = 0":      ": 3 of 3 row groups, 6000 of 6000 rows\n",
	} {
		plan := must(sluice.Explain(t.Context(), "SELECT text FROM "+quote(path)+" WHERE "+where))
		if !strings.Contains(plan, want) {
			t.Errorf("%s: got\n%s", where, plan)
		}
	}
}
