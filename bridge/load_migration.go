package bridge

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/wording"
)

// Version 1 kept no history. It had a record for each spelling of a command, with hashes
// of the files that it had appended: for each, of its text in [Source.Files], of its name,
// and of its start. So only a command that is spelled as it was can claim its record.
// While any is unclaimed, a file from before the upgrade may be one of those.

// formerRecords are those of version 1 that a table still has.
type formerRecords struct {
	all []*stored
	own *stored // or nil
	// cleared means that the command's own record accounts for all that it has loaded.
	cleared bool
	// unknown has the hashes of the unclaimed records.
	unknown map[uint64]bool
	stopped int64 // the rows of the appends among those that have not finished
}

// A lister is a [Ledger] that can return the records that may be of its table, by key.
type lister interface {
	Records(ctx context.Context) (map[string]Record, error)
}

func formerHashes(r Record) (hashes []uint64) {
	list, _ := unseal[[]byte](r.Files) // a damaged one proves nothing, so its files are asked about
	for hash := range slices.Chunk(list[:len(list)&^7], 8) {
		hashes = append(hashes, binary.LittleEndian.Uint64(hash))
	}
	return hashes
}

func (a *admission) recallFormer(ctx context.Context) error {
	h, f := a.history, &a.former
	if a.state != "" && h.Since == 0 {
		return nil
	}
	records := map[string]Record{a.job.formerKey: {}}
	if l, ok := a.ledger.(lister); ok {
		listed, err := l.Records(ctx)
		if err != nil {
			return err
		}
		for key, record := range listed {
			records[key] = record
		}
	}
	f.unknown = make(map[uint64]bool)
	for key, record := range records {
		p, _ := unseal[checkpoint](record.State)
		if p.Job == historyKey || p.Tracked && len(formerHashes(record)) == 0 {
			continue
		}
		s := &stored{key: key}
		if key == a.job.formerKey || a.direct == nil { // a journal's other files may be of any table
			var err error
			if s, err = a.recallAttempt(ctx, key); err != nil {
				return err
			}
			record = s.Record
		}
		if record.State == "" || s.State == "" && len(formerHashes(record)) == 0 {
			continue
		}
		f.all = append(f.all, s)
		if key == a.job.formerKey {
			f.own = s
			continue
		}
		for _, hash := range formerHashes(record) {
			f.unknown[hash] = true
		}
		if !s.Done && len(formerHashes(record)) > 0 {
			f.stopped += s.Loaded
		}
	}
	if _, lists := a.ledger.(lister); len(f.all) == 0 && lists {
		h.Since = 0
	} else if h.Since == 0 {
		h.Since = time.Now().UnixNano()
	}
	return nil
}

// migrate moves what the command's own record says into the history.
func (a *admission) migrate(ctx context.Context) error {
	h, s := a.history, a.former.own
	if s == nil {
		return nil
	}
	c, err := a.compare(ctx, h.filesOf(a.entry.Files))
	if err != nil {
		return err
	}
	h.Filled = h.Filled || s.Loaded > 0 && !s.Doubt.held() && (s.Done || a.request.Mode == Append)
	pick := func(files []int) []inventory.File {
		picked := c.Pick(files)
		for i := range picked {
			picked[i].Doubted = !s.Tracked && wasRewritten(s.Stamp, a.table.stamp)
		}
		return picked
	}
	finished := formerHashes(s.Record)
	var begun []uint64
	if !s.Done {
		earlier := min(s.Earlier, len(finished))
		finished, begun = finished[:earlier], finished[earlier:]
	}
	loaded, rest := a.findFormer(finished)
	if s.Done && s.Job == a.job.formerID && a.request.Mode == Append {
		loaded = a.job.Listing.All()
		a.entry.Loaded = max(a.entry.Loaded, s.Loaded)
	}
	loaded = slices.DeleteFunc(loaded, func(file int) bool { return c.Matches[file].Same != inventory.None })
	a.entry.Files = h.listOf(inventory.Merge(h.filesOf(a.entry.Files), pick(loaded)))
	for _, hash := range rest {
		a.former.unknown[hash] = true
	}
	a.former.cleared = len(rest) == 0
	switch {
	case s.Tracked:
	case !s.Done:
		a.reopen(s, begun, pick)
	case len(rest) == 0 && a.Token == "":
		a.unused = append(a.unused, s)
	}
	return nil
}

// reopen makes an open attempt of an unfinished record. If its files or flags have changed,
// that cannot go on, and stands in the way as any such attempt does.
func (a *admission) reopen(s *stored, hashes []uint64, pick func([]int) []inventory.File) {
	j := &a.job
	open := &attempt{Key: s.key, Job: j.meaning, Mode: a.request.Mode, Picked: j.Listing.All(), Listed: len(j.Listing.Files)}
	begun, _ := a.findFormer(hashes)
	texts := []string{j.formerKey, a.source.Settings + j.Cut}
	for _, file := range begun {
		texts = append(texts, j.files[file])
	}
	switch s.Job {
	case j.formerID:
		open.Command = j.command
	case hashTexts(texts...): // more files have come
		open.Command, open.Picked = j.command, begun
	}
	open.Files = a.history.listOf(pick(open.Picked))
	a.history.Open = append(a.history.Open, open)
}

func formerHashesOf(file string) (whole, name uint64) {
	path, _, _ := strings.Cut(file, "\x00")
	return hash64([]byte(file)), hash64([]byte(path))
}

// findFormer returns the listed files that some hashes have unchanged, and the hashes of other files.
func (a *admission) findFormer(hashes []uint64) (files []int, rest []uint64) {
	listed := make(map[uint64]int)
	for file, text := range a.job.files {
		whole, _ := formerHashesOf(text)
		listed[whole] = file
	}
	for i := 0; i < len(hashes); i++ {
		file, ok := listed[hashes[i]]
		if !ok {
			rest = append(rest, hashes[i])
			continue
		}
		files = append(files, file)
		if _, name := formerHashesOf(a.job.files[file]); i+1 < len(hashes) && hashes[i+1] == name {
			i += 2
		}
	}
	slices.Sort(files)
	return slices.Compact(files), rest
}

// askOfFormer asks about the new files that version 1 may have loaded.
func (a *admission) askOfFormer(c *inventory.Comparison, o *inventory.Outcome) {
	if run := a.job.Run; len(a.former.unknown) == 0 || len(a.job.files) == 0 || run != nil && !run.First {
		return
	}
	isSuspect := func(file int) bool {
		if file == inventory.None || c.Matches[file].Same != inventory.None {
			return false
		}
		whole, name := formerHashesOf(a.job.files[file])
		return a.former.unknown[whole] || a.former.unknown[name] && !a.answers.Overwritten ||
			c.Files[file].Time < a.history.Since && !a.former.cleared
	}
	suspects := c.Pick(slices.DeleteFunc(slices.Clone(o.Fresh), func(file int) bool { return !isSuspect(file) }))
	if len(suspects) > 0 && a.answers.SkipKnown {
		o.Known, o.Fresh = append(o.Known, suspects...), slices.DeleteFunc(o.Fresh, isSuspect)
	} else if len(suspects) > 0 {
		var halfway string
		if a.former.stopped > 0 {
			halfway = wording.Sprintf("it stopped halfway after %d rows, so first run that command again, spelled as it was; then, ", a.former.stopped)
		}
		o.Ask(a.answers.Again, "an earlier release of sluice has loaded files that it knew only by their spelling, and %s may be among them; "+
			"%sif the table has all its rows, pass --skip-known once; if it is new, pass --again once", inventory.Names(suspects), halfway)
	}
}
