package spill

import "testing"

func TestAFolderInMemoryGivesWayToOneOnDisk(t *testing.T) {
	const inMemory, onDisk = "/dev/shm", "."
	if !isInMemory(inMemory) || isInMemory(onDisk) || !isWritable(onDisk) {
		t.Skip("this machine lacks a folder of either kind")
	}
	for _, c := range []struct {
		usual  string
		others []string
		want   string
	}{
		{inMemory, []string{"", "/no/such/folder", inMemory, onDisk}, onDisk},
		{inMemory, []string{"/no/such/folder"}, inMemory},
		{onDisk, []string{".."}, onDisk},
	} {
		if got := firstOnDisk(c.usual, c.others...); got != c.want {
			t.Errorf("of %q and %q got %q, want %q", c.usual, c.others, got, c.want)
		}
	}
}
