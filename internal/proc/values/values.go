// Package values reads the variables of a stopped process by its debug information. It runs none of its code.
//
// A [Scope] is one function of a thread's stack. It finds a variable (scope.go, globals.go), and runs DWARF's stack
// machine for its place (machine*.go), which gives a [storage]. With a type that is an [object], which the steps of an
// expression take apart (steps.go, members.go, arrays.go) and a [formatter] words (format*.go).
//
// Delve's stack machine is not used. It gives zeros for a part that is optimized out, and lacks the operations for
// Fortran's arrays, for thread-local storage and for the values that a function was called with.
package values

import (
	"errors"
)

// State says whether there is a value.
type State int

// The states. Only the first is a value.
const (
	Known State = iota
	// OptimizedOut is a variable that the compiler has not kept at this place.
	OptimizedOut
	// Unreadable exists, but its memory or its description cannot be read.
	Unreadable
	// NotFound is a name, a member or an element that does not exist.
	NotFound
)

// Answer is what is known of one variable or expression.
type Answer struct {
	State State
	// Text is the value. Pattern is the same without the addresses, which differ between processes by chance.
	Text, Pattern string
	// IsCut says that the text lacks some of the value.
	IsCut bool
	// Reason may say more of any other state.
	Reason string
	// Type is that of the value. It may be empty.
	Type string
}

// Variable is one of a function.
type Variable struct {
	Name       string
	IsArgument bool
	Answer
}

// Limits bound the text of a value.
type Limits struct {
	// Items bounds each array, Scalars the whole value, and Characters each string.
	Items, Scalars, Characters int
}

// PrintLimits are for a value that is shown by itself.
func PrintLimits() Limits { return Limits{Items: 32, Scalars: 128, Characters: 200} }

// ListLimits are for one in a list of variables.
func ListLimits() Limits { return Limits{Items: 8, Scalars: 16, Characters: 60} }

// failure is an error that has a state of its own. Any other error means [Unreadable].
type failure struct {
	state  State
	reason string
}

func (f failure) Error() string { return f.reason }

var errOptimizedOut = failure{state: OptimizedOut}

// ErrorNotFound makes the error for something that does not exist. The reason may be empty.
func ErrorNotFound(reason string) error { return failure{state: NotFound, reason: reason} }

// Failed turns an error into an answer.
func Failed(err error) Answer {
	if known, isFailure := errors.AsType[failure](err); isFailure {
		return Answer{State: known.state, Reason: known.reason}
	}
	return Answer{State: Unreadable, Reason: err.Error()}
}
