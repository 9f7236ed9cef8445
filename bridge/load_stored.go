package bridge

import (
	"context"
	"strconv"
)

// A stored attempt is its record as it was read.
//
// One that many tasks load has Divisions set, and each division has a record of its own.
// Those are made and removed only in a transaction that changes the attempt's. Each packet
// replaces its division's record, so none commits once the attempt has ended.
type stored struct {
	Record
	key        string
	checkpoint          // summed over its divisions
	divisions  []string // their states
	damage     error    // which lacks a subject
}

func divisionKey(whole checkpoint, division int) string {
	return hashTexts(whole.Job, whole.Attempt, strconv.Itoa(division))
}

func recallAttempt(ctx context.Context, ledger Ledger, key string) (_ *stored, err error) {
	s := &stored{key: key}
	if s.Record, err = ledger.Recall(ctx, key); err != nil {
		return nil, err
	}
	s.checkpoint, s.damage = unseal[checkpoint](s.State)
	if s.Divisions == 0 {
		return s, nil
	}
	s.Row, s.Loaded, s.Done = 0, 0, true
	for division := range s.Divisions {
		one, err := recallAttempt(ctx, ledger, divisionKey(s.checkpoint, division))
		if err != nil {
			return nil, err
		} else if one.damage != nil {
			s.damage = one.damage
		}
		s.divisions = append(s.divisions, one.State)
		s.Row, s.Loaded = s.Row+one.Row, s.Loaded+one.Loaded
		s.Done, s.Unlike, s.Hidden = s.Done && one.Done, s.Unlike || one.Unlike, s.Hidden || one.Hidden
	}
	return s, nil
}

// hasRows reports whether the attempt may have put rows into its table or stage.
func (s *stored) hasRows() bool { return s.Loaded > 0 || s.Doubt != nil }

// states returns the stored State of each of its records, by key.
func (s *stored) states() map[string]string {
	states := map[string]string{s.key: s.State}
	for division, state := range s.divisions {
		states[divisionKey(s.checkpoint, division)] = state
	}
	return states
}

// addDivisions makes the records that an attempt's divisions lack, and gives those that
// it has its stamp.
func (s *stored) addDivisions(ctx context.Context, ledger Ledger, whole checkpoint) (bool, error) {
	for division := range whole.Divisions {
		key, old := divisionKey(whole, division), ""
		next := checkpoint{Job: key, Attempt: nonce(), Tracked: true}
		if division < len(s.divisions) && s.divisions[division] != "" {
			old = s.divisions[division]
			next, _ = unseal[checkpoint](old)
			if !wasRewritten(next.Stamp, whole.Stamp) {
				continue
			}
		}
		next.Stamp = whole.Stamp
		if ok, err := ledger.Record(ctx, key, old, Record{State: seal(next), Rows: next.Loaded}); !ok || err != nil {
			return false, err
		}
	}
	return true, nil
}
