package elffile

// Heading is an old name.
//
// Deprecated: use DeclarationLine.
func (f *File) Heading(address uint64) (string, int) { return f.DeclarationLine(address) }

// Constants is an old name.
//
// Deprecated: use ReadOnlyData.
func (f *File) Constants() []byte { return f.ReadOnlyData() }
