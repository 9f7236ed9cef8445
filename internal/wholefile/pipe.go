package wholefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// OpenToWrite is [os.OpenFile] for a path that may be a named pipe. It waits for the
// pipe's reader only until ctx ends.
func OpenToWrite(ctx context.Context, path string, flags int) (*os.File, error) {
	const pause = 20 * time.Millisecond
	flags |= os.O_WRONLY
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return os.OpenFile(path, flags, 0o666)
	}
	for {
		file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK, 0)
		if !errors.Is(err, syscall.ENXIO) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}
