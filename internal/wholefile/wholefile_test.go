//go:build unix

package wholefile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func oldFile(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Chmod(path, 0o662)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantAlone(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
	if files, err := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("got the files %v and error %v, want no draft", files, err)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	path, broken := oldFile(t), errors.New("broken")
	for name, err := range map[string]error{
		"write": Write(path, func(w io.Writer) error { return errors.Join(writeNew(w), broken) }, nil),
		"ready": Write(path, writeNew, func(fs.FileInfo) error { return broken }),
	} {
		if !errors.Is(err, broken) {
			t.Errorf("%s: got %v, want %v", name, err, broken)
		}
	}
	wantAlone(t, path, "old")
}

func TestWriteFollowsALinkAndKeepsPermissions(t *testing.T) {
	path, link := oldFile(t), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(path, link), Write(link, writeNew, nil)); err != nil {
		t.Fatal(err)
	}
	wantAlone(t, path, "new")
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := info.Mode(), fs.FileMode(0o662); got != want {
		t.Errorf("got the mode %v, want %v", got, want)
	}
}

func TestLeadsToAFileThatIsYetToBeMade(t *testing.T) {
	folder, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	leads := Leads(folder + "/out")
	for path, want := range map[string]bool{link + "/out": true, link + "/other": false, t.TempDir() + "/out": false} {
		if got := leads(path); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}
