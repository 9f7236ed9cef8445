// Package parameter reads the parameters of a target's URL. No error repeats any of its
// text, since a password that lacks its escapes can end up there.
package parameter

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Rule is what one parameter may be.
type Rule struct {
	Wanted string // for the error
	Set    func(text string) (ok bool)
}

// Read applies the rule of each parameter in a URL's query.
func Read(query string, rules map[string]Rule) error {
	values, err := url.ParseQuery(query)
	names := slices.Sorted(maps.Keys(rules))
	for _, name := range names {
		if len(values[name]) > 1 {
			return fmt.Errorf("the URL has %s twice", name)
		} else if values.Has(name) && !rules[name].Set(values.Get(name)) {
			return fmt.Errorf("the URL's %s must be %s", name, rules[name].Wanted)
		}
		values.Del(name)
	}
	if err != nil || len(values) > 0 {
		return fmt.Errorf("the URL's parameters are %s, with & between them", list(names, "and"))
	}
	return nil
}

func list(words []string, conjunction string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Text takes any.
func Text(to *string) Rule {
	return Rule{Set: func(text string) bool { *to = text; return true }}
}

// OneOf takes one of several words.
func OneOf(to *string, words ...string) Rule {
	return Rule{list(words, "or"), func(text string) bool { *to = text; return slices.Contains(words, text) }}
}

// Bool takes true or false.
func Bool(to *bool) Rule {
	return Rule{"true or false", func(text string) bool { *to = text == "true"; return *to || text == "false" }}
}

// Number takes an integer within limits.
func Number[T int | int64](to *T, least, most T) Rule {
	return Rule{fmt.Sprintf("a number from %d to %d", least, most), func(text string) bool {
		n, err := strconv.ParseInt(text, 10, 64)
		*to = T(n)
		return err == nil && int64(least) <= n && n <= int64(most)
	}}
}

// Duration takes a time within limits.
func Duration(to *time.Duration, least time.Duration, mostHours int) Rule {
	return Rule{fmt.Sprintf("a time such as 30s, from %v to %dh", least, mostHours), func(text string) bool {
		d, err := time.ParseDuration(text)
		*to = d
		return err == nil && least <= d && d.Hours() <= float64(mostHours)
	}}
}
