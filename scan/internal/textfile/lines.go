package textfile

import (
	"bytes"
	"cmp"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/sluice/sluice/scan"
)

// CountBreaks counts LFs, CRLFs and CRs.
func CountBreaks(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	if returns := bytes.Count(text, []byte{'\r'}); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}

// ValidPrefix counts the bytes before the first that is not UTF-8.
func ValidPrefix(text []byte) (n int) {
	for {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}

// A lineCounter finds the lines of a file's bytes. It counts from the place that
// it was last asked for, so that many bad rows cost one more reading of the file.
type lineCounter struct {
	mu             sync.Mutex
	offset, breaks int64
}

func (l *lineCounter) lineAt(file io.ReaderAt, offset int64) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A byte more before the stretch tells whether that starts inside a CRLF.
	from, to := min(offset, l.offset), max(offset, l.offset)
	block, breaks := make([]byte, 1+min(to-from, 1<<20)), int64(0)
	for from < to {
		start := max(from-1, 0)
		text := block[:min(int64(len(block)), to-start)]
		if err := scan.ReadAt(file, text, start); err != nil {
			return 0, err
		}
		breaks += CountBreaks(text) - CountBreaks(text[:from-start])
		from = start + int64(len(text))
	}
	l.breaks += int64(cmp.Compare(offset, l.offset)) * breaks
	l.offset = offset
	return 1 + l.breaks, nil
}
