package parameter

import (
	"fmt"
	"testing"
	"time"
)

func TestRead(t *testing.T) {
	const unknown = "the URL's parameters are lanes, method and timeout, with & between them"
	for query, want := range map[string]string{
		"":                              "1 put 1s",
		"timeout=1h&lanes=8&method=all": "8 all 1h0m0s",
		"lanes=9":                       "the URL's lanes must be a number from 1 to 8",
		"lanes=1&lanes=2":               "the URL has lanes twice",
		"method=secret":                 "the URL's method must be put or all",
		"timeout=61m":                   "the URL's timeout must be a time such as 30s, from 1s to 1h",
		"secret@host":                   unknown,
		"lanes=2;secret":                unknown,
	} {
		lanes, method, timeout := 1, "put", time.Second
		err := Read(query, map[string]Rule{
			"lanes": Number(&lanes, 1, 8), "method": OneOf(&method, "put", "all"), "timeout": Duration(&timeout, time.Second, 1),
		})
		got := fmt.Sprintf("%d %s %v", lanes, method, timeout)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}
