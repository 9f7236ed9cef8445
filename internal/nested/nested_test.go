package nested

import (
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
)

func TestMapsCountThroughListsAndStructs(t *testing.T) {
	var asValues, asKeys arrow.DataType = arrow.Null, arrow.Null
	for depth := 1; depth <= maxMapDepth+1; depth++ {
		asValues = arrow.MapOf(arrow.BinaryTypes.String, arrow.ListOf(asValues))
		asKeys = arrow.MapOf(arrow.StructOf(arrow.Field{Name: "k", Type: asKeys}), arrow.Null)
		if err := CheckKeys(asValues); err != nil {
			t.Errorf("%d maps as values: got %v, want no limit on their text", depth, err)
		}
		for _, err := range []error{CheckArrays(asValues), CheckArrays(asKeys), CheckKeys(asKeys)} {
			if want := depth > maxMapDepth; (err != nil) != want {
				t.Errorf("%d maps: got %v, want a refusal: %v", depth, err, want)
			}
		}
	}
}
