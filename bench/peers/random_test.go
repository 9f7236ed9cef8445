package peers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/dataset"
	"github.com/sluice/sluice/bench/random"
)

const (
	defaultRounds   = 40
	queriesPerRound = 25
	// mostSkipped is the share of queries that may be without comparison.
	mostSkipped = 0.03
)

// An outcome is what became of a query.
type outcome string

const (
	sameRows    outcome = "compared: the same rows"
	noRows      outcome = "compared: no rows from either"
	bothFail    outcome = "compared: a value makes both fail"
	different   outcome = "compared: DIFFERENT"
	narrowSum   outcome = "not comparable: a sum of integers is an int64 in sluice"
	wideSum     outcome = "not comparable: a sum passes 128 bits on the way, which only DuckDB minds"
	sluiceSkips outcome = "not comparable: DuckDB fails on a value that sluice need not compute"
	duckDBSkips outcome = "not comparable: sluice fails on a value that DuckDB need not compute"
)

var narrowSumError = regexp.MustCompile(`sum does not fit in 64 bits|"sum\(.* overflows int64`)

// TestRandomQueries has a round for each seed: one table, and queries over it. The
// flag -artifacts keeps the tables.
func TestRandomQueries(t *testing.T) {
	seeds, err := random.Seeds(defaultRounds)
	must(t, err)
	var mu sync.Mutex
	counts := make(map[outcome]int)
	t.Cleanup(func() { report(t, counts) })
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			path, plain := filepath.Join(t.ArtifactDir(), "table.parquet"), filepath.Join(t.ArtifactDir(), "plain.parquet")
			table, err := random.NewTable(path, seed, random.LikeDuckDB)
			must(t, err)
			must(t, table.WritePlain(plain)) // DuckDB cannot read every encoding of every type
			d := openDuck(t)
			d.exec("CREATE TABLE t AS FROM read_parquet(?, hive_partitioning = false)", plain)
			for range queriesPerRound {
				query := table.Query()
				text := strings.Replace(query.Text, dataset.From(path), "FROM t", 1)
				o, err := compare(t.Context(), d, query, text)
				if err != nil {
					t.Errorf("%s %v\n%v", text, query.Params, err)
				}
				mu.Lock()
				counts[o]++
				mu.Unlock()
			}
		})
	}
}

func report(t *testing.T, counts map[outcome]int) {
	var all, skipped int
	for _, o := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%6d %s\n", counts[o], o)
		all += counts[o]
		if strings.HasPrefix(string(o), "not comparable") {
			skipped += counts[o]
		}
	}
	if all >= defaultRounds*queriesPerRound && (float64(skipped) > mostSkipped*float64(all) || counts[sameRows] < all/2) {
		t.Errorf("of %d queries, %d were not comparable and only %d gave rows", all, skipped, counts[sameRows])
	}
}

func compare(ctx context.Context, d duck, query random.Query, duckText string) (outcome, error) {
	result, err := sluice.Query(ctx, query.Text, sluice.Params(query.Params...))
	if err != nil {
		return different, err
	}
	defer result.Close()
	var got *answer.Answer
	records, err := result.Records(ctx)
	if err == nil {
		got, err = answer.Records(ctx, records)
	}
	want, duckErr := d.answer(result.Schema(), duckText, query.Params...)
	switch {
	case err != nil && !answer.IsDataError(err), duckErr != nil && !isDataError(duckErr):
	case err != nil && duckErr != nil:
		return bothFail, nil
	case err != nil && narrowSumError.MatchString(err.Error()):
		return narrowSum, nil
	case err == nil && duckErr != nil && strings.Contains(duckErr.Error(), "Overflow in HUGEINT addition"):
		return wideSum, nil
	case err != nil && query.MaySkipErrors:
		return duckDBSkips, nil
	case duckErr != nil && query.MaySkipErrors:
		return sluiceSkips, nil
	case err == nil && duckErr == nil:
		if err := answer.Compare(got, want, query.Freedom); err != nil {
			return different, err
		} else if len(got.Rows) == 0 {
			return noRows, nil
		}
		return sameRows, nil
	}
	return different, fmt.Errorf("sluice: %w\nDuckDB: %w", err, duckErr)
}

func isDataError(err error) bool {
	fault, ok := errors.AsType[*duckdb.Error](err)
	return ok && slices.Contains([]duckdb.ErrorType{
		duckdb.ErrorTypeOutOfRange, duckdb.ErrorTypeConversion, duckdb.ErrorTypeInvalidInput, duckdb.ErrorTypeDivideByZero,
	}, fault.Type)
}
