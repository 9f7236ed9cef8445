package watch

import (
	"os"
	"testing"
	"time"
)

func TestARestEndsWithAChangeOrWithTime(t *testing.T) {
	const files = int(time.Hour / restPerFile)
	folder, r := t.TempDir(), new(rest)
	check := func(when string, now time.Time, want bool) {
		t.Helper()
		if got := r.goesOn(now); got != want {
			t.Errorf("%s: it goes on: %v", when, got)
		} else if !got {
			r.begin(time.Now(), []string{folder}, files)
		}
	}
	check("at first", time.Now(), false)
	check("with a folder that it has not seen before the listing", time.Now(), false)
	check("with no change", time.Now(), true)
	check("after its time", time.Now().Add(2*time.Hour), false)
	if err := os.Chtimes(folder, time.Time{}, time.Unix(1, 0)); err != nil {
		t.Fatal(err)
	}
	check("after a change", time.Now(), false)
	check("after that was listed", time.Now(), true)
}
