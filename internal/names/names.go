// Package names keeps the names of scalar and aggregate functions apart, since a query
// calls both alike. Their packages do not know each other.
package names

import (
	"slices"
	"sync"
)

var (
	mu         sync.Mutex
	registries []func(name string) bool
	claimed    []string
)

// Join adds a registry of functions. It panics if that has a name which is already
// claimed, as it may be by a package that was initialized earlier.
func Join(has func(name string) bool) {
	mu.Lock()
	defer mu.Unlock()
	if i := slices.IndexFunc(claimed, has); i >= 0 {
		panic(taken(claimed[i]))
	}
	registries = append(registries, has)
}

// Claim reserves a lower-case name for a new function. It panics if the name is taken.
func Claim(name string) {
	mu.Lock()
	defer mu.Unlock()
	if slices.Contains(claimed, name) || slices.ContainsFunc(registries, func(has func(string) bool) bool { return has(name) }) {
		panic(taken(name))
	}
	claimed = append(claimed, name)
}

func taken(name string) string { return "sluice: there is already a function " + name }
