// Package names knows which names of functions a program has taken for its own. A query calls
// scalar and aggregate functions alike, and their packages do not know each other.
//
// A program's function takes the place of a built-in one, so that a release may add
// functions without breaking a program that has their names.
package names

import (
	"slices"
	"strings"
	"sync"

	"github.com/sluice/sluice/internal/sql"
)

// reserved has the names that have a grammar of their own, and those that the parser and the
// planner write calls of, as they write timezone for AT TIME ZONE.
const reserved = `
 any_value arg_max arg_min avg cast coalesce contains count date_part epoch_us extract greatest grouping grouping_id
 if ifnull least list_value ltrim map max min nullif position regexp_full_match regexp_matches row rtrim starts_with
 struct_extract struct_pack substring sum timezone trim try try_cast unnest`

var claimed sync.Map

// Claim takes a lower-case name for a program's function. It panics if the name is reserved, or was claimed before.
func Claim(name string) {
	if sql.IsSyntax(name) || slices.Contains(strings.Fields(reserved), name) {
		panic("sluice: there is already a function " + name + ", which sluice itself relies on")
	} else if _, isTaken := claimed.LoadOrStore(name, true); isTaken {
		panic("sluice: there is already a function " + name)
	}
}

// BuiltIn returns a name unless it is claimed, and else "". What sluice knows of its own
// functions is looked up by that, since none of it holds for a program's.
func BuiltIn(name string) string {
	if _, isTaken := claimed.Load(name); isTaken {
		return ""
	}
	return name
}
