package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// An avroReader decodes manifests and their lists by field ids, since writers differ about
// the names. A struct's tag for the field with the id 100 is `avro:"_100"`.
type avroReader struct {
	renamed sync.Map // a *avro.Schema for the text of each that files have
}

// avroFile is such a file, open at its first record.
type avroFile struct{ *ocf.Reader }

func (a *avroReader) open(content []byte) (avroFile, error) {
	r, err := ocf.NewReader(bytes.NewReader(content), ocf.WithReaderSchemaFunc(a.schemaFor),
		ocf.WithSchemaOpts(avro.WithLaxNames(nil)), ocf.WithDecodeOpts(avro.SkipUnknown()),
		ocf.WithMaxBlockBytes(int64(len(content))), ocf.WithMaxDecompressedBlockBytes(largestFile))
	if err != nil {
		return avroFile{}, damaged(err)
	}
	return avroFile{r}, nil
}

func (a *avroReader) schemaFor(r *ocf.Reader) (*avro.Schema, error) {
	text := string(r.Metadata()["avro.schema"])
	if known, ok := a.renamed.Load(text); ok {
		return known.(*avro.Schema), nil
	}
	root := r.Schema().Root()
	nameByIDs(root)
	schema, err := root.Schema(avro.WithLaxNames(nil))
	if err == nil {
		a.renamed.Store(text, schema)
	}
	return schema, err
}

// nameByIDs also drops the logical types, so that values come as they are stored.
func nameByIDs(node *avro.SchemaNode) {
	node.LogicalType, node.Precision, node.Scale = "", 0, 0
	for i := range node.Fields {
		f := &node.Fields[i]
		if id, ok := f.Props["field-id"].(int64); ok {
			f.Name, f.Aliases = avroName(id), []string{f.Name}
		}
		f.Props = nil
		nameByIDs(&f.Type)
	}
	for i := range node.Branches {
		nameByIDs(&node.Branches[i])
	}
	if node.Items != nil {
		nameByIDs(node.Items)
	}
}

func avroName(id int64) string { return fmt.Sprint("_", id) }

// eachRecord closes the file at the end.
func eachRecord[T any](file avroFile, visit func(*T) error) error {
	defer file.Close()
	for {
		record := new(T)
		if err := file.Decode(record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		} else if err := visit(record); err != nil {
			return err
		}
	}
}

func damaged(err error) error { return fmt.Errorf("the file is damaged: %w", err) }
