package scan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow/go/v14/arrow"
	"github.com/apache/arrow/go/v14/arrow/ipc"

	"github.com/sluice/sluice/internal/hive"
)

const outlineVersion = 1

// An outline is all that a table's schema follows from. Users store it. Its lists
// of fields are Arrow IPC streams without records.
type outline struct {
	Version int             `json:"version"`
	Top     string          `json:"top"`  // the folder above any partitions
	Keys    []byte          `json:"keys"` // of the null type while all values are NULL
	Layouts []layoutOutline `json:"layouts"`
	Exact   []string        `json:"exact,omitempty"` // the keys whose types their writer has recorded
	Feed    *feedOutline    `json:"feed,omitempty"`  // in place of the others
}

type feedOutline struct {
	Span
	Fields []byte `json:"fields"`
	IsJSON bool   `json:"json,omitempty"` // whether those are shapes
}

type layoutOutline struct {
	Path   string   `json:"path"` // of the first file that had it, for messages
	Format string   `json:"format"`
	Fields []byte   `json:"fields"`
	Keys   []string `json:"keys"`
	Void   []int    `json:"void,omitempty"` // the fields of which no file has shown a value
	Lends  bool     `json:"lends,omitempty"`
}

// Outline returns a schema snapshot. It describes the columns of the table's files, and of those
// in the outline that it was opened with, for [Options.Outline]. It has a version but no checksum.
func (t *Table) Outline() (_ []byte, err error) {
	o := outline{Version: outlineVersion, Top: t.top}
	if t.span.Feed != "" {
		o.Feed = &feedOutline{Span: t.span, IsJSON: t.json != nil}
		if o.Feed.Fields, err = encodeFields(t.layouts[0].fields); err != nil {
			return nil, err
		}
		return json.Marshal(o)
	}
	if !utf8.ValidString(o.Top) { // JSON would change its length, which is all that counts
		o.Top = strings.Repeat("?", len(strings.TrimRight(t.top, "/")))
	}
	keys := make([]arrow.Field, len(t.keys))
	for i, k := range t.keys {
		keys[i] = k.field()
		if k.typ == nil {
			keys[i].Type = arrow.Null
		} else if k.recorded != nil {
			o.Exact = append(o.Exact, k.name)
		}
	}
	if o.Keys, err = encodeFields(keys); err != nil {
		return nil, err
	}
	for _, l := range t.layouts {
		next := layoutOutline{Path: l.first.entry.Path, Format: l.first.format.Name, Lends: l.lends}
		for place, isVoid := range l.void {
			if isVoid {
				next.Void = append(next.Void, place)
			}
		}
		if next.Fields, err = encodeFields(l.fields[:len(l.stored)]); err != nil {
			return nil, err
		}
		for _, key := range l.fields[len(l.stored):] {
			next.Keys = append(next.Keys, key.Name)
		}
		if at := slices.IndexFunc(o.Layouts, func(other layoutOutline) bool {
			return bytes.Equal(other.Fields, next.Fields) && slices.Equal(other.Keys, next.Keys) && other.Lends == next.Lends
		}); at < 0 {
			o.Layouts = append(o.Layouts, next)
		} else {
			o.Layouts[at].Void = slices.DeleteFunc(o.Layouts[at].Void, func(place int) bool { return !l.void[place] })
		}
	}
	return json.Marshal(o)
}

// parseOutline reads an outline, if there is one.
func parseOutline(data []byte) (o outline, err error) {
	if data == nil {
		return o, nil
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return o, fmt.Errorf("the table's outline is damaged: %w", err)
	} else if o.Version != outlineVersion || len(o.Layouts) == 0 && o.Feed == nil {
		return o, fmt.Errorf("the table's outline is damaged, or from a later release (version %d)", o.Version)
	}
	return o, nil
}

// startKeys gives the partition keys the types that they have had.
func (o outline) startKeys(p *partitions) error {
	if o.Keys == nil {
		return nil
	}
	keys, err := decodeFields(o.Keys)
	for _, field := range keys {
		if k := p.key(field.Name); slices.Contains(o.Exact, field.Name) {
			k.record(field)
		} else if !k.declared && field.Type.ID() != arrow.NULL {
			k.typ = keyType(field.Type)
		}
	}
	return err
}

// keyType returns the value that typeOfText uses for a type, since those are compared by ==.
func keyType(t arrow.DataType) arrow.DataType {
	for _, known := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Date32, zonelessTimestamp} {
		if t.ID() == known.ID() {
			return known
		}
	}
	return arrow.BinaryTypes.String
}

// layouts returns the outline's layouts, which have no file to read.
func (o outline) layouts(p *partitions, options *Options) (layouts []*layout, _ error) {
	twins := twinsOfOutline{asked: options.File.Twins}
	for i, known := range o.Layouts {
		format := slices.IndexFunc(options.Formats, func(f Format) bool { return f.Name == known.Format })
		if format < 0 {
			return nil, errorAt(known.Path, "", fmt.Errorf("no reader is set for the format %q", known.Format))
		}
		fields, err := decodeFields(known.Fields)
		if err == nil {
			fields, err = twins.sift(fields, &options.File)
		}
		if err != nil {
			return nil, err
		}
		var labels []label
		for _, name := range known.Keys {
			labels = append(labels, label{key: p.key(name)})
		}
		l := newLayout(arrow.NewSchema(fields, nil), labels, nil)
		l.index, l.first = i, &source{format: &options.Formats[format], options: &options.File}
		for place := range l.void {
			l.void[place] = slices.Contains(known.Void, place)
		}
		l.lends = known.Lends
		l.first.entry.Path, layouts = known.Path, append(layouts, l)
	}
	return layouts, nil
}

func encodeFields(fields []arrow.Field) ([]byte, error) { return hive.EncodeFields(fields) }

func decodeFields(data []byte) ([]arrow.Field, error) {
	reader, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the table's outline is damaged: %w", err)
	}
	defer reader.Release()
	return reader.Schema().Fields(), nil
}
