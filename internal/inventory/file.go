// Package inventory tells which of the files that a path names have been read before.
// Loads and states both decide by it, so that they follow the same rules.
//
// A file is its resolved location and its content. Suppose that a job has read the
// files on the left, and now lists those on the right:
//
//	in/a.csv    content A, 09:00    in/a.csv      content A, 11:00    the same file, touched
//	in/log.csv  content B, 10:00    in/log.1.csv  content B, 10:00    the same file, renamed
//	                                in/log.csv    content C, 11:00    new, since B has moved out
//	                                in/copy.csv   content A, 11:00    new, since its original is listed
//	in/b.csv    content H, 09:00    in/b.csv.gz   content H, 09:00    the same file, compressed
//	in/day.csv  content D, 10:00    in/day.csv    content E, 11:00    a question: overwritten
//	old/x.csv   content F, 08:00    in/x.csv      content F, 11:00    a question: elsewhere
//	in/y.csv    content G, 08:00                                      a question: gone
//
// [Listing.Compare] finds those relations, and [Comparison.Settle] turns them into the
// files to read, or into the questions that the user has yet to answer.
package inventory

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// File is what is remembered of an input.
type File struct {
	Location string // absolute, with all links resolved
	// Place is where it was listed, below the resolved folder of the query. It differs
	// from Location only for a link.
	Place   string
	Size    int64
	Time    int64  // of its last change, in Unix nanoseconds
	Version string // as its store has it, such as an ETag
	Sum     string // stands for the whole content; "" until that is known

	Empty    bool // whether it has no rows, so that nothing that becomes of it matters
	Archived bool // whether it is known to have left its place
	Doubted  bool // whether its table has been truncated or rewritten since
	IsFeed   bool // whether it is as from [AtVersion]
}

// Unchanged reports whether two sightings are of one file that nobody has written to.
func (f File) Unchanged(other File) bool {
	// A state of version 1 has no time for a file that has a version.
	isUntimed := f.Version != "" && (f.Time == 0 || other.Time == 0)
	return f.Location == other.Location && f.Size == other.Size && f.Version == other.Version && (f.Time == other.Time || isUntimed)
}

// partition returns the names of the folders above it that give values to columns.
func (f File) partition() (values string) {
	if f.IsFeed {
		return ""
	}
	for folder := range strings.SplitSeq(folderOf(f.Place), "/") {
		if strings.Index(folder, "=") > 0 {
			values += folder + "/"
		}
	}
	return values
}

// sharesLocation is false for links to one file from two partitions, whose rows differ.
func (f File) sharesLocation(other File) bool {
	if f.Location != other.Location || f.Place == other.Place {
		return f.Location == other.Location
	}
	ours, theirs := f.partition(), other.partition()
	return ours == theirs || ours == "" || theirs == ""
}

// SameRows reports whether two lists of files have the same rows in the same order.
func SameRows(a, b []File) bool {
	return slices.EqualFunc(a, b, func(x, y File) bool { return x.Sum == y.Sum && x.partition() == y.partition() })
}

func folderOf(place string) string { return place[:strings.LastIndexByte(place, '/')+1] }

// Append encodes files, as docs/formats.md describes. Users store that.
func Append(dst []byte, files []File) []byte {
	for _, f := range files {
		place := f.Place
		if place == f.Location {
			place = ""
		}
		for _, text := range []string{f.Location, place, f.Version, f.Sum} {
			dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
		}
		var flags int64
		for bit, set := range []bool{f.Empty, f.Archived, f.Doubted, f.IsFeed} {
			if set {
				flags |= 1 << bit
			}
		}
		for _, number := range []int64{f.Size, f.Time, flags} {
			dst = binary.AppendVarint(dst, number)
		}
	}
	return dst
}

// Parse undoes [Append].
func Parse(data []byte) (files []File, _ error) {
	damaged, whole := false, string(data) // whose texts then need no memory of their own
	number := func() int64 {
		value, n := binary.Varint(data)
		damaged = damaged || n <= 0
		data = data[max(n, 0):]
		return value
	}
	text := func() string {
		n := number()
		if n < 0 || n > int64(len(data)) {
			damaged = true
			return ""
		}
		value := whole[len(whole)-len(data):][:n]
		data = data[n:]
		return value
	}
	for len(data) > 0 {
		f := File{Location: text(), Place: text(), Version: text(), Sum: text(), Size: number(), Time: number()}
		flags := number()
		if damaged {
			return nil, errors.New("the list of files is damaged")
		}
		f.Empty, f.Archived, f.Doubted = flags&1 != 0, flags&2 != 0, flags&4 != 0
		f.IsFeed = flags&8 != 0 && strings.Contains(f.Location, "@")
		if f.Place == "" {
			f.Place = f.Location
		}
		if files == nil { // the others tend to be as long
			files = make([]File, 0, len(whole)/(len(whole)-len(data))+1)
		}
		files = append(files, f)
	}
	return files, nil
}
