package ipc

import "slices"

// IsVoid reports whether all values of a column are NULL. It is for before the first
// record, and knows only of local files, where it need not read the records' bodies.
func (s *sequence) IsVoid(column int) bool {
	if s.void == nil {
		s.void = s.findVoid()
	}
	return s.void[column]
}

func (s *sequence) findVoid() []bool {
	none := make([]bool, s.schema.NumFields())
	if s.file == nil {
		return none
	}
	void, ahead := slices.Repeat([]bool{true}, len(none)), *s
	var r record
	for slices.Contains(void, true) {
		m, err := ahead.nextRecord(nil)
		if err == nil && m.kind != recordMessage {
			break
		} else if err != nil || r.parse(m, m.header, s.columns) != nil { // which reading will report
			return none
		}
		for i := range void {
			void[i] = void[i] && i < len(r.starts) && r.nodes[2*r.starts[i].node+1] == int64(r.rows)
		}
	}
	return void
}
