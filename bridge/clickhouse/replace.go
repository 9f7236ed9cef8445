package clickhouse

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/wording"
)

// A replacement fills a stage, which is a copy of the table, and exchanges the two. A table's
// UUID moves with its rows, so it tells after any fault which of them the stage is.

var _ call.Swapper = (*session)(nil)

func (s *session) checkReplaceable(ctx context.Context) error {
	engine, err := s.askValue(ctx, "SELECT engine AS value FROM system.databases WHERE name = %s", quoteText(s.database))
	switch t := s.table; {
	case err != nil:
		return err
	case engine != "Atomic" && engine != "Shared":
		return wording.Errorf("--mode replace needs EXCHANGE TABLES, which a database of the engine Atomic has, and not one of %s", s.Safe(engine))
	case !t.storesRows():
		return wording.Errorf("--mode replace needs a table that stores its rows, which one of the engine %s does not", s.Safe(t.Engine))
	case strings.HasPrefix(t.Engine, "Replicated"):
		return wording.New("--mode replace would change only this replica of the table")
	case len(t.Views) > 0:
		return wording.Errorf("--mode replace would leave the materialized view %q without the new rows", t.Views[0])
	default:
		return nil
	}
}

func shortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// stagePrefix starts the names of all the table's stages. Unfinished jobs rely on this form.
func (s *session) stagePrefix() string { return "sluice_stage_" + shortHash(s.request.Table) + "_" }

// copyPrefix starts the name of a stage only until the table is altered.
func (s *session) copyPrefix(of table) string {
	return s.stagePrefix() + shortHash(of.Definition) + "_"
}

// stageName is never the same, so that a statement which arrives late finds no such table.
func (s *session) stageName(of table) string {
	return s.copyPrefix(of) + strings.ToLower(rand.Text()[:8])
}

// survey returns the table and its stages.
func (s *session) survey(ctx context.Context) (t table, stages []table, err error) {
	stages, err = s.tables(ctx, fmt.Sprintf("name = %s OR position(name, %s) = 1", quoteText(s.request.Table), quoteText(s.stagePrefix())))
	i := slices.IndexFunc(stages, func(t table) bool { return t.Name == s.request.Table })
	if err != nil {
		return t, nil, err
	} else if i < 0 {
		return t, nil, errors.New("the table was dropped during the load")
	}
	t = stages[i]
	return t, slices.Delete(stages, i, i+1), nil
}

// find returns the table, and the stage of a stamp if that is still a copy of it.
func (s *session) find(ctx context.Context, stamp string) (t, stage table, err error) {
	t, stages, err := s.survey(ctx)
	for _, stage := range stages {
		if stage.stamp() == stamp && strings.HasPrefix(stage.Name, s.copyPrefix(t)) {
			return t, stage, nil
		}
	}
	return t, table{}, err
}

// lendsWindow reports whether a stage keeps tokens whatever its table does.
func (s *session) lendsWindow(t table) bool { return s.takesToken && t.isMergeTree() && !t.isShared() }

func (s *session) NewStage(ctx context.Context) (stamp string, _ error) {
	if err := s.Unstage(ctx); err != nil {
		return "", err
	}
	name := s.stageName(s.table)
	err := s.run(ctx, "CREATE TABLE %s AS %s", s.qualified(name), s.qualified(s.table.Name))
	if err == nil && s.lendsWindow(s.table) {
		err = s.run(ctx, "ALTER TABLE %s MODIFY SETTING %s = %d", s.qualified(name), windowSetting, ownWindow)
	}
	if err != nil {
		return "", fmt.Errorf("making the stage: %w", err)
	}
	stage, err := s.describe(ctx, name)
	return stage.stamp(), err
}

func (s *session) HasStage(ctx context.Context, stamp string, least, most int64) (bool, error) {
	t, stage, err := s.find(ctx, stamp)
	isSwapped := t.stamp() == stamp
	if isSwapped {
		stage = t
	} else if err != nil || stage.Name == "" {
		return false, err
	}
	if stage.keepsCount() {
		if rows, err := s.count(ctx, stage); err != nil || rows < least || rows > most {
			return false, err
		}
	}
	if isSwapped { // and so it takes no more rows
		s.sink = table{}
		return true, nil
	}
	return true, s.aim(ctx, stage)
}

// Swap renames the stage before it looks. A second EXCHANGE would undo the first, and after
// the renaming none that an earlier try has sent can still take effect.
func (s *session) Swap(ctx context.Context, stamp string) error {
	t, stage, err := s.find(ctx, stamp)
	if err != nil || t.stamp() == stamp {
		return err
	} else if stage.Name == "" {
		return call.ErrNoStage
	}
	name := s.stageName(t)
	if err = s.returnWindow(ctx, t, stage); err == nil {
		err = s.run(ctx, "RENAME TABLE %s TO %s", s.qualified(stage.Name), s.qualified(name))
	}
	if codeOf(err) == unknownTable { // an earlier try's renaming has come between
		return web.Transient(err)
	} else if err != nil {
		return err
	} else if t, err = s.describe(ctx, t.Name); err != nil || t.stamp() == stamp {
		return err
	}
	return s.run(ctx, "EXCHANGE TABLES %s AND %s", s.qualified(t.Name), s.qualified(name))
}

// returnWindow gives the stage the table's own setting back.
func (s *session) returnWindow(ctx context.Context, t, stage table) error {
	if !s.lendsWindow(t) {
		return nil
	} else if parts, ok := t.setting(windowSetting); ok {
		return s.run(ctx, "ALTER TABLE %s MODIFY SETTING %s = %d", s.qualified(stage.Name), windowSetting, parts)
	}
	return s.run(ctx, "ALTER TABLE %s RESET SETTING %s", s.qualified(stage.Name), windowSetting)
}

func (s *session) Unstage(ctx context.Context) error {
	_, stages, err := s.survey(ctx)
	for _, stage := range stages {
		if err := s.run(ctx, "DROP TABLE IF EXISTS %s", s.qualified(stage.Name)); err != nil {
			return fmt.Errorf("dropping the stage %s: %w", s.Safe(s.qualified(stage.Name)), err)
		}
	}
	return err
}
