package main

import "github.com/sluice/sluice"

// stateFlags make a run go on from earlier ones.
type stateFlags struct {
	State *string `placeholder:"DIR" help:"Remember the files and groups in this folder, and read only new files."`
	Emit  string  `enum:"changed,all" default:"changed" help:"With --state, the groups to give: ${enum}."`
}

func (f *stateFlags) stateOptions() (options []sluice.Option) {
	if f.State != nil {
		options = append(options, sluice.State(*f.State))
	}
	if f.Emit == "all" {
		options = append(options, sluice.EmitAll())
	}
	return options
}

// answerFlags settle what is ambiguous about the files of a load or a state.
type answerFlags struct {
	Archived    bool `group:"Running again" help:"Files that were read and are gone have not been compacted into new ones."`
	Overwritten bool `group:"Running again" help:"A file that was read and has been overwritten is a fresh export."`
	SkipKnown   bool `group:"Running again" xor:"known" help:"Leave out files that were read before, by any query and at any place."`
	Again       bool `group:"Running again" xor:"known" help:"Take the files that a stop asks about, or else load all files anew."`
}

// answerOptions are for a query, since a load has these in its destination.
func (f *answerFlags) answerOptions() (options []sluice.Option) {
	add := func(isSet bool, option sluice.Option) {
		if isSet {
			options = append(options, option)
		}
	}
	add(f.Archived, sluice.Archived())
	add(f.Overwritten, sluice.Overwritten())
	add(f.SkipKnown, sluice.SkipKnown())
	add(f.Again, sluice.Again())
	return options
}
