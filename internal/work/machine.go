package work

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// MachineMemory returns the bytes of the machine or its cgroup, or 0 where the system does not say.
var MachineMemory = sync.OnceValue(func() int64 {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
})
