package spill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/array"
	"github.com/apache/arrow/go/v14/arrow/memory"

	"github.com/sluice/sluice/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample() (*vector.Batch, []arrow.DataType) {
	batch, types := &vector.Batch{Len: 3, Columns: []*vector.Vector{nil}}, []arrow.DataType{nil}
	for t, values := range map[arrow.DataType]string{
		arrow.FixedWidthTypes.Boolean: `[true, null, false]`,
		arrow.PrimitiveTypes.Int8:     `[1, 2, 3]`,
		arrow.BinaryTypes.String:      `["", null, "nine bytes"]`,
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}: `["a", "b", "a"]`,
	} {
		a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
		v := must(vector.FromArrow(must(a, err)))
		batch.Columns, types = append(batch.Columns, v), append(types, v.Type)
	}
	return batch, types
}

func TestBatchesComeBackAndLeaveNoFile(t *testing.T) {
	f := &File{Folder: t.TempDir()}
	want, types := sample()
	var w Writer
	blocks := []Block{must(w.Write(f, want)), must(w.Write(f, want))}
	for _, block := range blocks {
		got := must(new(Reader).Read(f, block, types))
		if got.Len != want.Len || got.Columns[0] != nil {
			t.Fatalf("got %+v, want %d rows and a nil first column", got, want.Len)
		}
		for i, column := range want.Columns[1:] {
			if a, b := fmt.Sprint(must(got.Columns[i+1].ToArrow())), fmt.Sprint(must(column.ToArrow())); a != b {
				t.Errorf("got %s, want %s", a, b)
			}
		}
	}
	f.Close()
	if left := must(os.ReadDir(f.Folder)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestDamageIsDetected(t *testing.T) {
	f := &File{Folder: t.TempDir()}
	defer f.Close()
	batch, types := sample()
	block := must(new(Writer).Write(f, batch))
	must(f.file.WriteAt([]byte{0x55}, 20))
	if _, err := new(Reader).Read(f, block, types); !strings.Contains(fmt.Sprint(err), "checksum") {
		t.Errorf("got %v, want a wrong checksum", err)
	}
}

func TestADiskThatRefusesIsNamed(t *testing.T) {
	files := map[string]*File{"no such file": {Folder: filepath.Join(t.TempDir(), "missing")}}
	if full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0); err == nil {
		files["no space left"] = &File{Folder: "/scratch", file: full}
	}
	for cause, f := range files {
		batch, _ := sample()
		if _, err := new(Writer).Write(f, batch); !strings.Contains(fmt.Sprint(err), f.Folder+": "+cause) {
			t.Errorf("got %v, want the folder and %q", err, cause)
		}
		f.Close()
	}
}
