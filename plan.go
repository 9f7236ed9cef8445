package sluice

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query/distributed"
	"github.com/sluice/sluice/scan"
)

// MaxDivisions is the most that a plan may have. A task writes a piece for each.
const MaxDivisions = distributed.MaxDivisions

// Cut says how to cut a query into tasks. The zero Cut suits most.
type Cut struct {
	// SplitRows is about how many rows of the input make a split; 0 means 2²⁰.
	SplitRows int64
	// Divisions is the most that the result is divided into; 0 means one for every four
	// splits, up to 256.
	Divisions int
	// Mode and Key are those of the [Destination], if the result is to be loaded.
	Mode bridge.Mode
	Key  []string
}

// Plan is a query cut into tasks that may run in any order, on any machines, and any
// number of times. [Plan.Partial] turns splits of the input into pieces, one for each
// division of the result, and [Plan.Merge] turns a division's pieces into its rows.
//
// A plan travels as JSON. It holds the query, its parameters, the options for reading
// and the files' identities, but nothing of a store or a target. It is safe for
// concurrent use. docs/plans.md has the rules.
type Plan struct{ plan distributed.Plan }

// NewPlan checks a query against its files, and cuts it into tasks. The same files and
// arguments give the same plan, unless the query reads the clock: a plan fixes its time.
func NewPlan(ctx context.Context, query string, cut Cut, options ...Option) (*Plan, error) {
	s := settingsOf(options)
	if s.state != (stateSettings{}) {
		return nil, errors.New("a state lies on one machine, and so cannot be used in a plan")
	}
	statement, err := s.parse(ctx, query)
	if err != nil {
		return nil, err
	}
	plan, err := distributed.NewPlan(ctx, statement, s.Settings, distributed.Cut(cut))
	if err != nil {
		return nil, err
	}
	return &Plan{*plan}, nil
}

// MarshalJSON writes the plan, with a version and a checksum.
func (p *Plan) MarshalJSON() ([]byte, error) { return p.plan.MarshalJSON() }

// UnmarshalJSON reads a plan, of which only the spacing may have changed.
func (p *Plan) UnmarshalJSON(data []byte) error { return p.plan.UnmarshalJSON(data) }

// Path returns the path that the query reads.
func (p *Plan) Path() string { return p.plan.Path() }

// Splits counts the shares of the input. There is at least one.
func (p *Plan) Splits() int { return p.plan.Splits() }

// Divisions counts the shuffle partitions, which are the shares of the result. There is only one if the query or the load
// needs all rows in one place, as ORDER BY does.
func (p *Plan) Divisions() int { return p.plan.Divisions() }

// Shuffles reports whether the query groups. If not, Merge needs no pieces, since it reads
// its division's splits by itself, and the divisions in turn have the rows in input order.
func (p *Plan) Shuffles() bool { return p.plan.Shuffles() }

// Partial reads the splits from one up to another, which it leaves out, and writes their
// groups' states as a piece for each division. A group belongs to the division that is
// the remainder of its keys' [agg.StableHash]. A file that is not as it was planned is
// an error that matches [scan.ErrChanged].
//
// The options give stores, threads and memory. Those for reading files are the plan's.
func (p *Plan) Partial(ctx context.Context, from, to int, pieces []io.Writer, options ...Option) (scan.Stats, error) {
	return p.plan.Partial(ctx, from, to, pieces, settingsOf(options).Settings)
}

// Prepare readies a table for the plan's divisions, and is called once before they load
// it. It creates the table if asked, refuses what many tasks cannot do safely, and applies
// the rules for running a job again to the whole job. See [bridge.Divide].
//
// If the query reads the clock, and goes on with a load that has stopped, the plan takes
// that load's time. So call Prepare before the plan is marshalled or used by any task.
//
// The options are as for [Plan.Partial], since each file that is new to the table is read for its content.
func (p *Plan) Prepare(ctx context.Context, to Destination, options ...Option) (bridge.Report, error) {
	return p.plan.Prepare(ctx, to, settingsOf(options).Settings)
}
