package scan

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/hive"
	"github.com/sluice/sluice/internal/lazy"
)

const (
	acidTable       = "a Hive ACID (transactional) table"
	deltaTable      = "a Delta Lake table"
	icebergTable    = "an Iceberg table"
	icebergMetadata = "metadata"
)

// tableLogs names what marks a table in which a log says which files and rows count.
var tableLogs = [...]struct{ name, table string }{
	{"_delta_log", deltaTable},
	{".hoodie", "a Hudi table"},
	{"_spark_metadata", "the output of a Spark stream"},
	{"_orc_acid_version", acidTable},
	{hive.Unfinished, ""},
	{icebergMetadata, icebergTable},
}

var acidFolder = lazy.Regexp(`^(base|(delete_)?delta)(_\d+)+(_v\d+)?$`)

func refusal(folder, table, mark string) error {
	const danger = "read as plain files, it could give rows that were deleted, replaced or never committed"
	if mark == hive.Unfinished {
		return errorAt(folder, "", unfinished{})
	} else if table == deltaTable || table == icebergTable {
		return errorAt(folder, "", fmt.Errorf("this is %s (it has %s), so name this folder alone, and pick its rows with WHERE: %s",
			table, mark, danger))
	}
	return errorAt(folder, "", fmt.Errorf("this is %s (it has %s), which is not supported: %s", table, mark, danger))
}

// refusalOf returns an error if a folder's entries show it to be such a table.
func refusalOf(ctx context.Context, store Store, folder string, entries []Entry) error {
	isIceberg := func(e Entry) bool { return strings.Contains(path.Base(e.Path), ".metadata.json") }
	for _, entry := range entries {
		name := path.Base(entry.Path)
		for _, log := range tableLogs {
			if name != log.name {
				continue
			}
			if name == icebergMetadata { // a name that anybody might use
				if inside, _ := store.List(ctx, entry.Path); !slices.ContainsFunc(inside, isIceberg) {
					continue
				}
			}
			return refusal(folder, log.table, name)
		}
	}
	return nil
}

// acidRefusal returns an error if a folder holds the rows of some transactions.
func acidRefusal(folder string) error {
	name := path.Base(folder)
	if (strings.HasPrefix(name, "base_") || strings.Contains(name, "delta_")) && acidFolder().MatchString(name) {
		return refusal(cmp.Or(parentOf(folder), folder), acidTable, name)
	}
	return nil
}

// refusalAbove returns an error if root is a part of such a table. top is the
// folder above any partitions that hold root.
func refusalAbove(ctx context.Context, store Store, top, root string) error {
	if path.Base(top) == "data" { // where Iceberg keeps its files
		top = parentOf(top)
	}
	if err := acidRefusal(root); err != nil || top == root || top == "" {
		return err
	}
	refusals := make([]error, len(tableLogs))
	err := each(ctx, len(tableLogs), len(tableLogs), func(ctx context.Context, i int) error {
		if mark, err := store.Stat(ctx, join(top, tableLogs[i].name)); err == nil {
			refusals[i] = refusalOf(ctx, store, top, []Entry{mark})
		}
		return nil
	})
	return cmp.Or(err, cmp.Or(refusals...))
}
