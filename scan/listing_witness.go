package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v14/arrow"
)

// How many of the files that a filter has ruled out are opened. Types that are guessed
// may differ in any file, and stated ones mostly between the oldest and the newest.
const guessingWitnesses, statingWitnesses = 16, 4

// consult describes a few of the files that were ruled out, spread evenly. Whatever cannot be
// read is passed over, since a filter is how users keep clear of a damaged partition.
func (t *Table) consult(ctx context.Context, f *finder, options *Options) []*source {
	if len(f.pruned) == 0 || len(t.sources) == 0 {
		return nil
	}
	format, most := t.sources[0].format, statingWitnesses
	if format.GuessesTypes {
		most = guessingWitnesses
	}
	aside := finder{store: f.store, parallel: f.parallel, partitions: new(partitions), glob: f.glob}
	for level := f.pruned; len(level) > 0; {
		level, _ = aside.descend(ctx, spread(level, most))
	}
	witnesses, file := spread(aside.sources, most), options.File
	file.Notify = nil
	_ = each(ctx, len(witnesses), t.parallel, func(ctx context.Context, i int) error {
		s := witnesses[i]
		s.options, s.labels = &file, nil
		defer s.close()
		defer s.dropUnread()
		if schema, _, err := s.describe(ctx, options.Formats); err == nil && s.format.mixesWith(format) {
			s.layout = (&layouts{known: map[string]*layout{}}).of(s, schema, file.Columns)
		}
		s.file = nil
		return nil
	})
	return slices.DeleteFunc(witnesses, func(s *source) bool { return s.layout == nil })
}

// spread picks up to n items evenly, with the first and the last.
func spread[T any](items []T, n int) (picked []T) {
	n = min(n, len(items))
	for i := range n {
		picked = append(picked, items[i*(len(items)-1)/max(n-1, 1)])
	}
	return picked
}

// lentBy returns layouts for the witnesses that have other types than the table's files.
// They add no column and cause no conflict.
func (t *Table) lentBy(witnesses []*source) (lent []*layout) {
	if len(witnesses) == 0 {
		return nil
	}
	var own []arrow.Field
	seen := map[*layout]bool{}
	for _, s := range t.sources {
		if l := s.layout; !seen[l] {
			seen[l], own = true, append(own, l.fields[:len(l.stored)]...)
		}
	}
	for _, s := range witnesses {
		var fields []arrow.Field
		differs := false
		for place, field := range s.layout.fields {
			at := indexOf(own, field.Name)
			if at < 0 || s.layout.void[place] || field.Type.ID() == arrow.NULL {
				continue
			}
			common := commonType(own[at].Type, field.Type)
			if sameValues(own[at].Type, field.Type) {
				fields = append(fields, field)
			} else if s.format.GuessesTypes || own[at].Type.ID() == arrow.NULL || common != nil && !isContainer(common) {
				fields, differs = append(fields, field), true
			}
		}
		if differs {
			l := newLayout(arrow.NewSchema(fields, nil), nil, nil)
			clear(l.void)
			l.first, l.lends, lent = s, true, append(lent, l)
			t.sources[0].dropUnread() // which may have other types than it is to be read with
		}
	}
	return lent
}
