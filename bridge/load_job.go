package bridge

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/sluice/sluice/bridge/internal/edit"
	"github.com/sluice/sluice/internal/inventory"
	"github.com/sluice/sluice/internal/private"
)

// A job is what a load is to do: a table, a name and the meaning of a query. Its texts
// are hashes, which users store.
type job struct {
	*inventory.Origin
	meaning  string // of the query and the name
	timeless string // the same, at whatever time; or "" if no filter reads the clock
	family   string // the same, without the constants of WHERE
	name     string
	part     string // of the condition of a partial replacement, or ""
	command  string // the mode, the key, the way of reading and the lookups, which an attempt has to keep
	id       string // of all that and the files as they are spelled, for tokens and tasks
	// settings is of what else decides the rows of files that were loaded.
	settings string

	lock string // what keeps two copies of a command apart
	key  string // of the attempt's record, once there is one

	// Version 1 knew a job by its spelling: it kept a record under formerKey, with formerID.
	formerKey, formerID string

	files    []string // as the source has them
	nameless bool     // whether no other run can be of this job
	streams  bool     // whether its name stands for its rows, since they come from no files

	ended *position // of those rows, if an earlier run has loaded them all
}

func newJob(source Source, to *Destination, request Request, part *edit.Condition) job {
	j := job{files: source.Files, nameless: len(source.Files) == 0 && to.Name == "", name: hashTexts(to.Name)}
	var key []string
	for _, column := range slices.Sorted(slices.Values(request.Key)) {
		key = append(key, request.Schema.Field(column).Name)
	}
	if to.NewestBy+to.DeleteIf != "" { // no column has a name that starts so
		key = append(key, "\x00newest by "+strings.ToLower(to.NewestBy), "\x00delete if "+strings.ToLower(to.DeleteIf))
	}
	if part != nil {
		j.part = hashTexts(part.Identity())
		key = append(key, "\x00where "+j.part)
	}
	spelling := append([]string{source.Recipe, string(request.Mode), to.Name}, key...)
	if j.nameless {
		spelling = append(spelling, nonce())
	}
	origin := private.Of(&source).Origin
	isQuery := origin != nil
	if !isQuery {
		origin = originOf(source)
	}
	j.Origin = origin
	j.formerKey = hashTexts(spelling...)
	j.formerID = hashTexts(append([]string{j.formerKey, source.Settings + j.Cut + j.Lookups}, source.Files...)...)
	j.id = j.formerID
	if isQuery {
		j.id = hashTexts(j.formerID, j.Meaning+j.Times)
	}
	j.meaning, j.family = hashTexts(j.Meaning, to.Name), hashTexts(j.Family, to.Name)
	j.command = hashTexts(append([]string{string(request.Mode), source.Settings + j.Cut + j.Lookups}, key...)...)
	j.settings = hashTexts(source.Settings)
	if !j.RowByRow && j.Unseen {
		j.settings = nonce()
	} else if !j.RowByRow {
		j.settings = hashTexts(source.Settings + j.Lookups)
	}
	j.lock = hashTexts(j.meaning, j.Path)
	if j.Times != "" {
		j.timeless, j.meaning = j.meaning, hashTexts(j.meaning, j.Times)
	}
	switch {
	case part != nil: // which has only one stage
		j.lock = j.part
	case request.Mode == Replace: // as the whole table has
		j.formerKey = hashTexts(string(Replace))
		j.lock = j.formerKey
	case j.nameless:
		j.lock = j.id
	}
	if j.Listing == nil {
		j.Origin, j.streams = new(*origin), true
		input := inventory.File{Location: j.name, Place: "the input", Sum: j.name}
		j.Listing = &inventory.Listing{Files: []inventory.File{input}}
	}
	return j
}

// originOf describes a source of the caller's, whose files are known only by their texts.
func originOf(source Source) *inventory.Origin {
	o := &inventory.Origin{Meaning: source.Recipe, Family: source.Recipe}
	if len(source.Files) == 0 {
		return o
	}
	o.Listing = new(inventory.Listing)
	for _, text := range source.Files {
		name, _, _ := strings.Cut(text, "\x00")
		sum := hashTexts(text)
		o.Listing.Files = append(o.Listing.Files, inventory.File{Location: name, Place: name, Version: sum, Sum: sum})
	}
	if source.Head != nil {
		o.Choose = func(ctx context.Context, files []int) error {
			return inventory.Each(ctx, files, func(ctx context.Context, file int) error {
				head, err := source.Head(ctx, file, 64<<10)
				o.Listing.Files[file].Empty = len(head) == 0
				return err
			})
		}
	}
	return o
}

// owns reports whether an attempt is of the job, or of the job that its command was at another time.
func (j *job) owns(open *attempt) bool {
	return open.Job == j.meaning || j.timeless != "" && open.Timeless == j.timeless
}

// checkTime is for a job that is about to go on from a checkpoint.
func (j *job) checkTime(from checkpoint) error {
	if j.Now == 0 || from.Now == 0 || from.Now == j.Now {
		return nil
	}
	return permanent{&inventory.OtherTimeError{Now: from.Now}}
}

func (j *job) choose(ctx context.Context, files []int) error {
	if j.Choose == nil {
		return nil
	}
	return j.Choose(ctx, files)
}

func nonce() string { return rand.Text()[:12] }
