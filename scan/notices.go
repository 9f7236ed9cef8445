package scan

import "sync"

// notices passes on what the readers of a table's files have to tell: one message at a
// time, and each only once, since a sequence is opened again for each run.
type notices struct {
	notify func(string)

	mu   sync.Mutex
	told map[string]bool
}

// newNotices returns nil if notify is.
func newNotices(notify func(string)) *notices {
	if notify == nil {
		return nil
	}
	return &notices{notify: notify, told: make(map[string]bool)}
}

// of returns the [FileOptions.Notify] of one file.
func (n *notices) of(path string) func(string) {
	if n == nil {
		return nil
	}
	return func(message string) {
		n.mu.Lock()
		defer n.mu.Unlock()
		message = path + ": " + message
		if !n.told[message] {
			n.told[message] = true
			n.notify(message)
		}
	}
}
