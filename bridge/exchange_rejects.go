package bridge

import (
	"context"

	"github.com/sluice/sluice/internal/rejects"
	"github.com/sluice/sluice/vector"
)

// A rejectFilter takes the bad rows out of a query's packets, and puts them in the file for rejects.
type rejectFilter struct {
	rejects.Stream
	open func() (*rejects.File, error)
	file *rejects.File
}

// An unfitRow is the Body of a packet that stands for a row which an encoder has refused.
type unfitRow struct {
	*RowError
	values []byte
}

// newRejectFilter returns nil for a stream that is to have no bad rows.
func newRejectFilter(ctx context.Context, s vector.Stream) *rejectFilter {
	rejecting, ok := s.(rejects.Stream)
	if !ok {
		return nil
	}
	return &rejectFilter{Stream: rejecting, open: func() (*rejects.File, error) { return rejects.Open(ctx, rejecting.Job, 0) }}
}

// next is that of the exchange. The bad rows are on disk before it reports the end.
func (s *rejectFilter) next(r *exchange) (p *Packet, err error) {
	if s.file == nil {
		if s.file, err = s.open(); err != nil {
			return nil, err
		}
	}
	for {
		if p, err = r.take(); err != nil {
			return nil, err
		} else if p == nil {
			return nil, s.file.Sync()
		}
		switch bad := p.Body.(type) {
		case *vector.BadRow:
			err = s.reject(RowError{Row: r.rows, Err: bad.Err}, rejects.Row{Text: bad.Text})
		case unfitRow:
			bad.Row = r.rows
			err = s.reject(*bad.RowError, rejects.Row{Values: bad.values})
		default:
			return p, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *rejectFilter) reject(fault RowError, row rejects.Row) error {
	if s.rejected() >= s.Most {
		return rejects.TooMany(s.Most, &fault)
	}
	s.Count.Add(1)
	row.Number, row.Column, row.Reason = fault.Row, fault.Column, fault.reason()
	return s.file.Add(row)
}

func (s *rejectFilter) rejected() int64 {
	if s == nil {
		return 0
	}
	return s.Count.Load()
}

func (s *rejectFilter) close() {
	if s != nil && s.file != nil {
		s.file.Close()
	}
}
