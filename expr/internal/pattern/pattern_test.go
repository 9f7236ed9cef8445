package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func draw(random *rand.Rand, most int, parts ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

// agree compares with package regexp alone.
func agree(t *testing.T, pattern string, texts ...string) {
	re, err := NewRegexp(pattern, "", false)
	plain, plainErr := regexp.Compile(pattern)
	if err != nil || plainErr != nil {
		return
	}
	for _, text := range texts {
		var all [][]int
		re.FindAll([]byte(text), func(places []int) bool { all = append(all, slices.Clone(places)); return true })
		if want := plain.FindAllStringSubmatchIndex(text, -1); !slices.EqualFunc(all, want, slices.Equal) ||
			!slices.Equal(re.Find([]byte(text)), plain.FindStringSubmatchIndex(text)) ||
			re.Match([]byte(text)) != (want != nil) {
			t.Fatalf("%q in %q: got %v, want %v", pattern, text, all, want)
		}
	}
}

func TestRegexpsAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 12)
	for range 5000 {
		for i := range texts {
			texts[i] = draw(random, 9, "a", "a", "b", "B", "1", "/", "\n", "ab", []string{"é", " ", "a"}[i%3])
		}
		agree(t, draw(random, 7, "a", "b", "ab", "é", ".", "[ab]", "[^/]", `\d`, `\b`, "^", "$", "(", ")",
			"(a|ab)", "(.*)", "()",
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
	f.Fuzz(func(t *testing.T, pattern, text string) { agree(t, pattern, text, text) })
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
		for range 30 {
			if text := draw(random, 7, "a", "a", "b", "é", "%", "_"); like.Match([]byte(text)) != re.MatchString(text) {
				t.Fatalf("%q LIKE %q is not %v", text, pattern, re.MatchString(text))
			}
		}
	}
}
