package bridge

import (
	"io"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/bridge/internal/value"
	"github.com/sluice/sluice/internal/format"
)

// JSONLines is the [Format] of one JSON object a line. Integers and decimals are
// numbers with all their digits. The floats that JSON lacks are the strings
// "NaN", "Infinity" and "-Infinity". Lists are arrays; structs and maps are objects.
func JSONLines(w io.Writer, schema *arrow.Schema) (Output, error) {
	output := &textOutput{w: w}
	opening := "{"
	for i, field := range schema.Fields() {
		cell := Cell{Column: field.Name, Null: "null", Append: infallible(format.JSONOf(field))}
		cell.Prefix, opening = opening+format.JSONKey(field.Name), ","
		if i == schema.NumFields()-1 {
			cell.Suffix = "}\n"
		}
		output.Cells = append(output.Cells, cell)
	}
	return output, value.CheckDistinct(schema)
}
