// Package early readies the heap on a second core, while the command's libraries are initialized on the
// first. Go initializes it before most of those, since it imports so little.
package early

import "github.com/sluice/sluice/internal/mem"

func init() { mem.ReadyHeap() }
