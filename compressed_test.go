//go:build unix

package sluice_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/bridge"
)

func zipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

func unzipped(data []byte) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))))
}

// repack moves a file as gzip and gunzip do, which keep its time.
func repack(from, to string, change func([]byte) []byte) {
	data, modified := change(must(os.ReadFile(from))), must(os.Stat(from)).ModTime()
	must(0, os.Remove(from))
	saveText(to, string(data))
	must(0, os.Chtimes(to, modified, modified))
}

func TestACompressedFileIsNotLoadedAgain(t *testing.T) {
	for name, options := range map[string][]sluice.Option{"append": nil, "state": {sluice.State("state")}} {
		t.Run(name, func(t *testing.T) {
			f := newFedLoad(t, "n integer", "SELECT n FROM 'in'", bridge.Append)
			must(0, os.Mkdir("in", 0o700))
			load := func(to sluice.Destination, question, rows string) {
				t.Helper()
				to.Target, to.Table = f.to.Target, f.to.Table
				if _, err := sluice.Load(t.Context(), f.query, to, options...); (err == nil) != (question == "") || !strings.Contains(fmt.Sprint(err), question) {
					t.Fatalf("got %v, want %q", err, question)
				}
				f.Want(t, "SELECT group_concat(n) FROM t", rows)
			}
			archived, skipping := sluice.Destination{Archived: true}, sluice.Destination{SkipKnown: true}
			saveText("in/log.1", "n\n1\n")
			saveText("in/log", "n\n2\n")
			load(archived, "", "2,1")

			repack("in/log.1", "in/log.2.gz", zipped)
			must(0, os.Rename("in/log", "in/log.1"))
			saveText("in/log", "n\n3\n")
			load(archived, "", "2,1,3")
			must(0, os.Rename("in/log.2.gz", "in/log.3.gz"))
			repack("in/log.1", "in/log.2.gz", zipped)
			repack("in/log", "in/log", zipped)
			load(plainly, "", "2,1,3")

			saveText("in/a.csv", "n\n4\n")
			saveText("in/b.csv", "n\n5\n")
			load(archived, "", "2,1,3,4,5")
			must(0, os.Remove("in/b.csv"))
			saveText("in/c.csv.gz", string(zipped([]byte("n\n6\n"))))
			load(archived, "", "2,1,3,4,5,6")

			repack("in/a.csv", "in/a.csv.gz", func(data []byte) []byte { return zipped(data)[:25] })
			load(archived, "a.csv.gz: the file is truncated", "2,1,3,4,5,6")
			saveText("in/a.csv.gz", string(zipped([]byte("n\n4\n7\n"))))
			load(archived, "under another compression", "2,1,3,4,5,6")
			saveText("in/a.csv.gz", string(zipped([]byte("n\n4\n"))))
			must(0, os.Chtimes("in/a.csv.gz", time.Unix(1e9, 0), time.Unix(1e9, 0)))
			load(archived, "a.csv.gz has the content of", "2,1,3,4,5,6")
			load(skipping, "", "2,1,3,4,5,6")

			repack("in/c.csv.gz", "in/c.csv", unzipped)
			load(archived, "under another compression", "2,1,3,4,5,6")
			load(skipping, "", "2,1,3,4,5,6")
			load(plainly, "", "2,1,3,4,5,6")
		})
	}
}

func TestAnAppendResumesInAFileThatWasCompressed(t *testing.T) {
	f := newFedLoad(t, "n integer", "SELECT n FROM 'in'", bridge.Append)
	must(0, os.Mkdir("in", 0o700))
	text := []byte("n,filler\n")
	for n := range 20000 {
		text = fmt.Appendf(text, "%d,%s\n", n, strings.Repeat("x", 100))
	}
	saveText("in/a.csv", string(text))
	f.to.Archived, f.to.Limit = true, 15000
	must(sluice.Load(t.Context(), f.query, f.to))
	repack("in/a.csv", "in/a.csv.gz", zipped)
	f.to.Limit = 0
	for range 2 {
		must(sluice.Load(t.Context(), f.query, f.to))
		f.Want(t, "SELECT count(*), count(DISTINCT n) FROM t", "20000|20000")
	}
}

func TestAWatchKnowsAFileThatIsCompressed(t *testing.T) {
	for _, options := range [][]sluice.Option{nil, {sluice.State("state")}} {
		f := newFedLoad(t, "n integer", "SELECT n FROM 'in'", bridge.Append)
		must(0, os.Mkdir("in", 0o700))
		f.to.Archived = true
		compress := func() { repack("in/a", "in/a.1.gz", zipped) }
		watchSteps(t, f.query, append(options, sluice.Into(f.to)), saving("in/a", "n\n1\n"), nil, compress, saving("in/b", "n\n2\n"), nil, nil)
		f.Want(t, "SELECT group_concat(n) FROM t", "1,2")
	}
}

func TestAStateOfVersion1AsksOfACompressedFile(t *testing.T) {
	g := newGrowing(t)
	g.must(os.CopyFS(g.folder, os.DirFS("testdata/state-v1")))
	sampleFile(g, 0)
	sampleFile(g, 1)
	g.files["t/part=1/older.gz"] = &fstest.MapFile{Data: zipped(g.files["t/part=1/rows.csv"].Data), ModTime: time.Unix(1e9, 0)}
	delete(g.files, "t/part=1/rows.csv")
	g.want(sampleQuery, "error: older.gz has the size of", sluice.Archived())
	g.want(sampleQuery, "", sluice.SkipKnown())
}
