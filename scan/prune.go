package scan

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/expr"
)

// A task is a group that statistics could not rule out, or a sequence.
type task struct {
	Group
	source   *source
	file     int    // the source's index
	index    int    // of the group
	order    int    // among the scan's tasks
	open     []bool // for each condition, whether rows have to be tested
	siblings *int   // how many groups of the source may still match; under scanner.mu

	standing    *standing // nil without a Top
	firstNumber int64     // of its rows, in a scan that numbers them

	narrowing sync.Mutex
	spans     *[]span // the rows that indexes could not rule out; nil until they are tried

	done atomic.Int64 // rows that the workers are through with
}

// schedule fills the queue, once.
func (s *scanner) schedule(ctx context.Context) error {
	s.addRuntimeFilters()
	s.scheduling.Do(func() {
		if s.pushed.Late != nil {
			s.tasks, s.scheduleErr = lateTasks(ctx, s.pushed.Late)
		} else {
			s.scheduleErr = s.listTasks(ctx)
		}
		var rows int64
		for i, t := range s.tasks {
			t.order, t.firstNumber, rows = i, rows, rows+t.Rows
		}
		s.queue.fill(s.tasks)
	})
	return s.scheduleErr
}

func (s *scanner) listTasks(ctx context.Context) error {
	sources := s.table.sources
	tasks := make([][]*task, len(sources))
	err := each(ctx, len(sources), s.table.parallel, func(ctx context.Context, i int) (err error) {
		if uint64(i) < s.start.file {
			return nil
		}
		if tasks[i], err = s.tasksOf(ctx, sources[i]); err != nil {
			return sources[i].blame(ctx, err)
		}
		for _, t := range tasks[i] {
			t.file = i
		}
		return nil
	})
	s.tasks = slices.Concat(tasks...)
	s.seek()
	s.clip()
	s.keepTop()
	return err
}

// Survey implements [pushdown.Scan].
func (s *scanner) Survey(ctx context.Context) error {
	if err := s.schedule(ctx); err != nil {
		return err
	}
	return each(ctx, len(s.tasks), s.table.parallel, func(ctx context.Context, i int) error {
		t := s.tasks[i]
		if t.source.isSequence() || len(s.judged(t.source, t.open)) == 0 {
			return nil
		}
		file, release, err := t.source.use(ctx)
		if err != nil {
			return t.source.blame(ctx, err)
		}
		defer release()
		_, err = s.narrow(t, file)
		return err
	})
}

func (s *scanner) tasksOf(ctx context.Context, source *source) (tasks []*task, err error) {
	groups := source.groups
	var file File
	if source.isSequence() {
		groups = []Group{{}}
	} else if top := s.pushed.Top; len(s.judged(source, nil)) > 0 || top != nil && s.table.columns[top.Column].isStored(source) {
		var release func()
		if file, release, err = source.use(ctx); err != nil {
			return nil, err
		}
		defer release()
	}
	var rows, rowsPruned int64
	matching := 0
	for index, group := range groups {
		rows += group.Rows
		open := make([]bool, len(s.conditions))
		if !s.judge(open, func(column int) expr.Bounds { return s.table.columns[column].bounds(source, file, index) }) {
			rowsPruned += group.Rows
			continue
		}
		matching++
		if group.Rows > 0 || source.isSequence() {
			tasks = append(tasks, &task{Group: group, source: source, index: index, open: open, siblings: &matching})
		}
	}
	if s.pushed.Top != nil {
		for _, t := range tasks {
			t.standing = new(s.standingOf(t, file))
		}
	}
	s.count(func(stats *Stats) {
		stats.Rows, stats.RowsPruned = stats.Rows+rows, stats.RowsPruned+rowsPruned
		if !source.isSequence() {
			stats.Groups, stats.GroupsPruned = stats.Groups+len(groups), stats.GroupsPruned+len(groups)-matching
		}
		if matching == 0 && len(groups) > 0 {
			stats.FilesPruned++
		}
	})
	return tasks, nil
}

// ruleOut counts a group that turns out to have no row to read.
func (t *task) ruleOut(stats *Stats) {
	stats.RowsPruned += t.Rows
	stats.GroupsPruned++
	*t.siblings--
	if *t.siblings == 0 {
		stats.FilesPruned++
	}
}

// judge reports whether rows within bounds may match, and notes in open which
// conditions they have to be tested against.
func (s *scanner) judge(open []bool, bounds func(column int) expr.Bounds) bool {
	for i, condition := range s.conditions {
		verdict := expr.KeepsSome
		if !s.request.NoPruning {
			verdict = condition.Judge(bounds)
		}
		if verdict == expr.KeepsNone {
			return false
		}
		open[i] = verdict == expr.KeepsSome && (!s.pushed.Tolerant || !condition.CanFail())
	}
	return true
}

// judged lists the stored columns whose statistics can decide an open condition.
// If open is nil, all conditions are.
func (s *scanner) judged(source *source, open []bool) (columns []int) {
	for i, condition := range s.conditions {
		for _, column := range condition.judged {
			if !s.request.NoPruning && (open == nil || open[i]) &&
				s.table.columns[column].isStored(source) && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// locate says where a column of a task is, for a message.
func (s *scanner) locate(t *task, column int) string {
	place := fmt.Sprintf("column %q", s.table.schema.Field(column).Name)
	if t.source.isSequence() {
		return place
	}
	return fmt.Sprintf("%s in %s %d", place, t.source.format.GroupName, t.index)
}
