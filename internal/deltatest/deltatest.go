// Package deltatest writes small Delta Lake tables for tests. It shares no code with their reader.
//
//	table := deltatest.Create(t, folder, "id long, region string, amount double", "region")
//	table.Append([]any{1, "north", 9.5}, []any{2, nil, 3.0})             // commit 1
//	table.DeleteByVector(func(row []any) bool { return row[0] == 1 })    // commit 2
package deltatest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// T is a test, or a script of one.
type T interface {
	Fatalf(format string, args ...any)
}

// Table is a table in a local folder. Each method that changes its rows makes one commit.
// A value is nil, an int, a float64, a bool, or a string, which a date is too.
type Table struct {
	Folder  string
	Version int // of the latest commit; that of Create is 0

	GroupRows     int  // the most of a row group, if positive
	PageBytes     int  // about the size of a page, if positive
	InlineVectors bool // whether deletion vectors go into the log

	t          T
	columns    []column
	partitions []string
	header     []action
	files      []*file
	removed    []string // the paths of data files that no longer count
	written    int      // data files
}

type column struct{ name, kind string }

type action = map[string]any

type file struct {
	add     action
	name    string
	rows    [][]any
	deleted []uint64 // in order
}

// Create makes a table without rows. Its columns are long, double, string, boolean or date.
func Create(t T, folder, columns string, partitionBy ...string) *Table {
	table := &Table{Folder: folder, Version: -1, t: t, partitions: append([]string{}, partitionBy...)}
	features := []string{"deletionVectors"}
	table.header = []action{
		{"protocol": action{"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}},
		{"metaData": action{
			"id": rand.Text(), "format": action{"provider": "parquet", "options": action{}}, "partitionColumns": table.partitions,
			"configuration": action{},
		}},
	}
	table.declare(columns)
	table.Commit(table.header...)
	return table
}

func (d *Table) declare(columns string) {
	for text := range strings.SplitSeq(columns, ",") {
		name, kind, _ := strings.Cut(strings.TrimSpace(text), " ")
		d.columns = append(d.columns, column{name, kind})
	}
	var fields []action
	for _, c := range d.columns {
		fields = append(fields, action{"name": c.name, "type": c.kind, "nullable": true, "metadata": action{}})
	}
	d.header[1]["metaData"].(action)["schemaString"] = string(d.encode(action{"type": "struct", "fields": fields}))
}

// AddColumns adds some, which are NULL in the rows so far.
func (d *Table) AddColumns(columns string) {
	d.declare(columns)
	for _, f := range d.files {
		for i, row := range f.rows {
			f.rows[i] = slices.Concat(row, make([]any, len(d.columns)-len(row)))
		}
	}
	d.Commit(d.header[1])
}

// Rows returns the rows that the table has now, file by file.
func (d *Table) Rows() (rows [][]any) {
	for _, f := range d.files {
		rows = append(rows, f.live()...)
	}
	return rows
}

func (f *file) live() (rows [][]any) {
	for position, row := range f.rows {
		if _, isDeleted := slices.BinarySearch(f.deleted, uint64(position)); !isDeleted {
			rows = append(rows, row)
		}
	}
	return rows
}

// Append adds a file for each partition that the rows are of.
func (d *Table) Append(rows ...[]any) { d.Commit(d.write(rows, true)...) }

// Compact moves the rows to one new file for each partition.
func (d *Table) Compact() {
	rows := d.Rows()
	var actions []action
	for _, f := range slices.Clone(d.files) {
		actions = append(actions, d.drop(f, false))
	}
	d.Commit(append(actions, d.write(rows, false)...)...)
}

// Delete writes each file that has a matching row anew, without those.
func (d *Table) Delete(matches func(row []any) bool) {
	var actions []action
	for _, f := range slices.Clone(d.files) {
		if rows := f.live(); slices.ContainsFunc(rows, matches) {
			actions = append(append(actions, d.drop(f, true)), d.write(slices.DeleteFunc(rows, matches), true)...)
		}
	}
	d.Commit(actions...)
}

// DeleteByVector gives each file that has a matching row a new deletion vector.
func (d *Table) DeleteByVector(matches func(row []any) bool) {
	var actions []action
	for _, f := range d.files {
		if !slices.ContainsFunc(f.live(), matches) {
			continue
		}
		for position, row := range f.rows {
			if matches(row) {
				f.deleted = append(f.deleted, uint64(position))
			}
		}
		slices.Sort(f.deleted)
		f.deleted = slices.Compact(f.deleted)
		removal := f.removal(true)
		f.add["deletionVector"], f.add["dataChange"] = d.writeVector(f.deleted), true
		actions = append(actions, action{"add": f.add}, removal)
	}
	d.Commit(actions...)
}

// Vacuum deletes the data files that no longer count, and makes no commit.
func (d *Table) Vacuum() {
	for _, name := range d.removed {
		d.check(os.Remove(filepath.Join(d.Folder, name)))
	}
	d.removed = nil
}

// Checkpoint writes one for the latest commit.
func (d *Table) Checkpoint() {
	actions := slices.Clone(d.header)
	for _, f := range d.files {
		actions = append(actions, action{"add": f.add})
	}
	d.save(d.logName(d.Version, "checkpoint.parquet"), d.encodeCheckpoint(actions))
}

// Expire writes a checkpoint, and deletes the commits and the checkpoints before it.
func (d *Table) Expire() {
	d.Checkpoint()
	for version := range d.Version {
		for _, kind := range []string{"json", "checkpoint.parquet"} {
			d.check(os.RemoveAll(filepath.Join(d.Folder, d.logName(version, kind))))
		}
	}
}

// Commit writes any actions as the next commit. The table's other methods know nothing of them.
func (d *Table) Commit(actions ...map[string]any) {
	lines := [][]byte{d.encode(action{"commitInfo": action{"txnId": rand.Text()}})}
	for _, a := range actions {
		lines = append(lines, d.encode(a))
	}
	d.Version++
	d.save(d.logName(d.Version, "json"), append(bytes.Join(lines, []byte("\n")), '\n'))
}

func (d *Table) logName(version int, kind string) string {
	return fmt.Sprintf("_delta_log/%020d.%s", version, kind)
}

func (f *file) removal(dataChange bool) action {
	return action{"remove": action{"path": f.add["path"], "dataChange": dataChange, "deletionVector": f.add["deletionVector"]}}
}

func (d *Table) drop(f *file, dataChange bool) action {
	d.files = slices.DeleteFunc(d.files, func(other *file) bool { return other == f })
	d.removed = append(d.removed, f.name)
	return f.removal(dataChange)
}

func (d *Table) write(rows [][]any, dataChange bool) (actions []action) {
	byFolder := make(map[string]*file)
	start := len(d.files)
	for _, row := range rows {
		folder, values := "", action{}
		for i, c := range d.columns {
			if slices.Contains(d.partitions, c.name) {
				folder += c.name + "=" + url.QueryEscape(fmt.Sprint(row[i])) + "/"
				if values[c.name] = nil; row[i] != nil {
					values[c.name] = fmt.Sprint(row[i])
				}
			}
		}
		if byFolder[folder] == nil {
			d.written++
			f := &file{name: fmt.Sprintf("%spart-%05d-%s.parquet", folder, d.written, rand.Text()[:8])}
			f.add = action{
				"path": (&url.URL{Path: f.name}).EscapedPath(), "partitionValues": values,
				"modificationTime": 1e12 + int64(d.written), "dataChange": dataChange,
			}
			byFolder[folder], d.files = f, append(d.files, f)
		}
		byFolder[folder].rows = append(byFolder[folder].rows, row)
	}
	for _, f := range d.files[start:] {
		content := d.encodeRows(f.rows)
		d.save(f.name, content)
		f.add["size"], f.add["stats"] = len(content), string(d.encode(d.statsOf(f.rows)))
		actions = append(actions, action{"add": f.add})
	}
	return actions
}

// save shows a reader no half of a file.
func (d *Table) save(name string, content []byte) {
	path := filepath.Join(d.Folder, name)
	d.check(os.MkdirAll(filepath.Dir(path), 0o750))
	d.check(os.WriteFile(path+".tmp", content, 0o600))
	d.check(os.Rename(path+".tmp", path))
}

func (d *Table) encode(value any) []byte {
	text, err := json.Marshal(value)
	d.check(err)
	return text
}

func (d *Table) check(err error) {
	if err != nil {
		d.t.Fatalf("writing a Delta Lake table: %v", err)
	}
}
