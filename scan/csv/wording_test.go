package csv

import "github.com/sluice/sluice/internal/wording"

// The tests quote messages as the manual does, with flags.
func init() { wording.UseFlags(true) }
