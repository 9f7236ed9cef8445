package lake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/scan"
)

// Rewritten returns a [*scan.Rewritten].
func Rewritten(format string, args ...any) error {
	return &scan.Rewritten{Cause: fmt.Sprintf(format, args...)}
}

// Reassigned finds a name, such as point.x, that stands for another field after a change of
// the schema. The rows that were read before it then have other values.
func Reassigned(before, after []Field, byID bool) (name string, ok bool) {
	byName := make(map[string]*Field, len(before))
	for i := range before {
		byName[strings.ToLower(before[i].Name)] = &before[i]
	}
	for _, field := range after {
		old := byName[strings.ToLower(field.Name)]
		if old == nil {
			continue
		} else if byID && old.ID != field.ID || !byID && !slices.EqualFunc(old.Names, field.Names, strings.EqualFold) {
			return field.Name, true
		} else if name, ok := Reassigned(old.Children, field.Children, byID); ok {
			return field.Name + "." + name, true
		}
	}
	return "", false
}
