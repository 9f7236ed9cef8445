package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/internal/format"
)

const (
	barDelay  = time.Second // so that a short run shows nothing
	barPeriod = 200 * time.Millisecond
	logPeriod = 10 * time.Second
	barCells  = 20
)

// A meter shows how a long run is doing: as a bar on a terminal, and else as a line
// now and then. Until that is due, it is only a timer.
type meter struct {
	out     io.Writer
	columns int // of the terminal, or 0
	read    func() (rows int64, done float64)

	mu      sync.Mutex
	timer   *time.Timer // nil once stopped
	start   time.Time
	isLoad  bool
	loading *bridge.Report // nil before the first packet
	fault   string         // that was reported last, if it still lasts
	drawn   bool
}

// terminalColumns returns the width of standard error, or 0 if that is no terminal.
func terminalColumns() int {
	columns, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err == nil && columns == 0 {
		return 80
	}
	return max(columns, 0)
}

func startMeter(out io.Writer, columns int, read func() (int64, float64)) *meter {
	m := &meter{out: out, columns: columns, read: read, start: time.Now()}
	delay := logPeriod
	if columns > 0 {
		delay = barDelay
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timer = time.AfterFunc(delay, m.tick)
	return m
}

// followLoad returns the function that takes a load's news.
func (m *meter) followLoad() func(bridge.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isLoad = true
	return m.follow
}

func (m *meter) follow(r bridge.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.Fault == nil {
		m.loading, m.fault = &r, ""
	} else if fault := r.Fault.Error(); fault != m.fault {
		m.erase()
		fmt.Fprintln(m.out, "sluice: retrying after:", format.Printable(fault))
		m.fault = fault
	}
}

func (m *meter) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer == nil {
		return
	}
	rows, done := m.read()
	verb, elapsed := "read", time.Since(m.start)
	if r := m.loading; r != nil {
		verb, rows, done = "loaded", r.RowsLoaded, r.Done
		if r.RowsHeld > 0 && r.RowsSent > 0 {
			verb, rows = "sent", r.RowsSent
		} else if r.RowsHeld > 0 {
			verb, rows = "checked", r.RowsHeld
		}
	}
	line := fmt.Sprintf("%s rows %s, %s rows/s", humanize.Comma(rows), verb, humanize.Comma(int64(float64(rows)/elapsed.Seconds())))
	switch {
	case done <= 0 || done >= 1: // what remains, such as sorting, is not measured
		done = 0
	case m.isLoad && m.loading == nil: // the reading's pace says nothing of the target's
		line = fmt.Sprintf("%d%% read, %s", int(100*done), line)
	default:
		line = fmt.Sprintf("%d%%, %s, %v left", int(100*done), line, time.Duration(float64(elapsed)*(1/done-1)).Round(time.Second))
	}
	if m.columns == 0 {
		fmt.Fprintln(m.out, "sluice:", line)
		m.timer.Reset(logPeriod)
		return
	}
	if full := int(done * barCells); done > 0 && len(line)+barCells+3 < m.columns {
		line = "[" + strings.Repeat("#", full) + strings.Repeat("-", barCells-full) + "] " + line
	}
	fmt.Fprintf(m.out, "\r%.*s\x1b[K", m.columns-1, line)
	m.drawn = true
	m.timer.Reset(barPeriod)
}

func (m *meter) erase() {
	if m.drawn {
		fmt.Fprint(m.out, "\r\x1b[K")
		m.drawn = false
	}
}

// stop leaves the terminal clean. It may be called again.
func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.erase()
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
}

// A yieldingWriter stops a meter before it writes to the terminal that they share.
type yieldingWriter struct {
	io.Writer
	meter *meter
}

func (w yieldingWriter) Write(b []byte) (int, error) {
	w.meter.stop()
	return w.Writer.Write(b)
}
