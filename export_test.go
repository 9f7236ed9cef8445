package sluice

import "time"

// At sets the clock.
func At(now time.Time) Option { return func(s *settings) { s.Bind.Now = now } }
