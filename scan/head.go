package scan

import "context"

// Head returns up to n of the first bytes of one of the [Table.Files], which is no pipe.
func (t *Table) Head(ctx context.Context, file, n int) ([]byte, error) {
	s := t.sources[file]
	object, err := s.store.Open(ctx, s.entry)
	if err != nil {
		return nil, s.blame(ctx, err)
	}
	defer object.Close()
	head := make([]byte, min(int64(n), s.entry.Size))
	if err := ReadAt(object, head, 0); err != nil {
		return nil, s.blame(ctx, err)
	}
	return head, nil
}
