package wholefile

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// writingBack has the disk start on a file while that is being filled, so that little is left
// for the sync at its end.
func writingBack(file *os.File) io.Writer { return &writeBack{file: file} }

type writeBack struct {
	file             *os.File
	started, written int64
}

func (w *writeBack) Write(b []byte) (int, error) {
	const step = 2 << 20
	n, err := w.file.Write(b)
	w.written += int64(n)
	if end := w.written / step * step; end > w.started {
		_ = unix.SyncFileRange(int(w.file.Fd()), w.started, end-w.started, unix.SYNC_FILE_RANGE_WRITE) // the sync reports any failure
		w.started = end
	}
	return n, err
}
