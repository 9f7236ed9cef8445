package bridge

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/mem"
	"github.com/sluice/sluice/vector"
)

// A scanner is a sql.Scanner.
type scanner interface{ Scan(value any) error }

func isScanner(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[scanner]())
}

// intoScanner returns a setter that calls each field's Scan, also for a NULL unless the field is a pointer.
func intoScanner(s slot) setter {
	read := readForScanner(s.column)
	var values []any
	return func(rows reflect.Value, v *vector.Vector) error {
		values = mem.Resize(values, v.Len)
		if err := read(values, v); err != nil {
			return err
		}
		for row, value := range values {
			place := s.placeIn(rows, row)
			place.SetZero() // an earlier row may keep what it points to
			switch {
			case !s.pointer:
				place = place.Addr()
			case value != nil:
				place.Set(reflect.New(s.value))
			default:
				continue
			}
			if err := place.Interface().(scanner).Scan(driverValue(value)); err != nil {
				return NewRowError(s.column.Name, v, row, fmt.Errorf("does not fit %s: %w", s.value, err))
			}
		}
		return nil
	}
}

// readForScanner gives the text of what has no type in database/sql/driver.
func readForScanner(column arrow.Field) reader[any] {
	switch id := column.Type.ID(); {
	case id == arrow.DECIMAL128, id == arrow.TIME32, id == arrow.TIME64, vector.KindOf(column.Type).Nested():
		return boxed(readString(column))
	default:
		return readAny(column)
	}
}

func driverValue(value any) any {
	switch n := value.(type) {
	case float32:
		return float64(n)
	case uint64:
		if n > math.MaxInt64 {
			return strconv.FormatUint(n, 10)
		}
		return int64(n)
	}
	return value
}
