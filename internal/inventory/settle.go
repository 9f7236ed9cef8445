package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/wording"
)

// Answers are what the user has said of ambiguous files.
type Answers struct {
	Archived    bool // those that are gone were not compacted into new ones
	Overwritten bool // those that were overwritten have only new rows
	SkipKnown   bool // content that was read before is not wanted again
	Again       bool // whatever is in question is wanted
}

// Policy says what reads the files.
type Policy struct {
	Answers
	// Total is for a state, which stands for all of its files. Each that is not listed is then
	// gone, and since no total can be taken back, Again answers only what no other flag does.
	Total bool
	// Repeatable is for a reader that takes no harm from the rows of a file that come again, as an upsert.
	Repeatable bool
	// Otherwise is the advice for rows that may have been read before, such as "pass --mode replace".
	Otherwise string
}

// Outcome is what a run is to do about a listing.
type Outcome struct {
	Fresh []int // the listed files to read
	// Known has the known files as they are to be remembered from now on, without the fresh ones.
	Known []File
	// Asked reports whether there was a question that only Again answers, and Stop is set if it has not.
	Asked bool
	Stop  error
}

// Ask raises a question that no standing answer has settled.
func (o *Outcome) Ask(again bool, format string, args ...any) {
	o.Asked = true
	if !again {
		o.Stop = errors.Join(o.Stop, wording.Errorf(format, args...))
	}
}

// Settle applies the rules for files. The outcome's Known starts with those that were
// compared, in their order.
func (c *Comparison) Settle(ctx context.Context, p Policy) (Outcome, error) {
	o := Outcome{Known: slices.Clone(c.Known)}
	c.askOfFeeds(p, &o)
	if p.Repeatable {
		p.Archived, p.Overwritten, p.Again = true, true, true
	}
	accounted, moved := make(map[int]bool, len(c.Known)), make(map[int]bool)
	for k, known := range c.Known { // one that was corrected in place has not vanished
		isCorrection := func(file int) bool {
			same := c.Matches[file].Same
			return same != None && c.Known[same].sharesLocation(known)
		}
		if c.listedAs[k] == None && !c.isFeedsOwn(known) && slices.ContainsFunc(c.listedAt[known.Location], isCorrection) {
			o.Known[k].Archived, accounted[k] = true, true
		}
	}
	var overwritten, elsewhere []File
	var twin File
	var isGuessed bool
	for file, m := range c.Matches {
		f := c.Files[file]
		if m.Same != None {
			f.Doubted = c.Known[m.Same].Doubted
			o.Known[m.Same], accounted[m.Same] = f, true
		}
		if c.isSettled(file) {
			continue
		}
		if m.Replaces != None {
			o.Known[m.Replaces].Archived, accounted[m.Replaces] = true, true
			if m.Replaces != m.Twin && !p.Overwritten {
				overwritten = append(overwritten, f)
			}
		}
		if m.Twin != None {
			moved[m.Twin] = true
			if p.SkipKnown {
				o.Known = append(o.Known, f)
				continue
			}
			if elsewhere == nil {
				twin, isGuessed = c.Known[m.Twin], m.Guessed
			}
			elsewhere = append(elsewhere, f)
		}
		o.Fresh = append(o.Fresh, file)
	}
	if len(overwritten) > 0 {
		o.Ask(p.Again && !p.Total, "%s was read before, and has been overwritten since; if it is a fresh export with only new rows, pass --overwritten "+
			"to read it as a new file; if it has the old rows, corrected or with some more, %s", Names(overwritten), p.Otherwise)
	}
	switch {
	case len(elsewhere) == 0:
	case isGuessed:
		o.Ask(p.Again, "%s may be %s, which was read before, under another compression; if it has the same rows, pass --skip-known; "+
			"if its rows are new, pass --again once; if it has the old rows and some more, %s", Names(elsewhere), twin.Place, p.Otherwise)
	case twin.Sum == "":
		o.Ask(p.Again, "%s has the size of %s, which an earlier release read without noting its content; if that is the same "+
			"file, touched or moved, pass --skip-known; if its rows are new, pass --again once", Names(elsewhere), twin.Place)
	default:
		o.Ask(p.Again, "%s has the content of %s, which was read before; if that is the same file, as on a second mount or "+
			"sent twice, pass --skip-known to skip it; if its rows are to count a second time, pass --again once", Names(elsewhere), twin.Place)
	}
	matters := len(o.Fresh) > 0 || p.Total
	if !matters && len(moved) == 0 {
		return o, nil
	}
	gone, err := c.findGone(ctx, accounted, p.Total)
	var lost []File
	for _, k := range gone {
		o.Known[k].Archived = moved[k] || matters
		if !moved[k] && matters {
			lost = append(lost, c.Known[k])
		}
	}
	if len(lost) > 0 && !p.Archived {
		o.Ask(p.Again && !p.Total, "%s was read before, and is gone; if no new file has its rows, pass --archived; "+
			"if it was compacted into new files, %s", Names(lost), p.Otherwise)
	}
	return o, err
}

// Merge returns the files that are known once some more have been read. Those take the
// place of their earlier sightings and of files without rows, and archive what they overwrote.
func Merge(known, read []File) []File {
	at := indexBy(read, location)
	kept := slices.Grow([]File(nil), len(known)+len(read))
	for _, old := range known {
		if old.isPassed(read) {
			continue
		}
		i := slices.IndexFunc(at[old.Location], func(i int) bool { return old.sharesLocation(read[i]) })
		if i >= 0 && (old.Empty || old.Sum == read[at[old.Location][i]].Sum) {
			continue
		}
		old.Archived = old.Archived || i >= 0 && old.Sum != "" // a state of version 1 has no sums
		kept = append(kept, old)
	}
	for i, f := range read {
		if !f.isPassed(read[i+1:]) {
			kept = append(kept, f)
		}
	}
	return kept
}

// findGone returns the known files that have vanished from the listing's folder.
func (c *Comparison) findGone(ctx context.Context, accounted map[int]bool, total bool) ([]int, error) {
	var unlisted []int
	ruledOut := c.ruledOut()
	for k, known := range c.Known {
		if c.isFeedsOwn(known) {
			continue
		} else if !accounted[k] && !known.Archived && !known.Empty && !ruledOut(known.Place) && (total || c.covers(known.Place)) {
			unlisted = append(unlisted, k)
		}
	}
	if total {
		return unlisted, nil
	}
	stays := make([]bool, len(c.Known))
	err := Each(ctx, unlisted, func(ctx context.Context, k int) error {
		size, err := c.sizeAtOldPlace(ctx, c.Known[k])
		stays[k] = size > 0
		return err
	})
	return slices.DeleteFunc(unlisted, func(k int) bool { return stays[k] }), err
}

// Concerns reports whether the listing has to do with any of the known files: whether
// one is listed, has relatives there, or has vanished from its folder.
func (c *Comparison) Concerns(ctx context.Context) (bool, error) {
	if slices.ContainsFunc(c.Matches, func(m Match) bool { return !m.IsNew() && !m.Repeats }) {
		return true, nil
	}
	gone, err := c.findGone(ctx, nil, false)
	return len(gone) > 0, err
}

// Names names the first of some files, and counts the others.
func Names(files []File) string {
	if len(files) == 1 {
		return files[0].Place
	}
	return fmt.Sprintf("%s (and %d more)", files[0].Place, len(files)-1)
}
