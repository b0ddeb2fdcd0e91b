package snapshot

// Completeness says how much of a list could be read. An empty list means
// "nothing there" only if it is Complete.
type Completeness string

// The degrees of completeness.
const (
	Complete    Completeness = "complete"
	Partial     Completeness = "partial"
	Unsupported Completeness = "unsupported"
	NotReadable Completeness = "unreadable"
)

// Outcome is the result of reading a list.
type Outcome struct {
	State Completeness
	// Reason is empty for a complete list.
	Reason string
}
