// Package wording lets one message serve both the command and the library. A message is
// written with flags, and a Go program gets it with the options that stand for them:
//
//	wording.Errorf("%s does not fit; pass --null if it means NULL", value)
//
//	the command:  "NA" does not fit; pass --null if it means NULL
//	the library:  "NA" does not fit; pass TextOptions.Nulls if it means NULL
//
// Only the format is reworded, before the arguments go into it, so users' text stays as it is.
package wording

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

var usesFlags atomic.Bool

// UseFlags sets whether the process's messages name flags. The command calls it first of all.
func UseFlags(on bool) { usesFlags.Store(on) }

// Of words a constant text. Package variables need [New] instead, since they are set before UseFlags.
func Of(text string) string {
	if usesFlags.Load() {
		return text
	}
	return toOptions().Replace(text)
}

// Either is for a text in which a flag does not stand for its usual option.
func Either(withFlags, withOptions string) string {
	if usesFlags.Load() {
		return withFlags
	}
	return withOptions
}

// Sprintf is [fmt.Sprintf] with a format that may name flags.
func Sprintf(format string, args ...any) string { return Errorf(format, args...).Error() }

// Errorf is [fmt.Errorf] with a format that may name flags.
func Errorf(format string, args ...any) error {
	if usesFlags.Load() {
		return fmt.Errorf(format, args...) // which has go vet check the callers
	}
	return fmt.Errorf(Of(format), args...)
}

// New is [errors.New] for a text that may name flags. The text is worded when it is read.
func New(text string) error { return &message{text} }

type message struct{ text string }

func (m *message) Error() string { return Of(m.text) }

var toOptions = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	// The first match wins, so --skip-known has to come before --skip.
	for _, phrase := range slices.Backward(slices.Sorted(maps.Keys(options()))) {
		pairs = append(pairs, phrase, options()[phrase])
	}
	return strings.NewReplacer(pairs...)
})
