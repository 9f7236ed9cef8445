package rowwise

import "encoding/binary"

// Load reads the columns that the query needs into memory, as packed rows. Later runs
// read those, and so spend no time on Parquet.
func (q *Query) Load() error {
	t := q.table
	loaded := make([][]byte, len(t.file.RowGroups()))
	for part := range loaded {
		err := t.read(part, func(row []Value) error {
			loaded[part] = appendPacked(loaded[part], row)
			return nil
		})
		if err != nil {
			return err
		}
	}
	t.loaded = loaded
	return nil
}

func appendPacked(packed []byte, row []Value) []byte {
	for _, v := range row {
		packed = append(packed, byte(v.tag))
		if v.tag == bytesTag {
			packed = append(binary.LittleEndian.AppendUint32(packed, uint32(len(*v.bytes))), *v.bytes...)
		} else {
			packed = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(packed, uint64(v.number.hi)), v.number.lo)
		}
	}
	return packed
}

// readPacked leaves strings where they are, and points to them through views.
func readPacked(packed []byte, columns int, next sink) error {
	row, views := make([]Value, columns), make([][]byte, columns)
	for len(packed) > 0 {
		for i := range row {
			if kind := tag(packed[0]); kind == bytesTag {
				end := 5 + binary.LittleEndian.Uint32(packed[1:])
				views[i], packed = packed[5:end], packed[end:]
				row[i] = Value{tag: bytesTag, bytes: &views[i]}
			} else {
				number := int128{int64(binary.LittleEndian.Uint64(packed[1:])), binary.LittleEndian.Uint64(packed[9:])}
				row[i], packed = Value{tag: kind, number: number}, packed[17:]
			}
		}
		if err := next(row); err != nil {
			return err
		}
	}
	return nil
}
