package columnar

import (
	"encoding/json"
	"strings"
)

// PandasKey is that of the metadata in which pandas describes a table.
const PandasKey = "pandas"

// RangeIndex is a column of evenly spaced integers, which pandas describes and does not store.
type RangeIndex struct {
	Kind, Name        string
	Start, Stop, Step int64
}

// NamedRangeIndex returns the index of a table that pandas has described, if it is a range
// with a name. One without a name only numbers the rows.
func NamedRangeIndex(metadata string) (index RangeIndex, ok bool) {
	if !strings.Contains(metadata, `"range"`) || strings.Contains(metadata, `"range", "name": null`) {
		return index, false // as is usual, and much faster to tell than by parsing
	}
	var table struct {
		Indexes []RangeIndex `json:"index_columns"`
	}
	if json.Unmarshal([]byte(metadata), &table) != nil || len(table.Indexes) != 1 {
		return index, false
	}
	index = table.Indexes[0]
	return index, index.Kind == "range" && index.Name != "" && index.Step != 0
}

// Rows returns the length of the range.
func (r RangeIndex) Rows() int64 {
	if r.Step < 0 {
		return max((r.Stop-r.Start+r.Step+1)/r.Step, 0)
	}
	return max((r.Stop-r.Start+r.Step-1)/r.Step, 0)
}

// Timedeltas lists the columns that pandas describes as durations.
func Timedeltas(metadata string) (names []string) {
	var table struct {
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"numpy_type"`
		}
	}
	if !strings.Contains(metadata, "timedelta64") || json.Unmarshal([]byte(metadata), &table) != nil {
		return nil
	}
	for _, column := range table.Columns {
		if strings.HasPrefix(column.Type, "timedelta64") {
			names = append(names, column.Name)
		}
	}
	return names
}
