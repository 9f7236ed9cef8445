package sluice

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/query"
	"github.com/sluice/sluice/internal/query/watch"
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
	Idle   bool          // whether nothing was read
	Awaits string        // the path of a file that is being written, if the round could not go on without it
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
	options = append(slices.Clip(options), func(s *settings) { lookout.Adjust(&s.Settings) })
	for hasWorked := false; ctx.Err() == nil; {
		round := Round{Began: time.Now()}
		tried, awaited, err := lookout.Round(ctx, func() (err error) {
			round.Report, err = w.take(ctx, text, options)
			return err
		})
		if err != nil && ctx.Err() != nil {
			return nil
		}
		round.Idle, round.Awaits, round.Err = !tried && err == nil, awaited, err
		if err != nil && !watch.Passes(err, s.Into, hasWorked) {
			return err
		} else if w.After != nil {
			w.After(round)
		}
		hasWorked = hasWorked || err == nil
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(lookout.Due())):
		}
	}
	return nil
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
