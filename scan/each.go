package scan

import "github.com/sluice/sluice/internal/work"

var each = work.Each
