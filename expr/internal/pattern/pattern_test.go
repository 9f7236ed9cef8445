package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/expr/internal/chars"
	"github.com/sluice/sluice/internal/kernel"
	"github.com/sluice/sluice/vector"
)

func draw(random *rand.Rand, most int, parts ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

// column puts texts side by side, with room after them for the kernels' assembly.
func column(texts []string) *vector.Vector {
	v := &vector.Vector{Len: len(texts)}
	for _, text := range texts {
		v.Starts = append(v.Starts, uint32(len(v.Data)))
		v.Data = append(v.Data, text...)
		v.Ends = append(v.Ends, uint32(len(v.Data)))
	}
	v.Data = append(v.Data, strings.Repeat("ab1/", 20)...)
	return v
}

// matchesIn returns the places of each row's matches, as package regexp gives them.
func matchesIn(v *vector.Vector, re *Regexp, want Want) (rows [][][]int) {
	var s Searcher
	for len(rows) < v.Len {
		for first := range s.Search(re, want, v, len(rows), v.Len) - len(rows) {
			var all [][]int
			for match := first; s.Found(match); match = s.Next(match) {
				var places []int
				for _, place := range s.Places(match) {
					places = append(places, max(int(int32(place))-int(v.Starts[len(rows)]), -1))
				}
				all = append(all, places)
			}
			rows = append(rows, all)
		}
	}
	return rows
}

// agree compares with package regexp alone.
func agree(t *testing.T, pattern string, texts ...string) {
	re, err := NewRegexp(pattern, "", false)
	plain, plainErr := regexp.Compile(pattern)
	if err != nil || plainErr != nil {
		return
	}
	v, groups := column(texts), ^uint64(0)
	all, first, some := matchesIn(v, re, Want{groups, true}), matchesIn(v, re, Want{groups, false}), matchesIn(v, re, Want{})
	for row, text := range texts {
		want := plain.FindAllStringSubmatchIndex(text, -1)
		if !slices.EqualFunc(all[row], want, slices.Equal) || !slices.EqualFunc(first[row], want[:min(1, len(want))], slices.Equal) ||
			len(some[row]) != len(first[row]) {
			t.Fatalf("%q in %q: got %v, first %v and %d, want %v", pattern, text, all[row], first[row], len(some[row]), want)
		}
	}
}

func TestRegexpsAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 16)
	for range 3000 {
		for i := range texts {
			texts[i] = draw(random, 9, "a", "a", "b", "B", "1", "/", "\n", "ab", []string{"é", " ", "a", "\u212a", "\xc3", "\xa9€"}[i%6])
		}
		agree(t, draw(random, 7, "a", "b", "ab", "é", ".", "[ab]", "[^/]", `\d`, `\b`, "^", "$", "(", ")",
			"(a|ab)", "(.*)", "()", `\pL`, "[^é]", "k", ".*?", "\ufffd",
			"|", "*", "+", "?", "*?", "{2}", "{1,3}", "(?i)", "(?m)", "(?s)"), texts...)
	}
}

func TestBacktrackingGivesWayToTheLibrary(t *testing.T) {
	long := strings.Repeat("a", 5000)
	for _, pattern := range []string{"(a*)*[bc]", "(a|aa)+$", "(a+)+[bc]", ".*.*.*.*.*[bc]"} {
		agree(t, pattern, long[:50], long[:50]+"!", long+"!b")
	}
}

func TestTooManyStatesGiveWayToBacktracking(t *testing.T) {
	random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, 300)
	for i := range texts {
		texts[i] = draw(random, 40, "a", "b")
	}
	agree(t, "a[ab]{10}$", texts...)
}

func FuzzRegexp(f *testing.F) {
	f.Add(`^https?://([^/]+)/(\d*|a)+?$`, "http://a.b/12")
	f.Fuzz(func(t *testing.T, pattern, text string) { agree(t, pattern, strings.Split(text, "|")...) })
}

func TestLikeAgreesWithARegexp(t *testing.T) {
	random, like := rand.New(rand.NewPCG(1, 2)), new(Like)
	translate := strings.NewReplacer("!%", "%", "!_", "_", "%", ".*", "_", ".")
	for range 3000 {
		pattern := draw(random, 6, "a", "b", "é", "%", "%", "_", "!%", "!_")
		if err := like.Reset([]byte(pattern), []byte("!")); err != nil {
			t.Fatal(err)
		}
		re := regexp.MustCompile("^" + translate.Replace(pattern) + "$")
		texts := make([]string, 30)
		for i := range texts {
			texts[i] = draw(random, 7, "a", "a", "b", "é", "%", "_")
		}
		v := column(texts)
		kept := like.Filter(chars.Cursors(nil, v, 0, v.Len), v.Data)
		for row, text := range texts {
			isKept := slices.ContainsFunc(kept, func(c kernel.Cursor) bool { return int(c.Row) == row })
			if want := re.MatchString(text); like.Match([]byte(text)) != want || isKept != want {
				t.Fatalf("%q LIKE %q is not %v", text, pattern, want)
			}
		}
	}
}
