package clickhousetest

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// StandIn needs no installing. It describes one table, t, and counts the rows of each block
// whose token is new. It reads nothing else of a block.
type StandIn struct {
	Server
	engine  string
	columns []string

	mu     sync.Mutex
	tokens map[string]bool
	rows   uint64
}

// StartStandIn takes the table's engine with its settings, and columns such as "n Int64".
func StartStandIn(t testing.TB, engine string, columns ...string) *StandIn {
	s := &StandIn{engine: engine, columns: columns, tokens: make(map[string]bool)}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.Host = server.Listener.Addr().String()
	return s
}

// Rows counts the table's.
func (s *StandIn) Rows() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int64(s.rows)
}

func (s *StandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, password, _ := r.BasicAuth(); password != Password {
		http.Error(w, "Code: 516. DB::Exception: the password "+password+" is wrong", http.StatusForbidden)
	} else if r.URL.Query().Has("query") {
		s.insert(r)
	} else {
		statement, _ := io.ReadAll(r.Body)
		for _, row := range s.answer(string(statement)) {
			_ = json.NewEncoder(w).Encode(row)
		}
	}
}

func (s *StandIn) insert(r *http.Request) {
	body, token := bufio.NewReader(r.Body), r.URL.Query().Get("insert_deduplication_token")
	_, _ = binary.ReadUvarint(body) // the columns
	rows, _ := binary.ReadUvarint(body)
	if _, err := io.Copy(io.Discard, body); err == nil && (!s.tokens[token] || !strings.Contains(s.engine, "deduplication_window")) {
		s.tokens[token] = true
		s.rows += rows
	}
}

type row map[string]any

func (s *StandIn) answer(statement string) (rows []row) {
	switch asks := func(text string) bool { return strings.Contains(statement, text) }; {
	case asks("system.settings"):
		return []row{{"name": "insert_deduplication_token"}}
	case asks("system.tables") && asks("name = 't'"):
		engine, _, _ := strings.Cut(s.engine, " ")
		return []row{{"name": "t", "engine": engine, "engine_full": s.engine, "total_rows": s.rows}}
	case asks("system.columns"):
		for _, column := range s.columns {
			name, t, _ := strings.Cut(column, " ")
			rows = append(rows, row{"name": name, "type": t})
		}
	case asks("system.parts"):
		return []row{{"parts": fmt.Sprint(len(s.tokens)), "rows": fmt.Sprint(s.rows)}}
	case asks("timezone()"):
		return []row{{"value": "UTC"}}
	}
	return rows
}
