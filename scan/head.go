package scan

import (
	"bytes"
	"context"
	"slices"
)

// Head returns up to n of the first bytes of one of the [Table.Files], which is no pipe.
// It returns none if the file evidently has no rows, as when it is only a header.
func (t *Table) Head(ctx context.Context, file, n int) ([]byte, error) {
	s := t.sources[file]
	if !s.isSequence() && !slices.ContainsFunc(s.groups, func(g Group) bool { return g.Rows > 0 }) {
		return nil, nil
	}
	object, err := s.store.Open(ctx, s.entry)
	if err != nil {
		return nil, s.blame(ctx, err)
	}
	defer object.Close()
	head := make([]byte, min(int64(n), s.entry.Size))
	if err := ReadAt(object, head, 0); err != nil {
		return nil, s.blame(ctx, err)
	}
	const headerLines = 8 // with a title; longer files are not worth opening again
	if s.isSequence() && int64(len(head)) == s.entry.Size && bytes.Count(head, []byte{'\n'}) <= headerLines && s.lacksRows(head) {
		return nil, nil
	}
	return head, nil
}

// lacksRows reports whether the whole content of a sequence has no row, good or bad.
func (s *source) lacksRows(content []byte) bool {
	options := *s.options
	options.Notify = nil
	sequence, err := s.format.OpenSequence(bytes.NewReader(content), options)
	if err != nil {
		return false
	}
	defer sequence.Close()
	for {
		chunk, err := sequence.Next(nil)
		if chunk == nil || err != nil {
			return err == nil
		}
		if rows, err := chunk.Advance(1); rows > 0 || err != nil {
			return false
		}
	}
}
