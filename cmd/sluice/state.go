package main

import "github.com/sluice/sluice"

// stateFlags make a run go on from earlier ones.
type stateFlags struct {
	State *string `group:"Reading only new files" placeholder:"DIR" help:"Keep the groups in this folder between runs, and read only the files that are new."`
	Emit  string  `group:"Reading only new files" enum:"changed,all" default:"changed" placeholder:"GROUPS" help:"With --state, return only the groups that have changed, or all groups: changed or all (default: changed)."`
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
	Archived    bool `group:"Running again" help:"Confirm that files which were read and are now gone were moved or deleted, and not compacted into new files."`
	Overwritten bool `group:"Running again" help:"Confirm that a file which was read and has been overwritten holds only new rows."`
	SkipKnown   bool `group:"Running again" xor:"known" help:"Skip the files that were read before, even by another query or at another path."`
	Again       bool `group:"Running again" xor:"known" help:"Read again the files that sluice has asked about. If it has no question, load all files again."`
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
