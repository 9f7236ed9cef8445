package state_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/agg/state"
	"github.com/sluice/sluice/agg/state/bolt"
	"github.com/sluice/sluice/vector"
)

// csv stands for any source of rows, such as a query of the hour's new file.
func csv(text string) vector.Stream {
	result, err := sluice.Query(context.Background(), "SELECT * FROM '-'", sluice.Stdin(strings.NewReader(text)))
	if err != nil {
		log.Fatal(err)
	}
	rows, err := result.Stream()
	if err != nil {
		log.Fatal(err)
	}
	return rows
}

func printOutput(out state.Output[string]) error {
	slices.Sort(out.Rows)
	_, err := fmt.Printf("trigger %d: %q\n", out.Trigger, out.Rows)
	return err
}

// Each run of this importer goes on from the counts that the last one left in a file.
func Example_runningCount() {
	count := func(page string, rows *vector.Batch, s *state.Handle[int]) (string, error) {
		views, _ := s.Get()
		views += rows.Len
		s.Update(views)
		return fmt.Sprint(page, " ", views), nil
	}
	run := func(path string, input state.Input) error {
		counter, err := state.Map(state.Spec{Keys: []string{"page"}, Store: bolt.File(path)}, count)
		if err != nil {
			return err
		}
		defer counter.Close()
		fmt.Printf("done so far: %q\n", counter.Position())
		return counter.Trigger(context.Background(), input, printOutput)
	}

	folder, err := os.MkdirTemp("", "views")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	for _, input := range []state.Input{
		{Position: "09.csv", Rows: csv("page,bytes\nhome,10\nshop,20\nhome,10\n")},
		{Position: "10.csv", Rows: csv("page,bytes\nhome,10\nhelp,30\n")},
	} {
		if err := run(filepath.Join(folder, "views.state"), input); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// done so far: ""
	// trigger 1: ["home 2" "shop 1"]
	// done so far: "09.csv"
	// trigger 2: ["help 1" "home 3"]
}

// A visit ends when half an hour has passed, by the clicks' own times, without a click.
func Example_visits() {
	type visit struct {
		Clicks int
		Last   time.Time
	}
	spec := state.Spec{Keys: []string{"visitor"}, Timeouts: state.EventTime, EventTime: "at", Delay: 5 * time.Minute}
	visits, err := state.FlatMap(spec, func(visitor string, rows *vector.Batch, s *state.Handle[visit], emit func(string)) error {
		v, _ := s.Get()
		if s.TimedOut() {
			emit(fmt.Sprint(visitor, " left at ", v.Last.Format("15:04"), " after ", v.Clicks, " clicks"))
			s.Remove()
			return nil
		}
		if last := time.UnixMicro(slices.Max(vector.Values[int64](rows.Columns[1]))).UTC(); last.After(v.Last) {
			v.Last = last
		}
		v.Clicks += rows.Len
		s.Update(v)
		return s.TimeoutAt(v.Last.Add(30 * time.Minute))
	})
	if err != nil {
		log.Fatal(err)
	}
	defer visits.Close()

	inputs := make(chan state.Input, 2)
	inputs <- state.Input{Rows: csv("visitor,at\nann,2026-05-01 09:00:00\nbob,2026-05-01 09:02:00\nann,2026-05-01 09:04:00\n")}
	inputs <- state.Input{Rows: csv("visitor,at\nbob,2026-05-01 09:25:00\ncyd,2026-05-01 09:45:00\n")}
	close(inputs)
	if err := visits.Run(context.Background(), inputs, printOutput); err != nil {
		fmt.Println(err)
	}
	// Output:
	// trigger 1: []
	// trigger 2: []
	// trigger 3: []
	// trigger 4: ["ann left at 09:04 after 2 clicks"]
}
