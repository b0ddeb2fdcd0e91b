package legalgen

// avoids reports whether a runtime has a fault of its own that would make a legal fragment fail.
func (g *generator) avoids(f fragment, s scope) bool {
	return false
}
