package doristest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Fault is what goes wrong with one load.
type Fault int

// Those up to Overloaded come before any row is read.
const (
	None           Fault = iota
	NoBackEnd            // the front end refuses
	Unavailable          // it answers 503
	Circle               // it redirects to itself
	Prepared             // another program has prepared a transaction under the label
	ShuttingDown         // the back end is
	NoMemory             // the back end has none to spare
	Crowded              // it has too many loads
	Overloaded           // the database has too many transactions
	CutBeforeBegin       // the connection breaks, and no transaction was begun
	CutAborted           // it breaks, and the transaction is aborted
	CutRunning           // it breaks, and the transaction stays open until [Cluster.End]
	CutCommitted         // it breaks after the commit
	Garbled              // the reply after the commit is not JSON
	PublishTimeout       // the commit is not yet visible
	CommitTimeout        // the reply is Fail, though the commit has happened
	Failed               // the load is aborted for a reason that will not pass
	DropRow              // the reply is Success, with a row less
	OddStatus            // the reply has a status that no manual knows
)

// busy has the messages of faults that pass. All but the last are StarRocks', which have no code.
var busy = map[Fault]string{
	ShuttingDown: "Service is shutting down, please retry later!",
	NoMemory:     "Memory of process exceed limit. Start execute plan fragment. Used: 28153092936, Limit: 27300971151",
	Crowded:      "Stream Load exceed http concurrent limit 10, please try again later",
	Overloaded:   "current running txns on db 10 is 1000, larger than limit 1000",
}

var validLabel = regexp.MustCompile(`^[-_A-Za-z0-9:]{1,128}$`)

// checkHeader returns what would make the real server lose or change rows.
func (c *Cluster) checkHeader(h http.Header) error {
	_, badZone := time.LoadLocation(h.Get("timezone"))
	seconds, _ := strconv.Atoi(h.Get("timeout"))
	switch {
	case h.Get("strict_mode") != "true" || h.Get("max_filter_ratio") != "0":
		return errors.New("bad values would become NULL, or bad rows be dropped")
	case h.Get("timezone") == "" || badZone != nil:
		return errors.New("the zone would be UTC+8")
	case seconds < 1 || seconds > 259200:
		return errors.New("the timeout is missing or out of range")
	case !slices.Contains([]string{"", "off_mode"}, h.Get("group_commit")) || h.Get("enable_merge_commit") != "" || h.Get("two_phase_commit") != "":
		return errors.New("the load would not commit under its label")
	case h.Get("format") != "json" || c.flavour != StarRocks && h.Get("read_json_by_line") != "true":
		return errors.New("only the first line would be read")
	case !validLabel.MatchString(h.Get("label")):
		return errors.New("the label is missing or not valid")
	default:
		return nil
	}
}

func (c *Cluster) load(w http.ResponseWriter, r *http.Request) {
	label := r.Header.Get("label")
	answer := func(status, message string, more object) {
		more["Label"], more["Status"], more["Message"], more["TwoPhaseCommit"] = label, status, message, "false"
		reply(w, http.StatusOK, more)
	}
	number, _ := strconv.Atoi(r.URL.Query().Get("load"))
	fault := c.Loads()[number-1].fault
	if err := c.checkHeader(r.Header); err != nil || r.ContentLength <= 0 {
		c.t.Errorf("a load of %d bytes: %v", r.ContentLength, err)
	}
	switch {
	case !loggedIn(r):
		answer("Fail", "[NOT_AUTHORIZED]no valid Basic authorization", object{"TxnId": -1})
		return
	case r.PathValue("db") != "db" || r.PathValue("table") != c.Table:
		answer("Fail", "[ANALYSIS_ERROR]unknown table, tableName="+r.PathValue("table"), object{"TxnId": -1})
		return
	case c.Needs != "" && r.Header.Get(c.Needs) == "":
		answer("Fail", "[ANALYSIS_ERROR]Table t has sequence column, need to specify the sequence column", object{"TxnId": -1})
		return
	case busy[fault] != "":
		answer("Fail", busy[fault], object{"TxnId": -1})
		return
	case fault == CutBeforeBegin:
		_, _ = io.Copy(io.Discard, r.Body)
		panic(http.ErrAbortHandler)
	}
	isGrouped := c.GroupCommit == Always || c.GroupCommit == ByTable && r.Header.Get("group_commit") == ""
	if isGrouped {
		label = fmt.Sprint("group_commit_", number)
	}
	if existing := c.begin(label, fault); existing != "" {
		status, more := "Label Already Exists", object{"TxnId": -1, "ExistingJobStatus": existing}
		switch c.flavour {
		case StarRocks:
			status, more = "Fail", object{"TxnId": -1}
		case CloudDoris:
			more["ExistingJobStatus"] = ""
		}
		answer(status, "Label ["+label+"] has already been used.", more)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || fault == CutAborted {
		c.finish(label, "ABORTED", nil)
		panic(http.ErrAbortHandler)
	}
	rows, filtered, first := c.decode(r.Header.Get("columns"), body)
	counts := object{
		"TxnId": number, "NumberTotalRows": len(rows) + filtered, "NumberLoadedRows": len(rows),
		"NumberFilteredRows": filtered, "NumberUnselectedRows": 0, "LoadBytes": len(body),
	}
	if isGrouped {
		counts["GroupCommit"] = true
	}
	state, status, message := "VISIBLE", "Success", "OK"
	switch {
	case filtered > 0:
		state, status, message = "ABORTED", "Fail", "[DATA_QUALITY_ERROR]too many filtered rows"
		counts["FirstErrorMsg"], counts["ErrorURL"] = first.Error(), c.back.URL+"/api/_load_error_log?file=error_log"
	case fault == CutRunning:
		state = "PREPARE"
	case fault == PublishTimeout:
		state, status, message = "COMMITTED", "Publish Timeout", "[PUBLISH_TIMEOUT]transaction commit successfully, BUT data will be visible later"
	case fault == CommitTimeout:
		status, message = "Fail", "[THRIFT_RPC_ERROR]failed to call frontend service"
	case fault == Failed:
		state, status, message = "ABORTED", "Fail", "[INTERNAL_ERROR]data size exceeds quota \x1b[2J for "+User+":"+Password
	case fault == DropRow:
		rows, counts["NumberLoadedRows"], counts["NumberUnselectedRows"] = rows[1:], len(rows)-1, 1
	case fault == OddStatus:
		status = "Splendid"
	}
	switch c.finish(label, state, rows); fault {
	case CutRunning, CutCommitted:
		panic(http.ErrAbortHandler)
	case Garbled:
		fmt.Fprint(w, `{"TxnId": 7, "Status": "Succ`)
	default:
		answer(status, message, counts)
	}
}

// begin opens a transaction, or returns the status of the one that has the label.
func (c *Cluster) begin(label string, fault Fault) (existing string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fault == Prepared {
		c.labels = append(c.labels, transaction{label: label, state: "PRECOMMITTED"})
	}
	existing = map[string]string{
		"PREPARE": "RUNNING", "PRECOMMITTED": "PRECOMMITTED", "COMMITTED": "FINISHED", "VISIBLE": "FINISHED",
	}[c.find(label).state]
	if existing == "" {
		c.labels = append(c.labels, transaction{label: label, state: "PREPARE"})
	}
	return existing
}

func (c *Cluster) finish(label, state string, rows []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.labels = slices.DeleteFunc(c.labels, func(txn transaction) bool { return txn.label == label })
	c.labels = append(c.labels, transaction{label, state, rows})
	if state == "VISIBLE" || state == "COMMITTED" {
		c.rows = append(c.rows, rows...)
	}
}

var quotedName = regexp.MustCompile("`((?:[^`]|``)+)`(?:,|$)")

// decode converts a body's rows, and counts those that strict mode filters.
func (c *Cluster) decode(header string, body []byte) (rows []string, filtered int, first error) {
	var names []string
	for _, match := range quotedName.FindAllStringSubmatch(header, -1) {
		names = append(names, strings.ReplaceAll(match[1], "``", "`"))
	}
	if quotedName.ReplaceAllString(header, "") != "" || names == nil {
		c.t.Errorf("the columns %q would be run as SQL", header)
	}
	for _, name := range names {
		if !slices.ContainsFunc(c.columns, func(column column) bool { return column.name == name }) {
			c.t.Errorf("the table has no column %q, whose values would be dropped", name)
		}
	}
	for line := range bytes.Lines(body) {
		row, err := c.decodeRow(names, line)
		if errors.Is(err, errChanged) {
			c.t.Errorf("%s: %v", line, err)
		} else if err == nil && c.Partitioned != nil && !c.Partitioned(row) {
			err = errors.New("no partition for this tuple")
		}
		if err == nil {
			rows = append(rows, strings.Join(row, "|"))
		} else if filtered++; first == nil {
			first = err
		}
	}
	return rows, filtered, first
}

func (c *Cluster) decodeRow(names []string, line []byte) (row []string, err error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(line, &members) != nil || !utf8.Valid(line) {
		return nil, errors.New("the line is not JSON")
	}
	for _, column := range c.columns {
		text, member := "DEFAULT", members[column.name]
		if listed := slices.Contains(names, column.name); listed != (member != nil) {
			return nil, fmt.Errorf("column %s %w", column.name, errChanged)
		} else if listed {
			if text, err = column.convert(member); err != nil {
				return nil, fmt.Errorf("column %s %w", column.name, err)
			}
		}
		row = append(row, text)
	}
	return row, nil
}
