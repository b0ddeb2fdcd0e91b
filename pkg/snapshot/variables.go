package snapshot

import "slices"

// Variables are values of the program's. They are its user's data, so a snapshot has them only on request.
type Variables struct {
	// Printed has the answer to one expression, from each thread that was asked.
	Printed []Printed
	// Frames are the program's own, thread by thread, each from the innermost out.
	Frames []FrameVariables
}

// Printed is what one thread has for an expression.
type Printed struct {
	// Thread is the operating system's id. It is 0 if the process has no such thread or frame as was asked for.
	Thread int
	// ThreadNumber is OpenMP's or, without a team, counts the program's threads from 0. It is -1 for any other thread.
	ThreadNumber int
	// Place says which variable was read, as in "argument in solve". It may be empty.
	Place string
	Value
}

// FrameVariables are those of one function.
type FrameVariables struct {
	Thread int
	// Frame indexes the frames of the thread's stack.
	Frame     int
	Variables []Variable
	// Omitted counts the variables beyond those.
	Omitted int
}

// Variable is an argument or a local.
type Variable struct {
	Name       string
	IsArgument bool
	Value
}

// Value is what is known of a variable or an expression.
type Value struct {
	State ValueState
	// Text is the value, if it is known. If that has addresses, which differ between processes by chance, Pattern is
	// the same without them.
	Text, Pattern string
	// IsCut says that the text lacks some of the value.
	IsCut bool
	// Type may be empty, and so may the Reason why there is no value.
	Type, Reason string
}

// ValueState says whether a [Value] has one.
type ValueState string

// The states of a value.
const (
	ValueKnown ValueState = "value"
	// ValueOptimizedOut is a variable that the compiler has not kept at this place.
	ValueOptimizedOut ValueState = "optimized-out"
	// ValueUnreadable exists, but its memory or its description cannot be read.
	ValueUnreadable ValueState = "unreadable"
	// ValueNotFound is a name, a member or an element that does not exist.
	ValueNotFound ValueState = "not-found"
)

// HasVariables reports whether the snapshot holds values of the program's.
func (s *Snapshot) HasVariables() bool {
	return slices.ContainsFunc(s.Passes, func(pass Pass) bool {
		return slices.ContainsFunc(pass.Processes, func(p Process) bool { return p.Variables != nil })
	})
}
