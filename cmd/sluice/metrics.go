package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

// metrics count what a watch has done.
type metrics struct {
	mu               sync.Mutex
	earlier, current bridge.Report // the sums of finished rounds, and the one under way
	rounds, failures int64
	caughtUp         time.Time // all that the sources had then is taken
	succeeded        time.Time
}

// serve does nothing if the address is empty.
func (m *metrics) serve(address string) (stop func(), _ error) {
	m.caughtUp = time.Now()
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", m)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // until stop
	return func() { _ = server.Close() }, nil
}

func (m *metrics) follow(r bridge.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = r
}

func (m *metrics) finish(r bridge.Report) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current = bridge.Report{}
	m.earlier.RowsRead += r.RowsRead
	m.earlier.RowsLoaded += r.RowsLoaded
	m.earlier.RowsRejected += r.RowsRejected
	m.earlier.Retries += r.Retries
}

func (m *metrics) addRound(round sluice.Round) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rounds++
	if round.Err != nil {
		m.failures++
	} else if round.Awaits == "" {
		m.caughtUp, m.succeeded = round.Began, time.Now()
	}
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = w.Write(m.text()) // the client will ask again
}

// text is in Prometheus's format.
func (m *metrics) text() (text []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	add := func(kind, name, help string, value float64) {
		text = fmt.Appendf(text, "# HELP sluice_%[1]s %[2]s\n# TYPE sluice_%[1]s %[3]s\nsluice_%[1]s %[4]s\n",
			name, help, kind, strconv.FormatFloat(value, 'f', -1, 64))
	}
	count := func(name, help string, value int64) { add("counter", name+"_total", help, float64(value)) }
	count("rows_read", "Rows read from the sources.", m.earlier.RowsRead+m.current.RowsRead)
	count("rows_loaded", "Rows committed to the table, or written.", m.earlier.RowsLoaded+m.current.RowsLoaded)
	count("rows_rejected", "Bad rows set aside.", m.earlier.RowsRejected+m.current.RowsRejected)
	count("retries", "Steps and rounds that failed and were tried again.", m.earlier.Retries+m.current.Retries+m.failures)
	count("rounds", "Looks at the sources.", m.rounds)
	add("gauge", "lag_seconds", "Time since the start of the last round that succeeded.", time.Since(m.caughtUp).Seconds())
	add("gauge", "last_success_timestamp_seconds", "When that round ended, or 0.", float64(max(m.succeeded.Unix(), 0)))
	return text
}
