package inventory

import (
	"context"
	"slices"
)

// None stands in a [Match] for no file.
const None = -1

// Match relates a listed file to those that are known, by their indexes.
type Match struct {
	Same     int  // the file itself, perhaps touched or renamed
	Replaces int  // one that was at its location, with other content
	Twin     int  // one that has its content, was elsewhere, and is not listed
	Guessed  bool // whether only their names suggest that of Twin
	Repeats  bool // whether it is only another name of an earlier listed file
}

// IsNew reports whether nothing is known of the file.
func (m Match) IsNew() bool { return m == Match{Same: None, Replaces: None, Twin: None} }

// Comparison is how a listing stands to the files that are known.
type Comparison struct {
	Matches []Match // for each listed file
	Known   []File

	*Listing
	listedAs []int            // for each known file, the listed one that is the same, or None
	listedAt map[string][]int // the listed files, by location
}

// Compare relates the listed files to known ones. It reads those whose content it has
// not seen, and changes nothing of known.
func (l *Listing) Compare(ctx context.Context, known []File) (*Comparison, error) {
	l.Recognize(known)
	if err := l.hashAll(ctx); err != nil {
		return nil, err
	}
	c := &Comparison{
		Matches: slices.Repeat([]Match{{Same: None, Replaces: None, Twin: None}}, len(l.Files)), Known: known,
		Listing: l, listedAs: slices.Repeat([]int{None}, len(known)), listedAt: indexBy(l.Files, location),
	}
	knownAt, knownWith := indexBy(known, location), indexBy(known, content)
	if err := c.findSame(ctx, l.Files, knownAt, knownWith); err != nil {
		return nil, err
	}
	originals, err := c.findOriginals(ctx)
	if err == nil && originals != nil {
		err = c.findSame(ctx, originals, knownAt, knownWith)
	}
	if err != nil {
		return nil, err
	}
	for file, f := range l.Files {
		c.findRelatives(file, f, knownAt, knownWith)
		if originals != nil && c.Matches[file].Twin == None {
			c.findRelatives(file, originals[file], knownAt, knownWith)
		}
	}
	c.guessTwins(knownAt)
	return c, nil
}

// findSame pairs the listed files with known ones, taking each for what forms has in its place.
func (c *Comparison) findSame(ctx context.Context, forms []File, knownAt, knownWith map[string][]int) error {
	for file, f := range forms {
		c.findInPlace(file, f, knownAt)
	}
	for file, f := range forms {
		if err := c.findRenamed(ctx, file, f, knownWith); err != nil {
			return err
		}
	}
	return nil
}

// ListedAs returns the listed file that is a known one, or [None].
func (c *Comparison) ListedAs(known int) int { return c.listedAs[known] }

// Missing returns the known files that have rows, and are no longer in the listing's folder as they were.
func (c *Comparison) Missing(ctx context.Context) (files []File, _ error) {
	ruledOut := c.ruledOut()
	for k, known := range c.Known {
		if c.listedAs[k] != None || known.Empty || known.Feed() != "" || !c.covers(known.Place) || ruledOut(known.Place) {
			continue
		}
		if size, err := c.sizeAtOldPlace(ctx, known); err != nil {
			return nil, err
		} else if size <= 0 {
			files = append(files, known)
		}
	}
	return files, nil
}

func (c *Comparison) pair(file, known int) {
	c.Matches[file].Same = known
	c.listedAs[known] = file
	c.Files[file].Empty = c.Known[known].Empty
}

func (c *Comparison) isSettled(file int) bool {
	return c.Matches[file].Same != None || c.Matches[file].Repeats
}

// findInPlace knows a file that has stayed, or that has come back from an archive.
func (c *Comparison) findInPlace(file int, f File, knownAt map[string][]int) {
	if c.isSettled(file) {
		return
	}
	for _, other := range c.listedAt[f.Location] {
		if other < file && f.sharesLocation(c.Files[other]) {
			c.Matches[file].Repeats = true
			return
		}
	}
	returned, occupied := None, false
	for _, k := range knownAt[f.Location] {
		known := c.Known[k]
		isSame := known.Sum == f.Sum || known.Sum == "" && known.Unchanged(f)
		switch {
		case c.listedAs[k] != None || !f.sharesLocation(known):
		case isSame && !known.Archived:
			c.pair(file, k)
			return
		case isSame:
			returned = k
		case !known.Archived && !known.Empty:
			occupied = true
		}
	}
	if returned != None && !occupied {
		c.pair(file, returned)
	}
}

// findRenamed knows a file by its content, time and partition, if it has left its old place.
func (c *Comparison) findRenamed(ctx context.Context, file int, f File, knownWith map[string][]int) error {
	if c.isSettled(file) {
		return nil
	}
	for _, k := range knownWith[f.Sum] {
		known := c.Known[k]
		if c.listedAs[k] != None || known.Time != f.Time || known.partition() != f.partition() || known.Location == f.Location {
			continue
		}
		size, err := c.sizeAtOldPlace(ctx, known)
		if err != nil {
			return err
		}
		if size != known.Size {
			c.pair(file, k)
			return nil
		}
	}
	return nil
}

// sizeAtOldPlace is for a known file that is not listed. It gives -1 if that is surely not there.
func (c *Comparison) sizeAtOldPlace(ctx context.Context, known File) (int64, error) {
	switch {
	case len(c.listedAt[known.Location]) > 0: // with other content
		return -1, nil
	case c.SizeAt == nil:
		return known.Size, nil
	default:
		return c.SizeAt(ctx, known)
	}
}

// findRelatives finds what makes it doubtful that a file is new.
func (c *Comparison) findRelatives(file int, f File, knownAt, knownWith map[string][]int) {
	if c.isSettled(file) {
		return
	}
	m := &c.Matches[file]
	for _, k := range knownAt[f.Location] {
		if known := c.Known[k]; c.listedAs[k] == None && f.sharesLocation(known) && !known.Archived && !known.Empty {
			m.Replaces = k
		}
	}
	isCopy, archived := false, None
	// A state of version 1 has no sums, so there any file of the same size may have the content.
	for _, k := range slices.Concat(knownWith[f.Sum], knownWith[""]) {
		switch known := c.Known[k]; {
		case known.Empty || known.Size != f.Size || known.Sum != "" && known.Location == f.Location:
		case c.listedAs[k] != None:
			isCopy = isCopy || known.Sum != ""
		case known.Archived:
			archived = k
		default:
			m.Twin = k
			return
		}
	}
	if !isCopy {
		m.Twin = archived
	}
}
