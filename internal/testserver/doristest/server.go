// Package doristest is a stand-in for a Doris or StarRocks cluster on loopback: a front
// end that redirects, and a back end that takes Stream Loads of JSON.
//
// It is written from the systems' sources and manuals, and shares no code with the
// sender. What the real servers would refuse, it refuses. What they would take and
// silently change, it reports as a failure of the test.
package doristest

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The login. The password needs escapes in a URL, which a front end does not give it.
const (
	User     = "loader"
	Password = "s3cr/et@ p#w%"
)

// Flavour is the kind of server.
type Flavour int

const (
	// Doris tells neither the length of a text column nor the scale of a time.
	Doris Flavour = iota
	// LatestDoris gives whole types.
	LatestDoris
	// CloudDoris is an early 3.0, which does not say what has become of a label in use.
	CloudDoris
	// StarRocks has its own shapes of replies, and calls a label in use a failure.
	StarRocks
	// Bare has Stream Load and no other service.
	Bare
)

// Grouping is when loads commit in groups, under a label of the server's.
type Grouping int

// The default is never.
const (
	ByTable Grouping = iota + 1 // unless the header says otherwise
	Always                      // as when a proxy drops that header
)

// Cluster has a database named db with one table. Its fields may be set between loads.
type Cluster struct {
	Table    string // t at first
	KeysType string
	// Partitioned, if not nil, tells whether a row has a partition.
	Partitioned func(row []string) bool
	// NoSelect denies the user the table's schema.
	NoSelect    bool
	GroupCommit Grouping
	// Needs names a header without which the table takes no load.
	Needs string
	// SchemaStatus, if not 0, is that of a page which comes in place of the schema.
	SchemaStatus int

	t           testing.TB
	flavour     Flavour
	columns     []column
	front, back *httptest.Server
	backScheme  string // as redirects have it

	mu     sync.Mutex
	script func(Load) Fault
	rows   []string
	loads  []Load
	labels []transaction // oldest first
}

// Load is a request that has reached the front end.
type Load struct {
	Number int // from 1
	Label  string
	Header http.Header
	fault  Fault
}

type transaction struct {
	label, state string
	rows         []string // that wait for its commit
}

// Start starts a cluster whose table has columns such as "qty smallint not null".
func Start(t testing.TB, flavour Flavour, columns ...string) *Cluster {
	c := &Cluster{Table: "t", KeysType: "DUP_KEYS", t: t, flavour: flavour, backScheme: "http"}
	for _, text := range columns {
		c.columns = append(c.columns, parseColumn(text))
	}
	const load = "PUT /api/{db}/{table}/_stream_load"
	front, back := http.NewServeMux(), http.NewServeMux()
	front.HandleFunc(load, c.redirect)
	back.HandleFunc(load, c.load)
	if flavour != Bare {
		front.HandleFunc("GET /api/db/{table}/_schema", c.schema)
		front.HandleFunc("GET /api/db/get_load_state", c.state)
		back.HandleFunc("GET /api/health", func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, object{"status": "OK", "msg": "To Be Added"})
		})
	}
	c.front, c.back = httptest.NewServer(front), httptest.NewServer(back)
	t.Cleanup(c.front.Close)
	t.Cleanup(c.back.Close)
	return c
}

// Secure moves the front end to HTTPS. It returns the URL of a plain port that sends every
// request there with a 303, and a configuration that trusts the certificate. The back end
// stays plain, whichever scheme the redirects to it have.
func (c *Cluster) Secure(backScheme string) (plainURL string, trust *tls.Config) {
	secure := httptest.NewTLSServer(c.front.Config.Handler)
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, secure.URL+r.URL.RequestURI(), http.StatusSeeOther)
	}))
	c.t.Cleanup(secure.Close)
	c.t.Cleanup(plain.Close)
	c.front, c.backScheme = secure, backScheme
	return c.urlAt(plain), secure.Client().Transport.(*http.Transport).TLSClientConfig
}

// URL returns the database's URL, with the login.
func (c *Cluster) URL() string { return c.urlAt(c.front) }

// BackEndURL is URL with the back end in place of the front end.
func (c *Cluster) BackEndURL() string { return c.urlAt(c.back) }

func (c *Cluster) urlAt(server *httptest.Server) string {
	u := url.URL{Scheme: "doris", User: url.UserPassword(User, Password), Host: server.Listener.Addr().String(), Path: "/db"}
	if c.flavour == StarRocks {
		u.Scheme = "starrocks"
	}
	return u.String()
}

// Script has a function choose the fault of each load to come.
func (c *Cluster) Script(script func(Load) Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.script = script
}

// Rows returns the table, with | between a row's values.
func (c *Cluster) Rows() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.rows)
}

// Loads returns the requests so far.
func (c *Cluster) Loads() []Load {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.loads)
}

// Forget drops all labels but the newest ones, as time does.
func (c *Cluster) Forget(kept int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.labels = c.labels[max(len(c.labels)-kept, 0):]
}

// End commits or aborts the transactions that a fault has left open.
func (c *Cluster) End(commit bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.labels {
		if txn := &c.labels[i]; txn.state == "PREPARE" || txn.state == "PRECOMMITTED" {
			txn.state = "ABORTED"
			if commit {
				txn.state, c.rows = "VISIBLE", append(c.rows, txn.rows...)
			}
		}
	}
}

type object = map[string]any

func reply(w http.ResponseWriter, code int, body object) {
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client may be gone
}

func loggedIn(r *http.Request) bool {
	user, password, _ := r.BasicAuth()
	return user == User && password == Password
}

// answer replies to a question. Doris has the true status in the body.
func (c *Cluster) answer(w http.ResponseWriter, code int, data any, starRocks object) {
	switch {
	case c.flavour == StarRocks:
		reply(w, code, starRocks)
	case code == http.StatusOK:
		reply(w, code, object{"msg": "success", "code": 0, "data": data, "count": 0})
	case code == http.StatusUnauthorized:
		reply(w, http.StatusOK, object{"msg": "Unauthorized", "code": code, "data": data, "count": 0})
	default:
		reply(w, http.StatusOK, object{"msg": "Error", "code": 1, "data": data, "count": 0})
	}
}

func (c *Cluster) refuse(w http.ResponseWriter, code int, why string) {
	c.answer(w, code, why, object{"status": code, "exception": why})
}

func (c *Cluster) schema(w http.ResponseWriter, r *http.Request) {
	switch {
	case c.SchemaStatus != 0:
		http.Error(w, "<html>a proxy's page</html>", c.SchemaStatus)
		return
	case !loggedIn(r) || c.NoSelect:
		c.refuse(w, http.StatusUnauthorized, "Access denied")
		return
	case r.PathValue("table") != c.Table:
		c.refuse(w, http.StatusNotFound, "unknown table, tableName="+r.PathValue("table"))
		return
	}
	var properties []object
	for _, column := range c.columns {
		properties = append(properties, column.describe(c.flavour))
	}
	c.answer(w, http.StatusOK, object{"status": 200, "keysType": c.KeysType, "properties": properties},
		object{"status": 200, "properties": properties})
}

// find returns the latest transaction under a label.
func (c *Cluster) find(label string) transaction {
	for _, txn := range slices.Backward(c.labels) {
		if txn.label == label {
			return txn
		}
	}
	return transaction{state: "UNKNOWN"}
}

func (c *Cluster) state(w http.ResponseWriter, r *http.Request) {
	if !loggedIn(r) {
		c.refuse(w, http.StatusUnauthorized, "Access denied")
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.find(r.FormValue("label")).state
	c.answer(w, http.StatusOK, state, object{"state": state, "status": "OK", "msg": "Success"})
}

func (c *Cluster) redirect(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	load := Load{Number: len(c.loads) + 1, Label: r.Header.Get("label"), Header: r.Header.Clone()}
	if c.script != nil {
		load.fault = c.script(load)
	}
	c.loads = append(c.loads, load)
	fail := func(why string) { reply(w, http.StatusOK, object{"status": "FAILED", "msg": why}) }
	login, host := User+":"+Password+"@", c.back.Listener.Addr().String()
	switch {
	case !loggedIn(r):
		c.refuse(w, http.StatusUnauthorized, "Access denied")
		return
	case !strings.EqualFold(r.Header.Get("Expect"), "100-continue"):
		fail("There is no 100-continue header")
		return
	case load.fault == NoBackEnd:
		fail("No backend load available")
		return
	case load.fault == Unavailable:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	case load.fault == Circle:
		host = r.Host
	case c.flavour == StarRocks:
		login = ""
	}
	w.Header().Set("Location", fmt.Sprintf("%s://%s%s%s?load=%d", c.backScheme, login, host, r.URL.EscapedPath(), load.Number))
	w.WriteHeader(http.StatusTemporaryRedirect)
}
