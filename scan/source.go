package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan/internal/budget"
	"github.com/sluice/sluice/scan/internal/guess"
	"github.com/sluice/sluice/scan/internal/jsontype"
)

// textSample is how much of a file tells text from a damaged file of another format.
const textSample = 4 << 10

// A source is one file of a table.
// There may be a great many, so its fields are packed.
type source struct {
	handle
	labels  []label
	layout  *layout
	format  *Format
	options *FileOptions
	notices *notices // stands for the Notify of options; may be nil

	// Of a Sequence: the pass that found the schema, if a run may go on with it.
	unread    atomic.Pointer[pass]
	interrupt func() // ends the reading of a pipe

	// Of a File:
	groups     []Group
	parsing    sync.Mutex
	file       File  // nil if it is parsed anew for each use, to save memory
	users      int32 // of file; the table is one, if it keeps it
	hasMembers bool
	narrows    bool // whether the file is a narrowingFile

	ruledOut bool // whether it only lends its schema to a table with no other file
	dropsTop bool // whether its first rows are left out as totals
	isBlank  bool // whether it is text of nothing but white space
	remote   bool // whether its object is a Prefetcher
}

func (s *source) isSequence() bool { return s.format.OpenSequence != nil }

func (s *source) isPipe() bool { return s.entry.Size < 0 }

// describe finds the file's format and schema. It leaves its File or Sequence in
// the source, and estimates the memory that a File takes.
func (s *source) describe(ctx context.Context, formats []Format) (_ *arrow.Schema, memory int64, err error) {
	defer s.holdDuring(ctx)()
	v, err := s.open()
	if err != nil {
		return nil, 0, err
	}
	_, s.remote = v.object.(Prefetcher)
	head := make([]byte, min(HeadSize, s.entry.Size))
	if err := ReadAt(s, head, 0); err != nil {
		return nil, 0, err
	}
	var schema *arrow.Schema
	err = s.recognize(head, s.sample, formats, func(later []Format) (err error) {
		if s.isSequence() {
			schema, err = s.keep(s.openPass(ctx, lead{}, later...))
			return err
		}
		counter := &countingReader{handle: &s.handle}
		options := *s.options
		options.Notify = s.notices.of(s.entry.Path)
		if s.file, err = s.format.Open(counter, s.entry.Size, options); err == nil {
			const perFile = 1 << 10
			const perColumn = 256 // for its place in the schema, and in each group
			schema, s.groups, s.users = s.file.Schema(), s.file.Groups(), 1
			_, s.hasMembers = s.file.(MemberFile)
			_, s.narrows = s.file.(narrowingFile)
			memory = perFile + counter.read.Load() + int64(perColumn*schema.NumFields()*(len(s.groups)+2))
			if holder, ok := s.file.(budget.Holder); ok {
				memory += holder.Held()
			}
		}
		return err
	})
	return schema, memory, err
}

// keep saves a pass for the first run.
func (s *source) keep(p *pass, err error) (*arrow.Schema, error) {
	if err != nil {
		return nil, err
	}
	if text, ok := p.Sequence.(guess.Text); ok {
		s.dropsTop = text.DropsTop()
	}
	json, isJSON := p.Sequence.(jsontype.Sequence)
	if !isJSON {
		s.unread.Store(p)
		return p.Schema(), nil
	}
	shape, err := json.Shape()
	if err != nil {
		p.leave()
		return nil, err
	}
	s.unread.Store(p)
	return arrow.NewSchema(shape.Fields(), nil), nil
}

// recognize sets the source's format to the first that knows head, and calls open with those after it.
// Text that only happens to start like a binary format goes on to the next one.
func (s *source) recognize(head []byte, sample func() []byte, formats []Format, open func(later []Format) error) (err error) {
	isCut := func(magic string) bool { return len(head) < len(magic) && strings.HasPrefix(magic, string(head)) }
	switch {
	case len(head) == 0:
		return errors.New("the file is empty")
	case slices.ContainsFunc([]string{"PAR1", "ORC\n", "ARRO", "\xff\xff\xff\xff"}, isCut) && !strings.HasSuffix(s.entry.Path, ".csv"):
		return fmt.Errorf("%w: it holds only %q", ErrTruncated, head)
	}
	var names []string
	for i := range formats {
		s.format, names = &formats[i], append(names, formats[i].Name)
		if !s.format.Recognize(head) {
			continue
		}
		err = open(formats[i+1:])
		if err == nil || s.isSequence() || !isText(sample()) ||
			strings.HasSuffix(strings.ToLower(s.entry.Path), "."+strings.ToLower(s.format.Name)) {
			return err
		}
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("not a %s file: it starts with %q", strings.Join(names, " or "), head)
}

// sample returns the start of the file, or nothing.
func (s *source) sample() []byte {
	sample := make([]byte, min(textSample, s.entry.Size))
	if ReadAt(s, sample, 0) != nil {
		return nil
	}
	return sample
}

// isText reports whether a sample is more than a magic number, and has no control
// characters but those that separate fields and lines.
func isText(sample []byte) bool {
	const longestMagic = 4
	isControl := func(b byte) bool { return b < ' ' && !strings.ContainsRune("\t\r\n\x01", rune(b)) }
	return len(sample) > longestMagic+1 && !slices.ContainsFunc(sample, isControl)
}

// use returns the source's File, which can be read until release is called or ctx ends.
func (s *source) use(ctx context.Context) (_ File, release func(), err error) {
	held := s.holdDuring(ctx)
	s.parsing.Lock()
	defer s.parsing.Unlock()
	if s.file == nil {
		file, err := s.format.Open(s, s.entry.Size, *s.options)
		if err == nil && (!slices.Equal(file.Groups(), s.groups) ||
			file.Schema().NumFields() != s.layout.schema.NumFields()) {
			err = ErrChanged
		}
		if err != nil {
			held()
			return nil, nil, err
		}
		s.file = file
	}
	s.users++
	return s.file, func() { held(); s.forget() }, nil
}

// forget ends one use of the File.
func (s *source) forget() {
	s.parsing.Lock()
	defer s.parsing.Unlock()
	s.users--
	if s.users == 0 {
		s.file = nil
	}
}

// dropUnread closes the pass that found the schema, unless a run has taken it.
func (s *source) dropUnread() {
	if p := s.unread.Swap(nil); p != nil {
		p.leave()
	}
}

// blame names the file in an error, unless the end of ctx caused that.
func (s *source) blame(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errorAt(s.entry.Path, "", err)
}

type countingReader struct {
	*handle
	read atomic.Int64
}

func (r *countingReader) ReadAt(dst []byte, offset int64) (int, error) {
	r.read.Add(int64(len(dst)))
	return r.handle.ReadAt(dst, offset)
}
