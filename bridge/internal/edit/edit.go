// Package edit is what the loader asks of sluice's own SQL targets beyond a mode: to apply
// changes, and to replace a part of a table.
package edit

// Request completes a bridge.Request.
type Request struct {
	// HasVersion means that the changes of a key are ordered by the schema's column Version.
	HasVersion bool
	Version    int
	// Deletes means that encoders get one more column after the schema's, which is true
	// where a row deletes its key.
	Deletes bool
	// Part, if not nil, has the rows that a replacement is of.
	Part *Condition
}

// HasChanges reports whether the rows are more than those of a plain upsert.
func (r Request) HasChanges() bool { return r.HasVersion || r.Deletes }

// Outcome is what some changes or a partial replacement have done.
type Outcome struct {
	Superseded int64 // lost to a newer change of their key
	Deleted    int64 // rows of the table
}

// Add counts another outcome in.
func (o *Outcome) Add(other Outcome) {
	o.Superseded += other.Superseded
	o.Deleted += other.Deleted
}
