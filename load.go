package sluice

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/expr"
	"github.com/sluice/sluice/internal/lex"
	"github.com/sluice/sluice/internal/plan"
	"github.com/sluice/sluice/scan"
)

// Destination is a table to load, and how to load it.
type Destination = bridge.Destination

// Load runs a query into a table of a database, as [Result.Load] does.
func Load(ctx context.Context, query string, to Destination, options ...Option) (bridge.Report, error) {
	result, err := Query(ctx, query, append(slices.Clip(options), Into(to))...)
	if err != nil {
		return bridge.Report{}, err
	}
	defer result.Close()
	return result.Load(ctx, to)
}

// Load puts the rows into a table, each exactly once: after a failure the same call
// goes on where it stopped, and after success it loads nothing. See [bridge.Load].
func (r *Result) Load(ctx context.Context, to Destination) (bridge.Report, error) {
	if err := r.readAsTable(ctx, to); err != nil {
		return bridge.Report{}, err
	}
	if r.state != nil {
		return r.loadWithState(ctx, to)
	}
	return bridge.Load(ctx, r.source(to), to)
}

func (r *Result) source(to Destination) bridge.Source {
	source := bridge.Source{
		Schema: r.Schema(), Recipe: recipeOf(r.text, r.params), Files: identify(r.table.Files()), Settings: describeReading(r.file),
		Head: r.table.Head,
	}
	source.Read = func(place []byte) (bridge.Reading, error) {
		options := r.options
		options.Load = &plan.Load{Seeks: source.Files != nil, From: place, MaxBadRows: to.MaxRejects}
		p, err := plan.New(r.query, r.table, options)
		if err != nil {
			return bridge.Reading{}, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.latest, r.started = p, true
		return p.Reading, nil
	}
	return source
}

// The texts below are hashed into jobs that users store, so they never change.

// identify returns nil if some file could change without notice.
func identify(files []scan.Entry) (texts []string) {
	for _, file := range files {
		version := file.Version
		if version == "" && !file.Modified.IsZero() {
			version = fmt.Sprint(file.Modified.UnixNano())
		}
		if file.Size < 0 || version == "" {
			return nil
		}
		texts = append(texts, fmt.Sprint(file.Path, "\x00", file.Size, "\x00", version))
	}
	return texts
}

// recipeOf writes a query without its spacing, its comments or the case of its
// words, and then its parameters.
func recipeOf(query string, params []any) string {
	var words []string
	scanner := lex.Scanner{Source: query}
	for scanner.Seek(0); scanner.Kind != lex.End && !scanner.Is(";"); {
		token := scanner.Take()
		word := query[token.Start:token.End]
		if token.Kind == lex.Word {
			word = strings.ToLower(word)
		}
		words = append(words, word)
	}
	for _, param := range params {
		words = append(words, "\x00"+expr.Lit(param).String())
	}
	return strings.Join(words, " ")
}

// describeReading writes the options that are set, so that new ones change nothing.
func describeReading(o scan.FileOptions) (text string) {
	if o.Timestamps != 0 {
		text = fmt.Sprintf("Timestamps=%d;", o.Timestamps)
	}
	for field, value := range reflect.ValueOf(o.Text).Fields() {
		if !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
			text += fmt.Sprintf("%s=%#v;", field.Name, value.Interface())
		}
	}
	for i := 0; o.Columns != nil && i < o.Columns.NumFields(); i++ {
		text += fmt.Sprintf("%q %s;", o.Columns.Field(i).Name, o.Columns.Field(i).Type)
	}
	return text
}
