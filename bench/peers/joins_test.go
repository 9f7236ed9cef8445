package peers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/random"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/join"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/optimize"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
)

// TestRandomJoins has a round for each seed: six tables, and queries over them. Each runs with
// random workers, memory and method of joining, and some in the order that a load would give them.
func TestRandomJoins(t *testing.T) {
	seeds, err := random.Seeds(defaultRounds)
	must(t, err)
	var compared, withRows atomic.Int64
	t.Cleanup(func() {
		fmt.Printf("%6d queries over several tables agree, of which %d gave rows\n", compared.Load(), withRows.Load())
		if len(seeds) >= defaultRounds && 2*withRows.Load() < compared.Load() {
			t.Error("most queries gave no rows")
		}
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r, d := rand.New(rand.NewPCG(seed, 1)), openDuck(t)
			joins, tables := random.NewJoins(seed)
			s := query.Settings{Table: scan.Options{Formats: []scan.Format{parquet.Format}}}
			for name, rows := range tables {
				path := filepath.Join(t.ArtifactDir(), name+".parquet")
				d.exec(fmt.Sprintf("CREATE TABLE %s AS %s; COPY %[1]s TO '%[3]s' (ROW_GROUP_SIZE 2048)", name, rows, path))
				s.SetSource(name, query.Named{Path: path})
			}
			for range queriesPerRound {
				text, asLoad := joins.Query(), r.IntN(4) == 0
				env := physical.Env{
					Workers: 1 + r.IntN(4), Memory: []int64{0, 0, 4 << 20, 256 << 10}[r.IntN(4)], TempDir: t.TempDir(),
					BatchRows: []int{0, 0, 100}[r.IntN(3)], JoinMethod: join.Methods[r.IntN(len(join.Methods))],
				}
				rows, err := compareJoin(t.Context(), d, text, s, env, asLoad)
				if err != nil {
					t.Errorf("%s\n%+v, as a load: %t\n%v", text, env, asLoad, err)
					continue
				}
				compared.Add(1)
				withRows.Add(int64(min(rows, 1)))
			}
		})
	}
}

func compareJoin(ctx context.Context, d duck, text string, s query.Settings, env physical.Env, asLoad bool) (rows int, _ error) {
	statement, err := query.Parse(text, &s)
	if err != nil {
		return 0, err
	}
	q, err := query.Prepare(ctx, statement, s)
	if err != nil {
		return 0, err
	}
	defer q.Close()
	tree := q.Tree
	if asLoad {
		ordered, _ := query.Repeatable(tree)
		tree = &logical.Project{Input: ordered, Items: logical.Keep(tree.Columns()...)}
	}
	// The budgets are too small for a query's readers, so this goes around its check.
	run, err := physical.Build(optimize.Run(tree, optimize.Options{BatchRows: env.BatchRows}), env)
	if err != nil {
		return 0, err
	}
	got, err := answer.Records(ctx, bridge.Records(ctx, run.Result, run.Limits))
	if err != nil {
		return 0, err
	}
	want, err := d.answer(q.Schema(), text)
	if err != nil {
		return 0, fmt.Errorf("DuckDB: %w", err)
	}
	return len(want.Rows), answer.Compare(got, want, answer.Freedom{AnyOrder: true, AnyZero: true})
}
