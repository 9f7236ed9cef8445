package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/wholefile"
)

const pieceExtension = ".piece"

type partialCommand struct {
	Splits splitRange `required:"" placeholder:"FIRST-LAST" help:"The splits to read, counted from 0: one, or a range such as 0-7."`
	Output string     `required:"" short:"o" placeholder:"DIR" help:"Write one piece for each division into this folder, as DIR/DIVISION/FIRST-LAST.piece."`
	stepFlags
}

type splitRange struct{ first, last int }

func (r *splitRange) UnmarshalText(text []byte) error {
	first, last, isRange := strings.Cut(string(text), "-")
	if !isRange {
		last = first
	}
	var firstErr, lastErr error
	r.first, firstErr = strconv.Atoi(first)
	if r.last, lastErr = strconv.Atoi(last); firstErr != nil || lastErr != nil || r.first > r.last {
		return fmt.Errorf("%q is neither a number nor a range such as 0-7", text)
	}
	return nil
}

func (*partialCommand) Help() string {
	return "A piece is a file with the partial groups of one division.\n\nExample:\n\n  sluice partial --plan plan.json --splits 0-3 --output pieces"
}

func (c *partialCommand) Run(ctx context.Context) error {
	limits, err := c.limits()
	if err != nil {
		return err
	}
	plan, err := c.readPlan()
	if err != nil {
		return err
	} else if c.Splits.last >= plan.Splits() {
		return usageError{fmt.Errorf("--splits: the plan's last split is %d", plan.Splits()-1)}
	}
	start := time.Now()
	name := fmt.Sprintf("%d-%d%s", c.Splits.first, c.Splits.last, pieceExtension)
	return writePieces(c.Output, name, plan.Divisions(), func(pieces []io.Writer) error {
		stats, err := plan.Partial(ctx, c.Splits.first, c.Splits.last+1, pieces, append(stores(), limits...)...)
		if err == nil && c.Stats {
			printStats(stats, 0, time.Since(start))
		}
		return err
	})
}

// writePieces has write fill a file in each division's folder. They get their name only
// once all are whole, so that copies of a task may run at once. They are not synced, since
// merge refuses a piece that a crash has spoilt.
func writePieces(folder, name string, divisions int, write func([]io.Writer) error) (err error) {
	var drafts []*os.File
	var pieces []io.Writer
	defer func() {
		for _, draft := range drafts {
			if err = cmp.Or(err, draft.Close()); err == nil {
				err = os.Rename(draft.Name(), filepath.Join(filepath.Dir(draft.Name()), name))
			}
			if err != nil {
				_ = os.Remove(draft.Name())
			}
		}
	}()
	for division := range divisions {
		own := filepath.Join(folder, strconv.Itoa(division))
		made := os.MkdirAll(own, 0o777)
		draft, err := os.Create(filepath.Join(own, wholefile.DraftPrefix+rand.Text()))
		if err != nil {
			return cmp.Or(made, err)
		}
		drafts, pieces = append(drafts, draft), append(pieces, draft)
	}
	return write(pieces)
}
