package lex

import (
	"slices"
	"testing"
)

func TestTokensHaveTheirTextAndPlace(t *testing.T) {
	s := Scanner{Source: `é<=1.5e3 /* c */ 'it''s'||"a""b" $12 -- end`}
	var got []Token
	for s.Seek(0); s.Kind != End && s.Kind != Invalid; {
		got = append(got, s.Take())
	}
	want := []Token{
		{Word, "é", 0, 2}, {Symbol, "<=", 2, 4}, {Number, "1.5e3", 4, 9}, {String, "it's", 18, 25},
		{Symbol, "||", 25, 27}, {Quoted, `a"b`, 27, 33}, {Parameter, "$12", 34, 37},
	}
	if !slices.Equal(got, want) || s.Kind != End {
		t.Errorf("got %v and then %v, want %v and the end", got, s.Token, want)
	}
}

func TestUnclosedTokensAreInvalid(t *testing.T) {
	for _, source := range []string{`'a''`, `"a`, "/* a"} {
		s := Scanner{Source: source}
		s.Seek(0)
		if s.Kind != Invalid {
			t.Errorf("%s: got %v, want an invalid token", source, s.Token)
		}
	}
}
