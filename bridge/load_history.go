package bridge

import (
	"bytes"
	"cmp"
	"compress/flate"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/inventory"
)

// historyKey names the record that has a table's history.
const historyKey = "history"

// A history is which files each job has given a table. It is one record, and changes only
// when a run starts or a replacement ends. Each attempt, which is one pass of a job over
// some files, has a small record of its own that changes with every packet:
//
//	history       job "rides"   has in/1.csv, in/2.csv    last attempt K1
//	              attempt K2    of "rides", on in/3.csv
//	record K1     done, 900 rows
//	record K2     at row 300
//
// The next run that finds K2 done adds in/3.csv to the job's files, and drops K1.
// docs/formats.md has the format.
type history struct {
	Stamp  string `json:"stamp,omitempty"`  // of the table
	Filled bool   `json:"filled,omitempty"` // whether a finished attempt has put rows there
	// Altering means that a load is adding columns, so that another stamp shows no loss.
	Altering bool `json:"altering,omitempty"`
	// Since is when this release first met records of version 1, in Unix nanoseconds.
	Since    int64             `json:"since,omitempty"`
	Jobs     []*jobEntry       `json:"jobs,omitempty"`
	Open     []*attempt        `json:"open,omitempty"`     // not known to be finished
	Receipts map[string]string `json:"receipts,omitempty"` // for the last run of each state, the one before it

	// files has each file once, however many jobs have had it.
	files  []inventory.File
	places map[inventory.File]int
}

type jobEntry struct {
	Meaning  string   `json:"meaning"`
	Family   string   `json:"family"`
	Name     string   `json:"name"`
	Hint     string   `json:"hint,omitempty"`
	Settings string   `json:"settings,omitempty"` // a hash of how its last attempt read files
	Outline  []byte   `json:"outline,omitempty"`
	Files    fileList `json:"files,omitempty"` // of its finished attempts
	Last     string   `json:"last,omitempty"`  // the key of the latest of those
	Loaded   int64    `json:"loaded,omitempty"`
	Plan     string   `json:"plan,omitempty"` // the ID of the last load that has finished, or found nothing to do
	// Share means that it has only replaced parts of the table, with the rows that a WHERE chose.
	Share bool `json:"share,omitempty"`

	// These are of its last attempt, for people. The query is not among them, since its constants may be secrets.
	Called string `json:"called,omitempty"`
	Path   string `json:"path,omitempty"`
	Mode   Mode   `json:"mode,omitempty"`
	Began  int64  `json:"began,omitempty"` // in Unix seconds
}

type attempt struct {
	Key     string   `json:"key"` // of its record
	Job     string   `json:"job"`
	Mode    Mode     `json:"mode"`
	Part    string   `json:"part,omitempty"` // a hash of the condition of a partial replacement
	Command string   `json:"command"`
	ID      string   `json:"id"` // by which the tasks of a plan find it
	Files   fileList `json:"files"`
	// Versions are those of its lookups that are feeds.
	Versions fileList `json:"versions,omitempty"`
	// Picked are the places of those files among the Listed ones of its last run.
	Picked fileList `json:"picked"`
	Listed int      `json:"listed"`
	Run    string   `json:"run,omitempty"` // as in inventory.Run
	After  string   `json:"after,omitempty"`
	// Gone is how many rows it had loaded when a load's own deletions last left the table empty.
	Gone int64 `json:"gone,omitempty"`
	// Timeless is that of its job.
	Timeless string `json:"timeless,omitempty"`
}

// A fileList is indexes. They are stored as differences, which compress to almost nothing.
type fileList []int

func (l fileList) MarshalJSON() ([]byte, error) {
	steps := slices.Clone([]int(l))
	for i := len(steps) - 1; i > 0; i-- {
		steps[i] -= steps[i-1]
	}
	return json.Marshal(steps)
}

func (l *fileList) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]int)(l))
	for i := 1; i < len(*l); i++ {
		(*l)[i] += (*l)[i-1]
	}
	return err
}

func (h *history) filesOf(list fileList) []inventory.File {
	files := make([]inventory.File, len(list))
	for i, at := range list {
		files[i] = h.files[at]
	}
	return files
}

func (h *history) listOf(files []inventory.File) (list fileList) {
	at := -1
	for _, file := range files {
		if at++; at >= len(h.files) || h.files[at] != file { // most come in the order that they have there
			at = h.placeOf(file)
		}
		list = append(list, at)
	}
	return list
}

// placeOf adds a file that the history lacks.
func (h *history) placeOf(file inventory.File) int {
	if h.places == nil {
		h.places = make(map[inventory.File]int, len(h.files))
		for at, file := range h.files {
			h.places[file] = at
		}
	}
	at, ok := h.places[file]
	if !ok {
		at = len(h.files)
		h.places[file], h.files = at, append(h.files, file)
	}
	return at
}

func (h *history) lists() (lists []*fileList) {
	for _, j := range h.Jobs {
		lists = append(lists, &j.Files)
	}
	for _, a := range h.Open {
		lists = append(lists, &a.Files, &a.Versions)
	}
	return lists
}

// job returns the entry of a job, or nil.
func (h *history) job(meaning string) *jobEntry {
	if i := slices.IndexFunc(h.Jobs, func(j *jobEntry) bool { return j.Meaning == meaning }); i >= 0 {
		return h.Jobs[i]
	}
	return nil
}

// wasRewritten compares the table's stamp with the one that it has now.
func (h *history) wasRewritten(now string) bool { return !h.Altering && wasRewritten(h.Stamp, now) }

// doubtAll notes that the table may have lost its rows, though it has some.
func (h *history) doubtAll() {
	for i := range h.files {
		h.files[i].Doubted = true
	}
	h.places, h.Receipts = nil, nil
}

// addReceipt notes a state's run in place of the one before.
func (h *history) addReceipt(run, after string) {
	if run == "" {
		return
	} else if h.Receipts == nil {
		h.Receipts = make(map[string]string)
	}
	maps.DeleteFunc(h.Receipts, func(other, before string) bool { return after != "" && (other == after || before == after) })
	h.Receipts[run] = after
}

// hasReceipt also takes the run before a state's last, which that state may not have committed.
func (h *history) hasReceipt(run string) bool {
	_, ok := h.Receipts[run]
	return ok || slices.Contains(slices.Collect(maps.Values(h.Receipts)), run)
}

// only returns the history that the table has once an attempt has replaced its rows.
func (h *history) only(a *attempt) *history {
	next := &history{Stamp: h.Stamp}
	if entry := h.job(a.Job); entry != nil {
		entry, a := *entry, *a
		entry.Files, entry.Last, entry.Plan, entry.Loaded = nil, "", "", 0
		a.Files = next.listOf(h.filesOf(a.Files))
		a.Versions = next.listOf(h.filesOf(a.Versions))
		next.Jobs, next.Open = []*jobEntry{&entry}, []*attempt{&a}
	}
	return next
}

// encode writes a line of JSON and then the files, without those that no list has.
func (h *history) encode() []byte {
	kept, moved := make([]inventory.File, 0, len(h.files)), slices.Repeat([]int{inventory.None}, len(h.files))
	for _, list := range h.lists() {
		var renumbered fileList
		for _, at := range *list {
			if moved[at] == inventory.None {
				moved[at], kept = len(kept), append(kept, h.files[at])
			}
			renumbered = append(renumbered, moved[at])
		}
		*list = renumbered
	}
	h.files, h.places = kept, nil
	data, _ := json.Marshal(h) // which cannot fail for this type
	return inventory.Append(append(data, '\n'), h.files)
}

// storeHistory puts an encoded history in place of the record whose State is old.
func storeHistory(ctx context.Context, ledger Ledger, old string, encoded []byte) (bool, error) {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed) // which fails only for a wrong level
	_, _ = w.Write(encoded)
	_ = w.Close()
	state := seal(checkpoint{Job: historyKey, Attempt: nonce()})
	return ledger.Record(ctx, historyKey, old, Record{State: state, Files: sealBytes(packed.Bytes())})
}

// parseHistory also returns the encoding. Its error lacks a subject.
func parseHistory(record Record) (*history, []byte, error) {
	h := new(history)
	if record.State == "" {
		return h, h.encode(), nil
	}
	_, stateErr := unseal[checkpoint](record.State)
	packed, err := unsealBytes(record.Files)
	if err = cmp.Or(stateErr, err); err != nil {
		return h, nil, err
	}
	encoded, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	line, files, _ := bytes.Cut(encoded, []byte{'\n'})
	if err == nil {
		h.files, err = inventory.Parse(files)
	}
	if err != nil || json.Unmarshal(line, h) != nil {
		return new(history), nil, errDamaged
	}
	return h, encoded, nil
}
