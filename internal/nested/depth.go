package nested

import (
	"fmt"

	"github.com/apache/arrow/go/v14/arrow"
)

// maxMapDepth bounds the two ways in which each further map doubles a cost.
const maxMapDepth = 10

// CheckArrays refuses a type of which Arrow's library cannot make arrays in reasonable
// time and memory, since it builds the contents of each map twice.
func CheckArrays(t arrow.DataType) error {
	if maps, _ := mapDepths(t); maps > maxMapDepth {
		return fmt.Errorf("its maps are nested %d deep, and the limit for Arrow is %d", maps, maxMapDepth)
	}
	return nil
}

// CheckKeys refuses a type whose text could be vast, since a key within a key is escaped again.
func CheckKeys(t arrow.DataType) error {
	if _, keys := mapDepths(t); keys > maxMapDepth {
		return fmt.Errorf("its maps are nested %d deep as keys, and the limit is %d", keys, maxMapDepth)
	}
	return nil
}

// mapDepths counts the most maps, and the most keys, that lie within each other.
func mapDepths(t arrow.DataType) (maps, keys int) {
	switch t := t.(type) {
	case *arrow.MapType:
		keyMaps, keyKeys := mapDepths(t.KeyType())
		maps, keys = mapDepths(t.ItemType())
		return max(keyMaps, maps) + 1, max(keyKeys+1, keys)
	case *arrow.DictionaryType:
		return mapDepths(t.ValueType)
	case arrow.NestedType:
		for _, field := range t.Fields() {
			innerMaps, innerKeys := mapDepths(field.Type)
			maps, keys = max(maps, innerMaps), max(keys, innerKeys)
		}
	}
	return maps, keys
}

// Depth counts the most nested types that lie within each other. A map is a list of structs.
func Depth(t arrow.DataType) (depth int) {
	if container, ok := t.(arrow.NestedType); ok {
		for _, field := range container.Fields() {
			depth = max(depth, Depth(field.Type)+1)
		}
	}
	return depth
}
