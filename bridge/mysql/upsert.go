package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge/internal/sqljob"
	"github.com/sluice/sluice/internal/wording"
)

// upsert fails for a row that meets one whose key has other bytes. The clause can raise
// no error of its own, so a sum overflows then.
func upsert(columns, key []string) string {
	var same []string
	for _, name := range key {
		same = append(same, fmt.Sprintf("CAST(%s AS BINARY) <=> CAST(VALUES(%[1]s) AS BINARY)", name))
	}
	list := []string{fmt.Sprintf("%s = IF(%s + (NOT (%s)), %[1]s, NULL)", key[0], greatest, strings.Join(same, " AND "))}
	if len(columns) > len(key) {
		list = append(list, sqljob.Assignments(columns, key, "VALUES(%s)"))
	}
	return "ON DUPLICATE KEY UPDATE " + strings.Join(list, ", ")
}

const greatest = "18446744073709551615"

func isOtherKey(err error) bool {
	return hasNumber(err, 1690) && strings.Contains(err.Error(), greatest+" + ")
}

// checkIndexes makes sure that rows are matched by the key alone. The server would
// update a row that collides in any unique index, or in a prefix of a column. A part
// without a column is an expression, which may read any, as a generated column may.
func checkIndexes(parts [][]string, loaded, generated, key []string) error {
	size, inKey, reached := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, part := range parts {
		index, column, prefix := part[0], part[1], part[2]
		size[index]++
		if slices.Contains(key, column) && prefix == "" {
			inKey[index]++
		}
		reached[index] = reached[index] || column == "" || slices.Contains(loaded, column) || slices.Contains(generated, column)
	}
	if !slices.ContainsFunc(parts, func(part []string) bool { return size[part[0]] == len(key) && inKey[part[0]] == len(key) }) {
		return sqljob.NoKey(key)
	}
	for _, part := range parts {
		if index := part[0]; reached[index] && inKey[index] < len(key) {
			return wording.Errorf("an upsert would also match rows by the unique index %q, which is not --key", index)
		}
	}
	return nil
}
