// Package distributed cuts a query into tasks that any scheduler may run and repeat: a plan,
// partial aggregations of splits of the input, and merges of divisions of the result.
package distributed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/block"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/load"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/scan"
)

// The defaults follow from the files alone, so that a job is the same on any cluster.
const (
	usualSplitRows    = 1 << 20
	splitsPerDivision = 4
	usualDivisions    = 256 // at most
)

// MaxDivisions is the most that a plan may have.
const MaxDivisions = 4096

// Cut is as in package sluice.
type Cut struct {
	SplitRows int64
	Divisions int
	Mode      bridge.Mode
	Key       []string
}

// Plan is a query cut into tasks.
type Plan struct {
	body planBody
	json []byte // of the body
	id   string // its hash
}

// NewPlan checks a statement against its files, and cuts it into tasks.
func NewPlan(ctx context.Context, statement query.Statement, s query.Settings, cut Cut) (*Plan, error) {
	if cut.SplitRows < 0 || cut.Divisions < 0 || cut.Divisions > MaxDivisions {
		return nil, fmt.Errorf("a plan has from 1 to %d divisions, and splits of at least one row", MaxDivisions)
	}
	if statement.Path() == "" {
		return nil, query.Refusal("a plan needs a query that reads files")
	}
	s.Table.Choose = chooseLasting
	q, err := query.Prepare(ctx, statement, s)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	b := planBody{Query: rawText(q.Text), Path: rawText(q.Path()), Reading: s.File, NoPruning: s.NoPruning, Shuffle: exchangeOf(q) != nil}
	b.Now, _ = q.Clock()
	b.Functions = rawText(q.Functions())
	if b.Params, err = storeParams(s.Params); err != nil {
		return nil, err
	} else if err := b.pin(ctx, q); err != nil {
		return nil, err
	} else if b.Splits, err = splitsOf(ctx, q, cmp.Or(cut.SplitRows, usualSplitRows)); err != nil {
		return nil, err
	}
	b.Divisions = cmp.Or(cut.Divisions, min((len(b.Splits)-1)/splitsPerDivision+1, usualDivisions))
	if !b.Shuffle {
		b.Divisions = min(b.Divisions, len(b.Splits))
	}
	if reason := indivisible(q, cut.Mode, cut.Key); reason != "" && b.Divisions > 1 {
		b.Divisions = 1
		if s.File.Notify != nil {
			s.File.Notify("one task finishes the query, since " + reason)
		}
	}
	return b.seal()
}

// pin notes the files of all a query's tables.
func (b *planBody) pin(ctx context.Context, q *query.Query) (err error) {
	var tables []plannedTable
	for _, t := range q.Tables {
		var table plannedTable
		if _, err := chooseLasting(t.Files(), nil); err != nil && !t.IsFeed() {
			return err
		} else if table.Outline, err = t.Outline(); err != nil {
			return err
		}
		for _, file := range t.Files() {
			table.Files = append(table.Files, plannedFile{rawText(file.Path), file.Size, file.Modified.UTC(), file.Version})
		}
		if q.Settings.Table.Stores[""] == nil && slices.ContainsFunc(table.Files, plannedFile.isRelative) {
			folder, err := os.Getwd()
			if err != nil {
				return err
			}
			b.Folder = rawText(folder)
		}
		tables = append(tables, table)
	}
	b.Files, b.Outline, b.Others = tables[0].Files, tables[0].Outline, tables[1:]
	b.Sources = make(map[string]rawText)
	for name, source := range q.Settings.Sources {
		b.Sources[name] = rawText(source.Path)
	}
	b.Lookups, _, err = load.SumLookups(ctx, q)
	return err
}

// splitsOf cuts the first table.
func splitsOf(ctx context.Context, q *query.Query, rows int64) ([]pushdown.Mark, error) {
	nodes := spine(q.Tree)
	if _, startsWithFiles := nodes[len(nodes)-1].(*logical.Scan); !startsWithFiles || !q.FollowsFirst() {
		return []pushdown.Mark{{}}, nil
	}
	rewrite := query.Rewrite(belowJoins)
	if _, times := q.Clock(); times != "" { // a later plan has to cut alike, to go on with this one's load
		rewrite = func(logical.Node) logical.Node { return nodes[len(nodes)-1] }
	}
	run, err := q.Build(rewrite)
	if err != nil {
		return nil, err
	}
	return run.Scan.Cut(ctx, rows)
}

// chooseLasting refuses files that another task could not be sure to read alike.
func chooseLasting(files []scan.Entry, _ []string) ([]bool, error) {
	for _, file := range files {
		if query.Spell([]scan.Entry{file}) == nil {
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

// Path returns the path that the query reads.
func (p *Plan) Path() string { return string(p.body.Path) }

// Splits counts the shares of the input.
func (p *Plan) Splits() int { return len(p.body.Splits) }

// Divisions counts the shares of the result.
func (p *Plan) Divisions() int { return p.body.Divisions }

// Shuffles reports whether rows or groups go from the splits to the divisions by their keys.
func (p *Plan) Shuffles() bool { return p.body.Shuffle }

// open prepares the query over the splits [from, to). rewrite may be nil.
func (p *Plan) open(ctx context.Context, from, to int, rewrite query.Rewrite, s query.Settings) (_ *query.Query, err error) {
	s = p.settings(s)
	if s.Params, err = loadParams(p.body.Params); err != nil {
		return nil, err
	}
	statement, err := query.Parse(string(p.body.Query), &s)
	if err != nil {
		return nil, err
	} else if planned := string(p.body.Functions); statement.Functions() != planned {
		return nil, query.Refusal("each task needs the plan's functions, in the same versions, as options: %s", cmp.Or(planned, "none"))
	}
	share, files := p.between(from, to)
	pinned := []query.Pinned{{Files: files, Outline: p.body.Outline}}
	for _, t := range p.body.Others {
		pinned = append(pinned, query.Pinned{Files: entriesOf(t.Files), Outline: t.Outline})
	}
	if len(pinned) != len(statement.Syntax.Sources()) {
		return nil, fmt.Errorf("the plan %w", block.ErrDamaged)
	} else if rewrite == nil && p.Splits() > 1 {
		rewrite = within(share)
	}
	q, err := query.Reopen(ctx, statement, s, pinned, rewrite)
	if err == nil {
		q.Listed = entriesOf(p.body.Files)
	}
	return q, err
}

// settings are those of a task, but for what the plan has settled.
func (p *Plan) settings(s query.Settings) query.Settings {
	notify := s.File.Notify
	s.File, s.NoPruning, s.Table.Outline = p.body.Reading, p.body.NoPruning, p.body.Outline
	s.File.Notify, s.Rejects = notify, query.Rejects{}
	s.Bind.Now = time.UnixMicro(p.body.Now)
	for name, path := range p.body.Sources {
		s.SetSource(name, query.Named{Path: string(path)})
	}
	if p.body.Folder != "" {
		s.SetStore("", scan.LocalFrom(string(p.body.Folder)))
	}
	return s
}

func (p *Plan) openFiles(ctx context.Context, files []scan.Entry, s query.Settings) (*scan.Table, error) {
	path := p.Path()
	if len(files) == 0 {
		path = "" // which needs no store
	}
	s.Table.Files = files
	return query.Open(ctx, path, s)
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
