package textfile

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/wording"
)

// ErrEncoding is for bytes that are no text.
var ErrEncoding = wording.New("the text is not UTF-8, or not what --encoding says; " +
	"name its character set, as in --encoding windows-1252")

// Quoted shows the start of a value in a message.
func Quoted(text []byte) string {
	const most = 60
	if len(text) > most {
		return fmt.Sprintf("%q...", text[:most])
	}
	return fmt.Sprintf("%q", text)
}

// Declaration returns the flag that gives a column a type.
func Declaration(name, typeName string) string {
	return wording.Sprintf("--columns '%s %s'", strings.ReplaceAll(SQLName(name), "'", `'\''`), typeName)
}

// SQLName quotes a name if it needs that.
func SQLName(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_0123456789") == "" && strings.IndexAny(name, "0123456789") != 0 {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
