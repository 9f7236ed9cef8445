package csv

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/internal/guess"
)

func defaultName(index int) string { return "column" + strconv.Itoa(index) }

// nameColumns makes the names differ, and matches the declared ones.
func (s *sniffer) nameColumns(hasHeader bool) {
	var ofTable []string
	if !hasHeader && (s.options.Header == scan.WithoutHeader || s.isRowOfTable(s.first)) {
		ofTable = s.namesOfTable()
	}
	taken, repeats := map[string]bool{}, map[string]int{}
	for i := range s.columns {
		name := ""
		if hasHeader {
			text, _ := (&layout{dialect: s.dialect}).cell(&s.top, s.first, i) // even if it is spelt like a NULL
			name = strings.TrimSpace(string(text))
		} else if ofTable != nil {
			name = ofTable[i]
		}
		name = cmp.Or(name, defaultName(i))
		for base := name; taken[name]; {
			repeats[base]++
			name = base + "_" + strconv.Itoa(repeats[base])
		}
		s.columns[i].name, taken[name] = name, true
	}
	s.declare(!hasHeader || !s.keepsNames)
}

// declare gives the declared types to the columns of their names, or else by position.
// Other files may have the names that this one lacks.
func (s *sniffer) declare(mayRename bool) {
	places, inOrder := slices.Repeat([]int{-1}, len(s.declared)), true
	for i, c := range s.columns {
		if at := s.declaredField(c.name); at >= 0 && (places[at] < 0 || s.declared[at].Name == c.name) {
			places[at], inOrder = i, inOrder && at == i
		}
	}
	renames := mayRename && slices.Contains(places, -1) && inOrder && len(places) == len(s.columns)
	for at, field := range s.declared {
		if renames {
			places[at], s.columns[at].name = at, field.Name
		}
		if places[at] >= 0 && field.Type.ID() != arrow.NULL {
			s.columns[places[at]].dataType, s.columns[places[at]].isDeclared = field.Type, !guess.Is(field)
		}
	}
}

// declaredField returns the declared column of a name, in any case, or -1.
func (s *sniffer) declaredField(name string) int {
	if exact := slices.IndexFunc(s.declared, func(f arrow.Field) bool { return f.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(s.declared, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}
