// Package guess marks the fields whose types no value of their own file backs.
//
// A reader of text marks a column that is empty in its sample. If other files have a
// type for it, the scan declares that to the reader, marked again, and the reader then
// takes only the values that would have given that type.
package guess

import (
	"io"

	"github.com/apache/arrow/go/v14/arrow"
)

const key = "sluice:guess"

// Mark returns the field with the mark.
func Mark(f arrow.Field) arrow.Field {
	f.Metadata = arrow.NewMetadata([]string{key}, []string{""})
	return f
}

// Is reports whether a field has the mark.
func Is(f arrow.Field) bool { return f.Metadata.FindKey(key) >= 0 }

// A NullCounter is an open sequence that may know a column to have no value, so that its type says little.
type NullCounter interface{ IsVoid(column int) bool }

// Text is an open sequence of text.
type Text interface {
	// Share has it use its table's book in place of its own.
	Share(*Book)
	// DropsTop reports whether it leaves out first rows as totals.
	DropsTop() bool
}

// Declined is the error of a format of text that has had to decompress a file to see that it is of another.
// The next format gets Rest. If there is none, the same one does, and then accepts it.
type Declined struct {
	Rest    io.Reader
	IsBlank bool // whether the file has only white space, and so suits any format of text
}

func (*Declined) Error() string { return "the text is of another format" }
