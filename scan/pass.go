package scan

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v14/arrow"

	"github.com/sluice/sluice/scan/internal/guess"
)

var errReadTwice = errors.New("a pipe can be read only once; save it to a file to run the query again")

// A pass is one reading of a sequence. It lasts while anybody has a chunk of it.
type pass struct {
	Sequence
	release func() // of the reader; it interrupts reads, and may be called again
	users   atomic.Int32
}

// newPass opens a sequence with one user. If its format declines it, it becomes of the first of the later ones.
func (s *source) newPass(ctx context.Context, r io.Reader, release func(), later []Format) (p *pass, err error) {
	defer context.AfterFunc(ctx, release)()
	options := *s.options
	p, options.Notify = &pass{release: release}, s.notices.of(s.entry.Path)
	p.Sequence, err = s.format.OpenSequence(r, options)
	if declined, ok := errors.AsType[*guess.Declined](err); ok {
		if len(later) > 0 && later[0].GuessesTypes {
			s.format, s.isBlank = &later[0], declined.IsBlank
		}
		p.Sequence, err = s.format.OpenSequence(declined.Rest, options)
	}
	if err != nil {
		release()
		return nil, err
	}
	p.users.Store(1)
	return p, nil
}

// openPass reads the file from its start, and some bytes before they are needed.
func (s *source) openPass(ctx context.Context, ahead lead, later ...Format) (*pass, error) {
	r, held := &fileReader{handle: &s.handle, remote: s.remote, trail: trail{lead: ahead}}, s.hold(ctx)
	return s.newPass(ctx, r, func() { r.trail.close(); held() }, later)
}

// startPass returns a pass for a run.
func (s *source) startPass(ctx context.Context, ahead lead) (*pass, error) {
	p, err := s.takePass(ctx, ahead)
	if err != nil {
		return nil, err
	}
	if text, ok := p.Sequence.(guess.Text); ok {
		text.Share(s.layout.book)
	}
	return p, nil
}

// takePass returns the pass that found the schema, or else a new one.
func (s *source) takePass(ctx context.Context, ahead lead) (*pass, error) {
	p := s.unread.Swap(nil)
	switch {
	case p == nil && s.isPipe():
		return nil, errReadTwice
	case p == nil:
		p, err := s.openPass(ctx, ahead)
		if err == nil && !s.format.isJSON() && !slices.EqualFunc(p.Schema().Fields(), s.layout.schema.Fields(), sameType) {
			p.leave()
			return nil, ErrChanged
		}
		return p, err
	case s.isPipe():
		return p, nil
	}
	now, err := s.store.Stat(ctx, s.entry.Path)
	if err == nil && !now.same(s.entry) {
		err = ErrChanged
	}
	if err != nil {
		p.leave()
		return nil, err
	}
	return p, nil
}

func sameType(a, b arrow.Field) bool { return sameValues(a.Type, b.Type) }

func (p *pass) next(ctx context.Context, used Chunk) (Chunk, error) {
	defer context.AfterFunc(ctx, p.release)()
	return p.Next(used)
}

func (p *pass) leave() {
	if p.users.Add(-1) == 0 {
		p.release()
		p.Close()
	}
}
