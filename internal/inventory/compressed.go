package inventory

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/compressed"
)

// A Sum is of a file's bytes as they are stored, since decompressing all files twice would slow
// every load. These rules find the known files whose compression has changed.

// missing returns the known files that have rows and are not listed.
func (c *Comparison) missing() []int {
	return slices.DeleteFunc(Indexes(len(c.Known)), func(k int) bool { return c.listedAs[k] != None || c.Known[k].Empty || c.Known[k].IsFeed })
}

// findOriginals returns the listed files, and each unsettled one as it was before any
// compression. It returns nil unless a plain file is missing, which one of them could be.
func (c *Comparison) findOriginals(ctx context.Context) ([]File, error) {
	isPlain := func(k int) bool { return compressed.PlainName(c.Known[k].Place) == c.Known[k].Place }
	if c.Decompress == nil || !slices.ContainsFunc(c.missing(), isPlain) {
		return nil, nil
	} else if c.originals == nil {
		c.originals = make([]File, len(c.Files))
	}
	unsettled := slices.DeleteFunc(c.All(), func(file int) bool { return c.isSettled(file) || c.Files[file].IsFeed })
	forms := slices.Clone(c.Files)
	return forms, Each(ctx, unsettled, func(ctx context.Context, file int) (err error) {
		original := &c.originals[file]
		if original.Sum == "" {
			original.Sum, original.Size, err = c.Decompress(ctx, file)
		}
		if original.Sum != "" {
			forms[file].Sum, forms[file].Size = original.Sum, original.Size
		}
		return err
	})
}

// guessTwins doubts a file at a new location that has the name of a missing one, but for the
// extension of a compression. No sum shows that a file was decompressed, nor an ETag that it was compressed.
func (c *Comparison) guessTwins(knownAt map[string][]int) {
	byName := make(map[string]int)
	for _, k := range c.missing() {
		byName[compressed.PlainName(c.Known[k].Place)] = k
	}
	for file, f := range c.Files {
		k, ok := byName[compressed.PlainName(f.Place)]
		if m := &c.Matches[file]; ok && m.IsNew() && len(knownAt[f.Location]) == 0 && c.Known[k].Place != f.Place {
			m.Twin, m.Guessed = k, true
		}
	}
}
