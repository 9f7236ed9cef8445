package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/stable"
	"github.com/sluice/sluice/scan"
)

// Users store hashes of the texts below, so they never change. A query's meaning, which
// makes a job, is in package logical.

// Spell writes each file as it is listed. It returns nil if one could change without notice.
func Spell(files []scan.Entry) (texts []string) {
	if !CanSpell(files) {
		return nil
	}
	texts = slices.Grow(texts, len(files))
	for _, file := range files {
		version := file.Version
		if version == "" {
			version = strconv.FormatInt(file.Modified.UnixNano(), 10)
		}
		texts = append(texts, file.Path+"\x00"+strconv.FormatInt(file.Size, 10)+"\x00"+version)
	}
	return texts
}

// CanSpell reports whether no file could change without notice.
func CanSpell(files []scan.Entry) bool {
	return !slices.ContainsFunc(files, func(file scan.Entry) bool { return file.Size < 0 || file.Version == "" && file.Modified.IsZero() })
}

// RecipeOf writes a query without its spacing, its comments or the case of its
// words, and then its parameters.
func RecipeOf(query string, params []any) string {
	var words []string
	scanner := lex.Scanner{Source: query}
	for scanner.Seek(0); scanner.Kind != lex.End && !scanner.Is(";"); {
		token := scanner.Take()
		word := query[token.Start:token.End]
		if token.Kind == lex.Word {
			word = strings.ToLower(word)
		}
		words = append(words, word)
	}
	for _, param := range params {
		words = append(words, "\x00"+expr.Lit(param).String())
	}
	return strings.Join(words, " ")
}

// Recipe is that of the query.
func (q *Query) Recipe() string { return RecipeOf(q.Text, q.Settings.Params) }

// Hint is a recipe without the path.
func (s Statement) Hint(params []any) string {
	return strings.ReplaceAll(RecipeOf(s.Text, params), expr.Lit(s.Path()).String(), "")
}

// Functions writes the names and the versions of the program's functions that a statement calls.
func (s Statement) Functions() string {
	var texts []string
	for _, f := range s.Syntax.Functions {
		texts = append(texts, fmt.Sprintf("%q version %q", f.Name, f.Version))
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

// Hash returns 16 hexadecimal digits that stand for data.
func Hash(data []byte) string { return fmt.Sprintf("%016x", stable.Sum(data)) }

// DescribeReading writes only the options that are set, so that a new one changes nothing.
func DescribeReading(o scan.FileOptions) (text string) {
	add := func(isSet bool, name, value string) {
		if isSet {
			text += name + "=" + value + ";"
		}
	}
	code := func(name string, value byte) { add(value != 0, name, fmt.Sprintf("%#x", value)) }
	flag := func(name string, value bool) { add(value, name, "true") }
	word := func(name, value string) { add(value != "", name, strconv.Quote(value)) }
	t := o.Text
	var nulls []string
	for _, null := range t.Nulls {
		nulls = append(nulls, strconv.Quote(null))
	}
	add(o.Timestamps != 0, "Timestamps", strconv.Itoa(int(o.Timestamps)))
	word("Encoding", t.Encoding)
	add(t.Skip != 0, "Skip", strconv.Itoa(t.Skip))
	code("Header", byte(t.Header))
	code("Delimiter", t.Delimiter)
	code("Quote", t.Quote)
	code("Escape", t.Escape)
	flag("NoQuotes", t.NoQuotes)
	add(len(nulls) > 0, "Nulls", "[]string{"+strings.Join(nulls, ", ")+"}")
	flag("SkipEmptyRows", t.SkipEmptyRows)
	flag("KeepEmptyRows", t.KeepEmptyRows)
	flag("SkipTotals", t.SkipTotals)
	flag("KeepTotals", t.KeepTotals)
	code("Decimal", t.Decimal)
	code("DateOrder", byte(t.DateOrder))
	word("LongDelimiter", t.LongDelimiter)
	word("Comment", t.Comment)
	flag("Dump", t.Dump)
	flag("SkipRepeatedHeaders", t.SkipRepeatedHeaders)
	// NoEscapes, NoComments and KeepRepeatedHeaders only lift a stop, so a job that meets one can go on with them.
	for i := 0; o.Columns != nil && i < o.Columns.NumFields(); i++ {
		text += fmt.Sprintf("%q %s;", o.Columns.Field(i).Name, o.Columns.Field(i).Type)
	}
	return text
}
