package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/wholefile"
)

type mergeCommand struct {
	Pieces   []string `arg:"" optional:"" help:"The division's pieces, or the folders that partial wrote them to."`
	Division int      `required:"" placeholder:"N" help:"The division to finish, counted from 0."`
	Share    int64    `group:"Speed and retries" default:"1" placeholder:"N" help:"Divide --rate and --byte-rate among this many merges that run at once."`
	stepFlags
	outputFlags
	targetFlags

	merged *sluice.Division
}

func (*mergeCommand) Help() string {
	return `A merge writes its rows as sluice query does. Given the same --to and flags as sluice plan, it loads
the rows instead, exactly once however often it runs. Files that it writes to a folder stay hidden until
you run sluice commit.

Example:

  sluice merge --plan plan.json --division 0 --output 0.parquet pieces`
}

func (c *mergeCommand) Run(ctx context.Context) error {
	switch err := c.check(); {
	case err != nil:
		return err
	case c.To == "":
		return c.write(ctx, c.run, func(*sluice.Result) folderWriter { return c.merged })
	case c.outputFlags != outputFlags{}:
		return usageError{errors.New("--output, --format and the other flags for output do not go with --to or SLUICE_TO")}
	case c.Share < 1:
		return usageError{errors.New("--share must be at least 1")}
	}
	for _, rate := range []*int64{&c.Rate, (*int64)(&c.ByteRate)} {
		if *rate > 0 {
			*rate = max(*rate/c.Share, 1)
		}
	}
	return c.load(ctx, c.To, c.run, summarize, func(_ *sluice.Result, to sluice.Destination) (bridge.Report, error) {
		return c.merged.Load(ctx, to)
	})
}

func (c *mergeCommand) run(ctx context.Context, consume consumer) error {
	return c.runWith(consume, func(limits []sluice.Option) (*sluice.Result, error) {
		plan, err := c.readPlan()
		if err != nil {
			return nil, err
		} else if c.Division < 0 || c.Division >= plan.Divisions() {
			return nil, usageError{fmt.Errorf("--division: the plan's last division is %d", plan.Divisions()-1)}
		}
		pieces, err := c.findPieces()
		if err != nil {
			return nil, err
		}
		isOutput := wholefile.Leads(c.Output)
		if isOutput(c.Plan) || slices.ContainsFunc(pieces, func(piece sluice.Piece) bool { return isOutput(piece.Name) }) {
			return nil, usageError{fmt.Errorf("--output %s is a file that the merge reads; name another", c.Output)}
		}
		if c.merged, err = plan.Merge(ctx, c.Division, pieces, append(stores(), limits...)...); err != nil {
			return nil, err
		}
		return c.merged.Result, nil
	})
}

// findPieces leaves it to the merge to tell which are missing.
func (c *mergeCommand) findPieces() (pieces []sluice.Piece, _ error) {
	for _, path := range c.Pieces {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			pieces = append(pieces, sluice.PieceFile(path))
			continue
		}
		folder := filepath.Join(path, strconv.Itoa(c.Division))
		files, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			if strings.HasSuffix(file.Name(), pieceExtension) {
				pieces = append(pieces, sluice.PieceFile(filepath.Join(folder, file.Name())))
			}
		}
	}
	return pieces, nil
}
