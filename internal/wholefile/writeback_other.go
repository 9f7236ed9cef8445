//go:build !linux

package wholefile

import (
	"io"
	"os"
)

func writingBack(file *os.File) io.Writer { return file }
