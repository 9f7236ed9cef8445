package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wholefile"
)

// A rejectFile takes a job's bad rows, as JSON Lines. Each line starts with the job
// and the row's number, by which a later run knows those that were written for a
// packet that never committed. Other lines in the file are left as they are.
type rejectFile struct {
	*os.File
	path    string
	regular bool   // as opposed to a pipe or a terminal
	job     string // how the job's lines start
	mark    string // what follows that in this run's lines
	written int64  // the number of the last row that may be in the file
}

const (
	realMark = `"row":`
	dryMark  = `"dry_run":true,"row":`
)

// label returns what marks a job's lines, which the same job in another database must leave alone.
func (l *loader) label(p progress) string {
	return cmp.Or(p.Label, hashTexts(l.job.id, l.Table, l.promise.Address)[:16])
}

// isInput reports whether a path leads to one of the job's files.
func (j *job) isInput(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(j.files, func(file string) bool {
		name, _, _ := strings.Cut(file, "\x00")
		input, err := os.Stat(name)
		return err == nil && os.SameFile(info, input)
	})
}

func openRejects(l *loader) (_ *rejectFile, err error) {
	if l.job.isInput(l.Rejects) {
		return nil, fmt.Errorf("the file for rejects, %s, is one that the query reads; put it elsewhere", l.Rejects)
	}
	f := &rejectFile{path: l.Rejects, job: `{"job":"` + l.label(l.progress) + `",`, mark: realMark}
	if l.DryRun {
		f.mark = dryMark
	}
	if err = f.open(); err == nil {
		err = f.trim(l.progress.Row)
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("the file for rejects: %w", err)
	}
	return f, nil
}

func (f *rejectFile) open() (err error) {
	if f.File, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
		return err
	}
	info, err := f.Stat()
	if f.regular = err == nil && info.Mode().IsRegular(); f.regular {
		_ = wholefile.SyncFolder(filepath.Dir(f.path)) // the folder may not be readable
	}
	return err
}

func (f *rejectFile) close() {
	if f != nil && f.File != nil {
		_ = f.Close() // what was written is synced
	}
}

// stale reports whether a line is the job's, and is torn, of a dry run, or about a
// row after the first done.
func (f *rejectFile) stale(line string, done int64) bool {
	rest, ours := strings.CutPrefix(line, f.job)
	if !strings.HasSuffix(line, "\n") {
		return ours || strings.HasPrefix(f.job, line)
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(rest, realMark), ",")
	row, _ := strconv.ParseInt(number, 10, 64)
	return ours && (strings.HasPrefix(rest, dryMark) || f.mark == realMark && row > done)
}

// lines calls visit for each line of the file.
func (f *rejectFile) lines(visit func(line string)) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for reader := bufio.NewReader(file); err == nil; {
		var line string
		if line, err = reader.ReadString('\n'); line != "" {
			visit(line)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// trim removes the stale lines, and makes the file end with a whole one.
func (f *rejectFile) trim(done int64) error {
	if f.written = done; !f.regular {
		return nil
	}
	var kept, dropped int64
	mixed, torn := false, false
	err := f.lines(func(line string) {
		if f.stale(line, done) {
			dropped++
		} else {
			kept, mixed, torn = kept+int64(len(line)), dropped > 0, !strings.HasSuffix(line, "\n")
		}
	})
	if err == nil && mixed {
		err = f.rewrite(done)
	} else if err == nil && dropped > 0 {
		err = cmp.Or(os.Truncate(f.path, kept), f.Sync())
	}
	if err == nil && torn {
		_, err = f.WriteString("\n")
	}
	return err
}

// rewrite is trim for a file that another job has added to since.
func (f *rejectFile) rewrite(done int64) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(f.path), ".rejects")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	writer := bufio.NewWriter(next)
	err = f.lines(func(line string) {
		if !f.stale(line, done) {
			_, _ = writer.WriteString(line) // Flush has the error
		}
	})
	if err = cmp.Or(err, writer.Flush(), next.Chmod(info.Mode()), next.Sync(), next.Close()); err != nil {
		return err
	}
	f.close()
	return cmp.Or(os.Rename(next.Name(), f.path), f.open())
}

// write puts a parcel's bad rows after one row and up to another on disk, in place of
// those of an earlier try.
func (f *rejectFile) write(p *parcel, after, upTo int64) (err error) {
	if f == nil || p.rejected() == 0 {
		return nil
	}
	if f.written > after {
		err = f.trim(after)
	}
	var lines []byte
	for _, r := range p.rejections() {
		if after < r.Row && r.Row <= upTo {
			lines = f.appendLine(lines, p, r)
		}
	}
	if f.written = upTo; err == nil {
		_, err = f.Write(lines)
	}
	if err == nil && f.regular && lines != nil {
		err = f.Sync()
	}
	if err != nil {
		return fmt.Errorf("the file for rejects: %w", err)
	}
	return nil
}

func (f *rejectFile) appendLine(dst []byte, p *parcel, r rejection) []byte {
	dst = strconv.AppendInt(append(dst, f.job+f.mark...), r.Row, 10)
	if r.Column != "" {
		dst = appendText(append(dst, `,"column":`...), []byte(r.Column))
	}
	dst = appendText(append(dst, `,"reason":`...), []byte(r.reason()))
	if r.at < 0 {
		return append(appendText(append(dst, `,"text":`...), []byte(r.text)), "}\n"...)
	}
	opening := `,"values":{`
	for i, field := range p.loader.source.Schema.Fields() {
		dst, opening = append(dst, opening+format.JSONKey(field.Name)...), ","
		switch v := p.rows.Columns[i]; {
		case v.IsNull(r.at):
			dst = append(dst, "null"...)
		case field.Type.ID() == arrow.STRING:
			dst = appendText(dst, v.Bytes(r.at))
		default:
			dst = append(dst, bytes.ToValidUTF8(format.JSON(format.TypeOf(field))(nil, v, r.at), []byte("\uFFFD"))...)
		}
	}
	return append(dst, "}}\n"...)
}

// appendText appends a JSON string. Text that is not UTF-8 is written as binary is.
func appendText(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = format.Binary(nil, text)
	}
	quoted, _ := json.Marshal(string(text)) // which cannot fail for a string
	return append(dst, quoted...)
}
