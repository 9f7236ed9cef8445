package columnar

// FieldID is the number by which a lake table knows a field of a file, whatever its name.
type FieldID struct {
	ID       int32
	Known    bool
	Children []FieldID // one for each field of its Arrow type
}

// Identified is a scan.File whose fields may have ids.
type Identified interface {
	// FieldIDs has one for each column of the schema.
	FieldIDs() []FieldID
}
