package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
	"github.com/sluice/sluice/bench/rowwise"
	"github.com/sluice/sluice/expr"
)

// TestRandomStates lets the files arrive in any order, a few at a time. After each run,
// all that the runs have given must add up to the plain answer over the files so far.
func TestRandomStates(t *testing.T) { tryRandomQueries(t, 12, (*trial).incremental) }

func (tr *trial) incremental() (rows int, _ error) {
	inbox := filepath.Join(tr.scratch, "inbox")
	if err := os.Mkdir(inbox, 0o700); err != nil {
		return 0, err
	}
	tr.query.Text = strings.Replace(tr.query.Text, tr.folder, inbox, 1)
	due := slices.Clone(tr.files)
	tr.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	sum := new(answer.Answer)
	for arrived := 0; arrived < len(due); {
		batch := due[arrived:min(len(due), max(1, arrived+tr.IntN(3)))]
		for _, file := range batch {
			if err := os.Link(file, filepath.Join(inbox, filepath.Base(file))); err != nil {
				return 0, err
			}
		}
		arrived += len(batch)
		if err := tr.advance(sum); err != nil {
			return 0, fmt.Errorf("after the files %v: %w", due[:arrived], err)
		}
	}
	return len(sum.Rows), nil
}

// advance runs the query with its state, and adds the rows to those of the earlier runs.
func (tr *trial) advance(sum *answer.Answer) error {
	q := tr.query
	keepsGroups := q.Groups || q.Distinct
	needsAll := q.Having || q.Limits
	all := keepsGroups && (needsAll || tr.IntN(4) == 0)
	options := []sluice.Option{sluice.State(filepath.Join(tr.scratch, "state"))}
	if needsAll {
		_, err := answer.Sluice(tr.Context(), q.Text, tr.options(options...)...)
		if !errors.As(err, new(*expr.Error)) || !strings.Contains(err.Error(), "sluice.EmitAll") {
			return errors.Join(errors.New("want a refusal that names sluice.EmitAll"), err)
		} else if !keepsGroups {
			return errNoAnswer
		}
	}
	if all {
		options = append(options, sluice.EmitAll())
	}
	if tr.IntN(4) == 0 { // a run that dies before it commits leaves no trace
		_, err := answer.Sluice(tr.Context(), q.Text, append(tr.options(options...), sluice.ManualCommit())...)
		if err != nil && !answer.IsDataError(err) {
			return tr.agree(err, nil)
		}
	}
	want, plainErr := tr.plain()
	got, err := answer.Sluice(tr.Context(), q.Text, tr.options(options...)...)
	if err := tr.agree(err, plainErr); err != nil {
		return err
	}
	switch {
	case all:
		sum.Rows = nil
	case q.Groups:
		sum.Rows = withoutKeysOf(got.Rows, sum.Rows, q.Keys)
	}
	*sum = answer.Answer{Names: got.Names, Types: got.Types, Rows: append(sum.Rows, got.Rows...)}
	if !all { // sorting for the comparison leaves the two zeros in any order
		q.AnyOrder, q.AnyZero = true, true
	}
	return answer.Compare(sum, want, q.Freedom)
}

// withoutKeysOf returns the old rows that an upsert of the fresh ones would leave as they are.
func withoutKeysOf(fresh, old [][]rowwise.Value, keys int) [][]rowwise.Value {
	byKey := func(x, y []rowwise.Value) int { return slices.CompareFunc(x[:keys], y[:keys], rowwise.Compare) }
	sorted := slices.SortedFunc(slices.Values(fresh), byKey)
	return slices.DeleteFunc(old, func(row []rowwise.Value) bool {
		_, found := slices.BinarySearchFunc(sorted, row, byKey)
		return found
	})
}
