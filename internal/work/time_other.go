//go:build !unix

package work

import "time"

// processorTime is unknown here, so workers count as waiting.
func processorTime() time.Duration { return 0 }
