package scan

import "github.com/sluice/sluice/expr"

// sampledGroups is about the most groups whose statistics an estimate looks at.
const sampledGroups = 64

// SampleBounds implements [pushdown.Scan].
func (s *scanner) SampleBounds(column int) (bounds []expr.Bounds) {
	sources := spread(s.table.sources, sampledGroups)
	for _, source := range sources {
		groups := make([]int, len(source.groups))
		for i := range groups {
			groups[i] = i
		}
		source.parsing.Lock()
		if source.file != nil {
			for _, group := range spread(groups, max(sampledGroups/len(sources), 2)) {
				bounds = append(bounds, s.table.columns[column].bounds(source, source.file, group))
			}
		}
		source.parsing.Unlock()
	}
	return bounds
}
