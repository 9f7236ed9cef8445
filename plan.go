package sluice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/sql"
	"github.com/sluice/sluice/scan"
)

// The defaults follow from the files alone, so that a job is the same on any cluster.
const (
	usualSplitRows    = 1 << 20
	splitsPerDivision = 4
	usualDivisions    = 256 // at most
)

// MaxDivisions is the most that a plan may have. A task writes a piece for each.
const MaxDivisions = 4096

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
// concurrent use. docs/spark.md has the rules.
type Plan struct {
	body planBody
	json []byte // of the body
	id   string // its hash
}

// NewPlan checks a query against its files, and cuts it into tasks. The same files and
// arguments give the same plan.
func NewPlan(ctx context.Context, query string, cut Cut, options ...Option) (*Plan, error) {
	if cut.SplitRows < 0 || cut.Divisions < 0 || cut.Divisions > MaxDivisions {
		return nil, fmt.Errorf("a plan has from 1 to %d divisions, and splits of at least one row", MaxDivisions)
	}
	given := settingsOf(options)
	if given.state != (stateSettings{}) {
		return nil, errors.New("a state lies on one machine, and so cannot be used in a plan")
	}
	r, err := Query(ctx, query, append(slices.Clip(options), func(s *settings) { s.table.Choose = chooseLasting })...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	first := r.plan()
	b := planBody{
		Query: rawText(query), Path: rawText(r.Path()), Reading: r.file, NoPruning: given.plan.NoPruning,
		Shuffle: first.Shape.Aggregates || first.Shape.Distinct,
	}
	if b.Params, err = storeParams(r.params); err != nil {
		return nil, err
	}
	if b.Outline, err = r.table.Outline(); err != nil {
		return nil, err
	}
	if b.Splits, err = first.Scan.Cut(ctx, cmp.Or(cut.SplitRows, usualSplitRows)); err != nil {
		return nil, err
	}
	for _, file := range r.table.Files() {
		b.Files = append(b.Files, plannedFile{rawText(file.Path), file.Size, file.Modified.UTC(), file.Version})
	}
	if given.table.Stores[""] == nil && slices.ContainsFunc(b.Files, plannedFile.isRelative) {
		folder, err := os.Getwd()
		if b.Folder = rawText(folder); err != nil {
			return nil, err
		}
	}
	b.Divisions = cmp.Or(cut.Divisions, min((len(b.Splits)-1)/splitsPerDivision+1, usualDivisions))
	if !b.Shuffle {
		b.Divisions = min(b.Divisions, len(b.Splits))
	}
	if reason := indivisible(first, cut.Mode, cut.Key); reason != "" && b.Divisions > 1 {
		if b.Divisions = 1; given.file.Notify != nil {
			given.file.Notify("one task finishes the query, since " + reason)
		}
	}
	return b.seal()
}

// chooseLasting refuses files that another task could not be sure to read alike.
func chooseLasting(files []scan.Entry, _ []string) ([]bool, error) {
	for _, file := range files {
		if identify([]scan.Entry{file}) == nil {
			return nil, &scan.Error{Path: file.Path, Err: errors.New(
				"tasks can share only files that have a time or a version, and no pipe; save it to a file")}
		}
	}
	return slices.Repeat([]bool{true}, len(files)), nil
}

func (f plannedFile) isRelative() bool {
	path := strings.TrimPrefix(string(f.Path), "file://")
	return !filepath.IsAbs(path) && !strings.Contains(path, "://")
}

// indivisible says why the rows of a result have to meet in one task, or returns "".
func indivisible(p *plan.Plan, mode bridge.Mode, key []string) string {
	isInKey := func(column int) bool {
		return column >= 0 && slices.ContainsFunc(key, func(name string) bool {
			return strings.EqualFold(name, p.Result.Schema().Field(column).Name)
		})
	}
	switch s := p.Shape; {
	case s.Aggregates && len(p.KeyColumns) == 0:
		return "it has no GROUP BY"
	case s.Sorts || s.Limits:
		return "ORDER BY, LIMIT and OFFSET look at all rows"
	case s.Aggregates && s.Distinct:
		return "DISTINCT looks at all groups"
	case mode == bridge.Replace:
		return "a table is replaced in one transaction"
	case mode == bridge.Upsert && (len(p.KeyColumns) == 0 ||
		slices.ContainsFunc(p.KeyColumns, func(column int) bool { return !isInKey(column) })):
		return "rows of one --key could lie in several divisions, unless that has all the keys of a GROUP BY"
	default:
		return ""
	}
}

// Path returns the path that the query reads.
func (p *Plan) Path() string { return string(p.body.Path) }

// Splits counts the shares of the input. There is at least one.
func (p *Plan) Splits() int { return len(p.body.Splits) }

// Divisions counts the shares of the result. There is only one if the query or the load
// needs all rows in one place, as ORDER BY does.
func (p *Plan) Divisions() int { return p.body.Divisions }

// Shuffles reports whether the query groups. If not, Merge needs no pieces, since it reads
// its division's splits by itself, and the divisions in turn have the rows in input order.
func (p *Plan) Shuffles() bool { return p.body.Shuffle }

// open prepares the query over the splits [from, to). Of the options, those that say
// how to read files give way to the plan's.
func (p *Plan) open(ctx context.Context, from, to int, group grouper, options []Option) (*Result, error) {
	params, err := loadParams(p.body.Params)
	if err != nil {
		return nil, err
	}
	query, err := sql.Parse(string(p.body.Query), params...)
	if err != nil {
		return nil, err
	}
	s := p.settings(options)
	share, files := p.between(from, to)
	s.plan.Share, s.plan.Grouper = &share, group
	table, err := p.openFiles(ctx, files, s)
	if err != nil {
		return nil, err
	}
	r := &Result{query: query, table: table, settings: s, listed: entriesOf(p.body.Files), text: string(p.body.Query), params: params, file: s.file}
	if r.latest, r.options, err = planWithin(ctx, query, r.table, s.plan); err != nil {
		_ = table.Close()
		return nil, err
	}
	return r, nil
}

// settings are those of some options, but for what the plan has settled.
func (p *Plan) settings(options []Option) settings {
	s := settingsOf(options)
	notify := s.file.Notify
	s.file, s.plan.NoPruning, s.table.Outline = p.body.Reading, p.body.NoPruning, p.body.Outline
	if s.file.Notify = notify; p.body.Folder != "" {
		Store("", scan.LocalFrom(string(p.body.Folder)))(&s)
	}
	return s
}

func (p *Plan) openFiles(ctx context.Context, files []scan.Entry, s settings) (*scan.Table, error) {
	path := p.Path()
	if s.table.Files = files; len(files) == 0 {
		path = "" // which needs no store
	}
	return open(ctx, path, s)
}

// between returns the files that some splits lie in, and their share of those files.
func (p *Plan) between(from, to int) (pushdown.Share, []scan.Entry) {
	if from == to {
		return pushdown.Share{}, entriesOf(nil)
	}
	start, end := p.body.Splits[from], pushdown.Mark{File: len(p.body.Files)}
	if to < p.Splits() {
		end = p.body.Splits[to]
	}
	last := end.File
	if end.Group > 0 || end.At > 0 {
		last++
	}
	files := entriesOf(p.body.Files[start.File:last])
	start.File, end.File = 0, end.File-start.File
	return pushdown.Share{From: start, To: end}, files
}
