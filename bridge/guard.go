package bridge

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wholefile"
)

// checkRejectsPath keeps bad rows out of the files that the load reads or fills.
func (l *loader) checkRejectsPath() error {
	isRejects := wholefile.Leads(l.Rejects)
	switch {
	case l.Rejects == "":
		return nil
	case slices.ContainsFunc(l.job.Listing.Files, func(f inventory.File) bool { return isRejects(f.Location) }):
		return fmt.Errorf("the file for rejects, %s, is one that the query reads; put it elsewhere", l.Rejects)
	case slices.ContainsFunc(wholefile.OfDatabase(l.promise.Address), isRejects):
		return fmt.Errorf("the file for rejects, %s, is the database's; put it elsewhere", l.Rejects)
	default:
		return nil
	}
}
