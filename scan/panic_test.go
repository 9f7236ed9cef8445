package scan_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice"
)

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("broken reader") }

func (panicking) ReadAt([]byte, int64) (int, error) { panic("broken reader") }

func TestAPanicInAUsersReaderIsAnError(t *testing.T) {
	for path, option := range map[string]sluice.Option{
		"-": sluice.Stdin(panicking{}), "small": sluice.ReaderAt(panicking{}, 100), "large": sluice.ReaderAt(panicking{}, 1<<20),
	} {
		if got, _ := ask(t.Context(), "SELECT * FROM '"+path+"'", option); !strings.Contains(got, "broken reader") {
			t.Errorf("%s: %s", path, got)
		}
	}
}
