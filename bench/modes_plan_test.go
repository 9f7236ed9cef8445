package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bench/answer"
)

func TestRandomPlans(t *testing.T) {
	tryRandomQueries(t, 16, func(tr *trial) (int, error) {
		cut := sluice.Cut{SplitRows: oneOf[int64](tr, 0, 1, 1, 50, 1000), Divisions: tr.IntN(6)}
		want, plainErr := tr.plain()
		got, err := tr.distributed(cut)
		if err = tr.agree(err, plainErr); err == nil {
			err = answer.Compare(got, want, tr.query.Freedom)
		}
		if err != nil {
			return 0, fmt.Errorf("%+v: %w", cut, err)
		}
		return len(want.Rows), nil
	})
}

// distributed returns the rows of all divisions in turn. The tasks get the plan as JSON.
func (tr *trial) distributed(cut sluice.Cut) (*answer.Answer, error) {
	made, err := sluice.NewPlan(tr.Context(), tr.query.Text, cut, tr.options()...)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(made)
	if err != nil {
		return nil, err
	}
	plan := new(sluice.Plan)
	if err := json.Unmarshal(text, plan); err != nil {
		return nil, err
	}
	pieces, err := tr.partials(plan)
	if err != nil {
		return nil, err
	}
	all := new(answer.Answer)
	for division, own := range pieces {
		tr.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		share, err := tr.merge(plan, division, own)
		if err != nil {
			return nil, fmt.Errorf("division %d: %w", division, err)
		}
		all = &answer.Answer{Names: share.Names, Types: share.Types, Rows: append(all.Rows, share.Rows...)}
	}
	return all, nil
}

// partials gives runs of splits to tasks, and returns each division's pieces.
func (tr *trial) partials(plan *sluice.Plan) ([][]sluice.Piece, error) {
	pieces := make([][]sluice.Piece, plan.Divisions())
	for from := 0; plan.Shuffles() && from < plan.Splits(); {
		to := from + 1 + tr.IntN(plan.Splits()-from)
		name := fmt.Sprintf("splits %d-%d", from, to-1)
		writers := make([]io.Writer, len(pieces))
		for division := range pieces {
			written := new(bytes.Buffer)
			writers[division] = written
			pieces[division] = append(pieces[division], sluice.Piece{Name: name, Open: func() (io.ReadCloser, error) {
				return io.NopCloser(bytes.NewReader(written.Bytes())), nil
			}})
		}
		if _, err := plan.Partial(tr.Context(), from, to, writers, tr.resources()...); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		from = to
	}
	return pieces, nil
}

func (tr *trial) merge(plan *sluice.Plan, division int, pieces []sluice.Piece) (*answer.Answer, error) {
	result, err := plan.Merge(tr.Context(), division, pieces, tr.resources()...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	records, err := result.Records(tr.Context())
	if err != nil {
		return nil, err
	}
	return answer.Records(tr.Context(), records)
}
