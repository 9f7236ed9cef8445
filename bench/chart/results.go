package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A comparison is one case on sluice and on one other engine.
type comparison struct {
	group, name, engine string
	ours, theirs        times
}

// times are medians, in nanoseconds.
type times struct{ wall, cpu float64 }

func (c comparison) speedUp() float64 { return c.theirs.wall / c.ours.wall }

// resultLine takes apart a line such as "BenchmarkSweep/area=sort/case=int8/engine=duckdb-2 3 1500 ns/op".
var resultLine = regexp.MustCompile(
	`(?m)^Benchmark(?:\S*/area=)?(\S+)/case=(\S+)/engine=(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op(?:\s+([\d.]+) cpu-ns/op)?`)

// readComparisons reads the output of go test, and keeps its order.
func readComparisons(r io.Reader) (all []comparison, err error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if failure := regexp.MustCompile(`(?m)^\s*(--- FAIL|FAIL|panic:).*`).Find(text); failure != nil {
		return nil, fmt.Errorf("the benchmarks failed: %s", strings.TrimSpace(string(failure)))
	}
	runs := make(map[comparison][]times)
	for _, match := range resultLine.FindAllStringSubmatch(string(text), -1) {
		c := comparison{group: match[1], name: match[2], engine: match[3]}
		if runs[c] == nil && c.engine != "sluice" {
			all = append(all, c)
		}
		wall, _ := strconv.ParseFloat(match[4], 64)
		cpu, _ := strconv.ParseFloat(match[5], 64)
		runs[c] = append(runs[c], times{wall, cpu})
	}
	for i, c := range all {
		ours := runs[comparison{group: c.group, name: c.name, engine: "sluice"}]
		if ours == nil {
			return nil, fmt.Errorf("%s/%s has no time for sluice", c.group, c.name)
		}
		all[i].ours, all[i].theirs = medians(ours), medians(runs[c])
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no line of the input matches %s", resultLine)
	}
	return all, nil
}

func medians(runs []times) times {
	median := func(of func(times) float64) float64 {
		slices.SortFunc(runs, func(a, b times) int { return cmp.Compare(of(a), of(b)) })
		return (of(runs[len(runs)/2]) + of(runs[(len(runs)-1)/2])) / 2
	}
	return times{median(func(t times) float64 { return t.wall }), median(func(t times) float64 { return t.cpu })}
}

func worstFirst(all []comparison) []comparison {
	return slices.SortedStableFunc(slices.Values(all), func(a, b comparison) int { return cmp.Compare(a.speedUp(), b.speedUp()) })
}
