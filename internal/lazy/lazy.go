// Package lazy puts off work that would otherwise slow the start of every run.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a valid expression at its first call.
func Regexp(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
