package expr

import (
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/private"
	"github.com/sluice/sluice/internal/sql"
)

// Error is a fault in a query, as opposed to one in its data. It has these fields:
//
//	Message      string
//	Line, Column int // from 1, in characters; 0 if the expression was not made from text
//
// Its text is the message and, on two more lines, the query with a caret under the place.
type Error = sql.Error

// DataError reports a row for which an expression has no value, such as a sum
// that overflows. Its message names the expression and the operands.
type DataError struct {
	message string
	privateDataError
}

type privateDataError = private.Part[struct {
	Row int // in the batch that was evaluated
}]

func (e *DataError) Error() string { return format.Printable(e.message) }
