package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/random"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/hashtable"
	engine "github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/query/optimize"
	"github.com/sluice/sluice/internal/query/physical"
	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/parquet"
)

const (
	defaultRounds   = 60
	queriesPerRound = 25
	rowsPerRound    = 150_000 // so that a large table gets fewer queries
)

// TestAgainstRowwise has a round for each seed: one table, and queries over it that
// each run with the default options and with random ones. The flag -artifacts keeps
// the tables.
func TestAgainstRowwise(t *testing.T) {
	seeds, err := random.Seeds(defaultRounds)
	if err != nil {
		t.Fatal(err)
	}
	var queries, withRows atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d queries gave rows", withRows.Load(), queries.Load())
		if queries.Load() >= 1000 && withRows.Load() < queries.Load()/2 {
			t.Error("most queries fail or give no rows, so they prove little")
		}
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			table, err := random.NewTable(filepath.Join(t.ArtifactDir(), "table.parquet"), seed, random.Everything)
			if err != nil {
				t.Fatal(err)
			}
			r, spills := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			for range min(queriesPerRound, 1+rowsPerRound/(1+table.Rows())) {
				queries.Add(1)
				if check(t, table.Query(), r, spills) > 0 {
					withRows.Add(1)
				}
			}
			if left, err := os.ReadDir(spills); len(left) > 0 || err != nil {
				t.Errorf("spill files are left: %v, %v", left, err)
			}
		})
	}
}

// check returns the number of rows that it compared.
func check(t *testing.T, query random.Query, r *rand.Rand, spills string) int {
	varied := physical.Env{
		Workers:   1 + r.IntN(4),
		BatchRows: []int{1 + r.IntN(9), 64, 1 + r.IntN(300), 1 + r.IntN(5000)}[r.IntN(4)],
		NoPruning: r.IntN(2) == 0,
		HashMode:  hashtable.Mode(r.IntN(int(hashtable.HashedKey) + 1)),
		Memory:    []int64{0, 1, 4 << 10, 64 << 10}[r.IntN(4)],
		TempDir:   spills,
	}
	want, wantErr := answer.Rowwise(query.Text, 1+r.IntN(2), query.Params...)
	if wantErr != nil && !errors.Is(wantErr, rowwise.ErrData) {
		t.Errorf("%s\nrowwise: %v", query.Text, wantErr)
		return 0
	}
	for _, options := range []physical.Env{{}, varied} {
		got, err := runPlan(t.Context(), query, options)
		switch {
		case wantErr == nil && err == nil:
			err = answer.Compare(got, want, query.Freedom)
		case wantErr != nil && answer.IsDataError(err):
			err = nil
		case wantErr != nil && err == nil && !query.MaySkipErrors:
			err = fmt.Errorf("no error, but rowwise has: %w", wantErr)
		}
		if err != nil {
			t.Errorf("%s %v\n%+v\n%v", query.Text, query.Params, options, err)
			break
		}
	}
	if wantErr != nil {
		return 0
	}
	return len(want.Rows)
}

func runPlan(ctx context.Context, query random.Query, options physical.Env) (*answer.Answer, error) {
	s := engine.Settings{Env: options, Params: query.Params, Table: scan.Options{Formats: []scan.Format{parquet.Format}}}
	statement, err := engine.Parse(query.Text, &s)
	if err != nil {
		return nil, err
	}
	table, err := engine.Open(ctx, statement.Path(), s)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	tree, err := logical.Bind(statement.Syntax, logical.Tables{statement.Syntax.Sources()[0]: table}, logical.Options{})
	if err != nil {
		return nil, err
	}
	// The budgets are far too small for a query's readers, so this goes around its check.
	run, err := physical.Build(optimize.Run(tree, optimize.Options{NoPruning: options.NoPruning, BatchRows: options.BatchRows}), options)
	if err != nil {
		return nil, err
	}
	return answer.Records(ctx, bridge.Records(ctx, run.Result, run.Limits))
}
