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
