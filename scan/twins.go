package scan

import (
	"slices"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/twin"
)

// twinsOfOutline reconciles the twins in an outline with those that are asked for.
type twinsOfOutline struct {
	asked func() ([]string, error)
	known []string
}

// sift drops the twins of a layout that are no longer asked for. If nobody asks, as in
// a plan's task, it has new files read with the same twins.
func (o *twinsOfOutline) sift(fields []arrow.Field, file *FileOptions) ([]arrow.Field, error) {
	if o.asked != nil && slices.ContainsFunc(fields, twin.Is) {
		names, err := o.asked()
		return slices.DeleteFunc(fields, func(f arrow.Field) bool { return twin.Is(f) && !slices.Contains(names, f.Name) }), err
	}
	for _, field := range fields {
		if twin.Is(field) && !slices.Contains(o.known, field.Name) {
			o.known = append(o.known, field.Name)
			file.Twins = func() ([]string, error) { return o.known, nil }
		}
	}
	return fields, nil
}
