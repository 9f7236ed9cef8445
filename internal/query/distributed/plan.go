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

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/pushdown"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/logical"
	"github.com/sluice/sluice/internal/sql"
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
	s.Table.Choose = chooseLasting
	q, err := query.Prepare(ctx, statement, s)
	if err != nil {
		return nil, err
	}
	defer q.Close()
	if err := q.NeedOneTable("a plan"); err != nil {
		return nil, err
	}
	groups, _ := logical.FirstAggregate(q.Tree)
	if groups != nil && !groups.Input.Properties().RowByRow {
		return nil, query.Refusal("a plan cannot take a query that groups the rows of a window or of grouping sets")
	}
	b := planBody{Query: rawText(q.Text), Path: rawText(q.Path()), Reading: s.File, NoPruning: s.NoPruning, Shuffle: groups != nil}
	if b.Params, err = storeParams(s.Params); err != nil {
		return nil, err
	}
	if b.Outline, err = q.Table.Outline(); err != nil {
		return nil, err
	}
	if b.Splits, err = q.Latest().Scan.Cut(ctx, cmp.Or(cut.SplitRows, usualSplitRows)); err != nil {
		return nil, err
	}
	for _, file := range q.Table.Files() {
		b.Files = append(b.Files, plannedFile{rawText(file.Path), file.Size, file.Modified.UTC(), file.Version})
	}
	if s.Table.Stores[""] == nil && slices.ContainsFunc(b.Files, plannedFile.isRelative) {
		folder, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		b.Folder = rawText(folder)
	}
	b.Divisions = cmp.Or(cut.Divisions, min((len(b.Splits)-1)/splitsPerDivision+1, usualDivisions))
	if !b.Shuffle {
		b.Divisions = min(b.Divisions, len(b.Splits))
	}
	if reason := indivisible(q.Tree, cut.Mode, cut.Key); reason != "" && b.Divisions > 1 {
		b.Divisions = 1
		if s.File.Notify != nil {
			s.File.Notify("one task finishes the query, since " + reason)
		}
	}
	return b.seal()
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

// Shuffles reports whether the query groups.
func (p *Plan) Shuffles() bool { return p.body.Shuffle }

// open prepares the query over the splits [from, to). rewrite may be nil.
func (p *Plan) open(ctx context.Context, from, to int, rewrite query.Rewrite, s query.Settings) (_ *query.Query, err error) {
	s = p.settings(s)
	if s.Params, err = loadParams(p.body.Params); err != nil {
		return nil, err
	}
	statement := query.Statement{Text: string(p.body.Query)}
	if statement.Syntax, err = sql.Parse(statement.Text, s.Params...); err != nil {
		return nil, err
	} else if len(statement.Syntax.Sources()) != 1 {
		return nil, statement.NeedOneTable("a plan")
	}
	statement.Syntax.Sources()[0].Paths = []string{p.Path()} // which may have had a name
	share, files := p.between(from, to)
	table, err := p.openFiles(ctx, files, s)
	if err != nil {
		return nil, err
	}
	if rewrite == nil {
		rewrite = within(share)
	}
	q, err := query.New(ctx, statement, []query.Table{{Table: table, Source: statement.Syntax.Sources()[0], Settings: s}}, s, rewrite)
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
