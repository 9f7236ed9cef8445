package wire_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/wire"
)

func TestNestedMessageOfAnyLength(t *testing.T) {
	for _, size := range []int{0, 123, 124, 20_000} {
		text := strings.Repeat("x", size)
		b, start := wire.Begin(wire.AppendNumber(nil, 1, 1<<64-1), 2)
		m := wire.Parse(wire.End(wire.AppendNumber(wire.AppendBytes(b, 3, text), 4, 0), start))
		inner := m.Field(2)
		if m.Number(1, 0) != -1 || inner.Text(3) != text || inner.Field(3).Bytes == nil || inner.Number(4, 7) != 0 ||
			inner.Number(5, 7) != 7 || m.Err() != nil {
			t.Errorf("with %d bytes, got %.40x", size, m.Bytes)
		}
	}
}

func TestFaultIsShared(t *testing.T) {
	for _, garbled := range []string{"\x0a\x05x", "\x80", "\x00"} {
		m := wire.Parse(wire.AppendBytes(nil, 1, garbled))
		before := m.Err()
		m.Field(1).Field(1)
		if before != nil || !errors.Is(m.Err(), wire.ErrGarbled) || wire.Parse([]byte(garbled)).Err() == nil {
			t.Errorf("%q: got %v, and then %v, want nil and then ErrGarbled", garbled, before, m.Err())
		}
	}
}
