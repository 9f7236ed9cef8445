package clickhouse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/internal/lazy"
)

// This file decides whether a packet in doubt can go again. A table remembers the tokens
// of its latest parts, whoever wrote them, and numbers its parts as they come. So the
// progress notes that number before each packet, and the difference shows later whether
// the packet's token can have been forgotten.

const (
	windowSetting = "non_replicated_deduplication_window"
	ownWindow     = 10_000 // of the tables that sluice makes
)

// A window is how long a table remembers a token.
type window struct {
	parts int64
	life  time.Duration // or 0 for any
	lack  string        // why tokens settle no doubt, if so
}

func (s *session) windowOf(ctx context.Context, t table) (w window, err error) {
	switch varying := s.varyingPartition(); {
	case !s.takesToken:
		return window{lack: "the server is older than 22.2, and has no deduplication tokens"}, nil
	case !t.isMergeTree():
		return window{lack: fmt.Sprintf("a table of the engine %s keeps no deduplication tokens", s.Safe(t.Engine))}, nil
	case len(t.Views) > 0:
		return window{lack: fmt.Sprintf("the materialized view %q takes the table's rows in a step of its own", t.Views[0])}, nil
	case varying != "":
		return window{lack: fmt.Sprintf("the default of column %q could put a second try into another partition", varying)}, nil
	}
	setting := windowSetting
	if t.isShared() {
		setting = "replicated_deduplication_window"
		var seconds int64
		seconds, err = s.settingOf(ctx, t, setting+"_seconds")
		w.life = time.Duration(max(min(seconds, 1e9), 1)) * time.Second
	}
	if err == nil {
		w.parts, err = s.settingOf(ctx, t, setting)
	}
	if err == nil && w.parts > 0 {
		_, err = s.levelOf(ctx, t)
	}
	if codeOf(err) == accessDenied {
		return window{lack: "the user cannot see whether the table keeps deduplication tokens; grant SELECT on system.parts, " +
			"system.merge_tree_settings and system.replicated_merge_tree_settings"}, nil
	} else if w.parts == 0 {
		w.lack = fmt.Sprintf("the table keeps no deduplication tokens; ALTER TABLE %s MODIFY SETTING %s = %d has it keep them",
			s.Safe(s.qualified(t.Name)), setting, ownWindow)
	}
	return w, err
}

var varyingCall = lazy.Regexp(`(?i)\b(now|today|yesterday|current|utc|rand|generate)\w*\(`)

// varyingPartition returns a column of the partition key that the server fills by the clock or by chance, or "".
func (s *session) varyingPartition() string {
	varies := func(c column) bool {
		isLoaded := slices.ContainsFunc(s.loaded, func(loaded bridge.Column) bool { return loaded.Name == c.Name })
		return !isLoaded && varyingCall().MatchString(c.Default)
	}
	for _, key := range s.columns {
		for _, c := range s.columns {
			if key.IsPartitions == "1" && (c == key || strings.Contains(key.Default, c.Name)) && varies(c) {
				return c.Name
			}
		}
	}
	return ""
}

// settingOf returns a table's setting, or else the server's default.
func (s *session) settingOf(ctx context.Context, t table, name string) (int64, error) {
	if n, ok := t.setting(name); ok {
		return n, nil
	}
	defaults := "merge_tree_settings"
	if t.isShared() {
		defaults = "replicated_" + defaults
	}
	return s.askNumber(ctx, "SELECT value FROM system.%s WHERE name = %s", defaults, quoteText(name))
}

// A level is how far a table has been filled. Unfinished jobs store one, as JSON.
type level struct {
	Stamp string `json:"stamp"`
	Parts int64  `json:"parts,string"` // grows by at least one with each part that is inserted
	Rows  int64  `json:"rows,string"`
}

func (s *session) levelOf(ctx context.Context, t table) (level, error) {
	each := ""
	if t.isShared() { // whose partitions number their parts separately
		each = " GROUP BY partition_id"
	}
	levels, err := ask[level](ctx, &s.client, "SELECT toString(sum(n)) AS parts, toString(sum(r)) AS rows FROM "+
		"(SELECT max(max_block_number + 1) AS n, sumIf(rows, active) AS r FROM system.parts WHERE database = %s AND table = %s%s)",
		quoteText(s.database), quoteText(t.Name), each)
	if len(levels) == 0 {
		return level{Stamp: t.stamp()}, err
	}
	return level{t.stamp(), levels[0].Parts, levels[0].Rows}, nil
}

var _ call.Marker = (*session)(nil)

// Mark gives the table's level, or "" if tokens settle nothing.
func (s *session) Mark(ctx context.Context) (string, error) {
	if s.window.lack != "" {
		return "", nil
	}
	now, err := s.levelOf(ctx, s.sink)
	mark, _ := json.Marshal(now) // which cannot fail for this type
	return string(mark), err
}

func (s *session) Remind(mark string) { s.mark = mark }

// insertAgain goes by half of the window, since other writers move it on meanwhile.
func (s *session) insertAgain(ctx context.Context, p *bridge.Packet) error {
	t, err := s.describe(ctx, s.sink.Name)
	if err != nil {
		return err
	}
	w, err := s.windowOf(ctx, t)
	if err != nil {
		return err
	}
	s.window = w
	var before level
	isMarked := json.Unmarshal([]byte(s.mark), &before) == nil
	switch age := time.Since(p.Doubted); {
	case t.Name == "" || isMarked && before.Stamp != t.stamp():
		return s.inDoubt(p, "the table has been dropped since")
	case w.lack != "":
		return s.inDoubt(p, w.lack)
	case !isMarked:
		return s.inDoubt(p, "the table kept no deduplication tokens then")
	case w.life > 0 && (age < 0 || age > w.life/2):
		return s.inDoubt(p, "the table may have forgotten their token by now")
	}
	if now, err := s.levelOf(ctx, t); err != nil {
		return err
	} else if now.Parts < before.Parts || now.Parts-before.Parts > w.parts/2 {
		return s.inDoubt(p, "the table may have forgotten their token, after the parts that it has gained or lost")
	} else if err := s.insert(ctx, p); err != nil || t.isShared() || !t.keepsCount() {
		return err
	}
	// A single server notes a token before it has the part, and may have crashed between the two.
	if now, err := s.levelOf(ctx, t); err != nil || now.Rows-before.Rows >= int64(p.Rows) {
		return err
	}
	return s.inDoubt(p, "the table knows their token, but has not grown by so many rows")
}

func (s *session) inDoubt(p *bridge.Packet, reason string) error {
	return fmt.Errorf("query %s sent them to %s at %s and got no clear reply, and %s. If only some partitions have them, "+
		"delete those rows, as %w", s.token(p), s.Safe(s.qualified(s.sink.Name)), p.Doubted.UTC().Format(time.RFC3339), reason, bridge.ErrInDoubt)
}
