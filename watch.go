package sluice

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/watch"
	"github.com/sluice/sluice/scan"
)

// Watcher says how [Watch] runs. Only Interval is required.
type Watcher struct {
	// Interval is the time from one look at the sources to the next.
	Interval time.Duration
	// Take reads the result of a round that has something new. The default loads it into the table of [Into].
	Take func(context.Context, *Result) error
	// After, if not nil, is told of each round, also of one that found nothing.
	After func(Round)
}

// Round is what became of one look at the sources.
type Round struct {
	Began  time.Time
	Idle   bool          // whether nothing was new
	Report bridge.Report // of the load, unless the [Watcher] has a Take
	Err    error
}

// Watch keeps a query running over a folder, a lake table or a topic. Each round takes what is new
// to its [State], or to the table that [Into] names. A local file counts once it has been unchanged
// for one interval.
//
// Watch returns nil when ctx ends. After one success it rides out faults that may pass, such as a
// server's restart, and it returns any other. docs/watch.md has the rules.
func Watch(ctx context.Context, text string, w Watcher, options ...Option) error {
	s := settingsOf(options)
	statement, err := s.parse(ctx, text)
	if err != nil {
		return err
	} else if s.Into == nil && w.Take == nil {
		return query.Refusal("Watch needs the option Into, or a Watcher with a Take")
	}
	lookout, err := watch.New(statement, s.Settings, s.state.on, w.Interval)
	if err != nil {
		return err
	}
	for hasWorked := false; ; {
		round := Round{Began: time.Now()}
		tried, err := lookout.Round(ctx, round.Began, func(withholds func(scan.Entry) bool) (err error) {
			watched := func(s *settings) { s.Watched, s.Table.Withholds = true, withholds }
			round.Report, err = w.take(ctx, text, append(slices.Clip(options), watched))
			return err
		})
		if err != nil && ctx.Err() != nil {
			return nil
		}
		round.Idle, round.Err = !tried && err == nil, err
		if err != nil && (!hasWorked || !watch.Passes(err, s.Into)) {
			return err
		} else if w.After != nil {
			w.After(round)
		}
		hasWorked = true
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(w.Interval - time.Since(round.Began)):
		}
	}
}

func (w *Watcher) take(ctx context.Context, text string, options []Option) (bridge.Report, error) {
	result, err := Query(ctx, text, options...)
	if err != nil {
		return bridge.Report{}, err
	}
	defer result.Close()
	if w.Take != nil {
		return bridge.Report{}, w.Take(ctx, result)
	}
	return result.Load(ctx, *result.query.Settings.Into)
}
