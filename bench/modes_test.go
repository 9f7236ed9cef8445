package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/random"
)

const (
	trialsPerRound    = 8
	trialRowsPerRound = 8000 // so that a large table gets fewer trials
)

// A trial is one random query over a folder of Parquet files. It uses only the public API.
type trial struct {
	*testing.T
	*rand.Rand
	query   random.Query
	folder  string   // that the query names
	files   []string // in it
	scratch string   // an empty folder
	spills  string
	tight   int64 // a budget under which most groupings and sorts spill
}

// errNoAnswer ends a trial that had nothing to compare, for a reason that the docs allow.
var errNoAnswer = errors.New("the query has no answer to compare")

// tryRandomQueries has a round for each seed: one table, and some trials on it. A trial
// returns the number of rows that it compared.
func tryRandomQueries(t *testing.T, rounds int, try func(*trial) (rows int, err error)) {
	seeds, err := random.Seeds(rounds)
	if err != nil {
		t.Fatal(err)
	}
	var trials, withRows atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d of %d queries gave rows", withRows.Load(), trials.Load())
		if trials.Load() >= 50 && withRows.Load() < trials.Load()/3 {
			t.Error("most queries fail or give no rows, so they prove little")
		}
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			folder, spills := t.ArtifactDir(), t.TempDir()
			table, files, err := random.NewFolder(folder, seed, random.Everything)
			if err != nil {
				t.Fatal(err)
			}
			for i := range min(trialsPerRound, 1+trialRowsPerRound/(1+table.Rows())) {
				r := rand.New(rand.NewPCG(seed, uint64(2+i)))
				tr := &trial{T: t, Rand: r, query: table.Query(), folder: folder, files: files, scratch: t.TempDir(), spills: spills}
				tr.tight = int64(4<<10 + 64*table.Rows()) // any less, and a state's many tiny runs take seconds to merge
				rows, err := try(tr)
				if err != nil && !errors.Is(err, errNoAnswer) {
					t.Errorf("%s %v\n%v", tr.query.Text, tr.query.Params, err)
				}
				trials.Add(1)
				withRows.Add(int64(min(rows, 1)))
			}
			if left, err := os.ReadDir(spills); len(left) > 0 || err != nil {
				t.Errorf("got the spill files %v and error %v, want none", left, err)
			}
		})
	}
}

// plain runs the query with the default options. Without an answer, the error is
// a data error or a fault.
func (tr *trial) plain() (*answer.Answer, error) {
	return answer.Sluice(tr.Context(), tr.query.Text, sluice.Params(tr.query.Params...))
}

// resources draws the options that must not change an answer.
func (tr *trial) resources() []sluice.Option {
	options := []sluice.Option{
		sluice.Threads(1 + tr.IntN(4)),
		sluice.Memory(oneOf(tr, 0, 0, tr.tight, tr.tight, 1<<20, 200<<20)),
		sluice.TempDir(tr.spills),
	}
	if tr.IntN(4) == 0 {
		options = append(options, sluice.NoPruning())
	}
	return options
}

// options adds the query's parameters and some more to its resources.
func (tr *trial) options(more ...sluice.Option) []sluice.Option {
	return append(append(tr.resources(), sluice.Params(tr.query.Params...)), more...)
}

func oneOf[T any](tr *trial, choices ...T) T { return choices[tr.IntN(len(choices))] }

// agree holds a run's error against that of the plain query. It returns nil if both have an answer.
func (tr *trial) agree(got, plain error) error {
	switch {
	case plain != nil && !answer.IsDataError(plain):
		return fmt.Errorf("the plain query: %w", plain)
	case got != nil && strings.Contains(got.Error(), "pass --memory"):
		return errNoAnswer
	case got != nil && !answer.IsDataError(got):
		return got
	case got == nil && plain == nil:
		return nil
	case got != nil && plain != nil, tr.query.MaySkipErrors:
		return errNoAnswer
	case got != nil:
		return fmt.Errorf("want the plain answer, got: %w", got)
	}
	return fmt.Errorf("got an answer, want the plain query's error: %w", plain)
}
